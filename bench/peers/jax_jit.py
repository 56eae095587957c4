"""JAX. Its streams are its own, so on a GPU it is timed by the host's clock, less the cost of an empty dispatch."""

import functools
import math
import time
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp

from ..arenas.arena import Arena, Lap, Tensors
from ..cases import Case, array_type_name
from ..formula import Declined, Function, Library, activations, formula
from ..trial import Trial, Variant

jax.config.update("jax_enable_x64", True)

_JAX = Library(jnp, jnp.transpose, activations(jnp, jax.lax.erf))
_LAP_SECONDS = 3e-3
_MOST_DISPATCHES = 24
_compiled: dict[str, Function] = {}


def _dtype(name: str) -> Any:
    return getattr(jnp, array_type_name(name))


def _device(arena: Arena) -> Any:
    ordinal = arena.setting.device.partition(":")[2]
    return jax.devices("gpu")[int(ordinal)] if arena.is_gpu else jax.devices("cpu")[0]


def _function(case: Case) -> Function:
    a, e = case.tensors["a"].dtype, _dtype(case.tensors["e"].dtype)
    precision = "highest" if case.problem.compute in ("f32", "c64") else None
    sums = jnp.int32 if a[0] == "i" else e if jnp.dtype(e).itemsize > 1 else jnp.float32
    compute = formula(
        case, _JAX, lambda a, b: jnp.einsum(case.spec, a, b, precision=precision, preferred_element_type=sums)
    )
    return lambda *inputs: compute(*inputs).astype(e)


def compile_jitted(case: Case, arena: Arena) -> None:
    """One program runs every set of tensors, so that a short kernel does not wait for the host's dispatch."""
    sharding, compute = jax.sharding.SingleDeviceSharding(_device(arena)), _function(case)
    tensors = [case.tensors[name] for name in case.input_names]
    shapes = [jax.ShapeDtypeStruct(tensor.shape, _dtype(tensor.dtype), sharding=sharding) for tensor in tensors]
    program = jax.jit(lambda sets: [compute(*inputs) for inputs in sets])
    _compiled[str(case.problem)] = program.lower([shapes] * arena.set_count(case)).compile()


def _elapsed(program: Function, argument: Any, count: int) -> tuple[float, Any]:
    start = time.perf_counter()
    for _ in range(count - 1):
        program(argument)
    results = program(argument)
    results[0].block_until_ready()
    return time.perf_counter() - start, results[0]


@functools.cache
def _round_trip_seconds(device: Any) -> float:
    program, argument = jax.jit(lambda x: [x + 1]), jax.device_put(1.0, device)
    return min(_elapsed(program, argument, 1)[0] for _ in range(20))


class _DispatchLap:
    def __init__(self, program: Function, sets: list[list[Any]], device: Any) -> None:
        self._program, self._sets, self._overhead = program, sets, _round_trip_seconds(device)
        _elapsed(program, sets, 1)
        seconds, self._result = _elapsed(program, sets, 1)
        self._count = min(_MOST_DISPATCHES, math.ceil(_LAP_SECONDS / seconds))

    def sample(self) -> float:
        self._result = None
        seconds, self._result = _elapsed(self._program, self._sets, self._count)
        return max(seconds - self._overhead, seconds / 2) / self._count / len(self._sets)

    def result(self) -> Any:
        return self._result


def jitted(trial: Trial) -> Iterator[Variant]:
    if (program := _compiled.get(str(trial.case.problem))) is None:
        raise Declined("it was not compiled")
    device = _device(trial.arena)

    def inputs(tensors: Tensors) -> list[Any]:
        if trial.arena.is_gpu:
            return [jax.dlpack.from_dlpack(tensor.contiguous()) for tensor in trial.inputs(tensors)]
        return [jax.device_put(array, device) for array in trial.inputs(tensors)]

    def make_lap() -> Lap:
        sets = list(map(inputs, trial.sets))
        trial.arena.settle()
        return _DispatchLap(program, sets, device)

    yield Variant("jit", make_lap, writes_e=False)
