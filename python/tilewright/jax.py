"""Registers a JAX primitive, and the handler that runs it in XLA. The functions import this module when they need it,
so a program does so itself only before it calls an exported one."""

import functools
import importlib
from collections.abc import Mapping, Sequence
from typing import Any

from ._dtypes import INTEGERS
from ._errors import ArgumentError
from ._frameworks.batching import batched
from ._frameworks.binding import bind_call
from ._frameworks.derivative import Derivative
from ._frameworks.framework import Framework, Shaped
from ._frameworks.op import Inputs, Op
from ._kinds import kind_of
from ._kinds.jax import KIND, check_type_exists
from ._library import lib
from ._plan import Plan
from ._problem import Problem, from_desc

__all__: list[str] = []

jax, numpy = importlib.import_module("jax"), importlib.import_module("numpy")
ad, batching, mlir, xla = (
    importlib.import_module(f"jax.interpreters.{name}") for name in ("ad", "batching", "mlir", "xla")
)

_TARGET = "tilewright"

# By JAX's name of a platform: XLA's, and ours.
_PLATFORMS = {"cpu": ("cpu", "cpu"), "cuda": ("CUDA", "cuda"), "rocm": ("ROCM", "hip")}
_ACTIVATIONS = {
    "gelu": functools.partial(jax.nn.gelu, approximate=False),
    "fast_gelu": functools.partial(jax.nn.gelu, approximate=True),
    "silu": jax.nn.silu,
}

_PRIMITIVE = importlib.import_module("jax.extend.core").Primitive(_TARGET)


class _Jax(Framework):
    xp, kind = jax.numpy, KIND

    def apply(self, request: tuple[Any, ...], arrays: Sequence[Any], out: Any, scalars: Mapping[str, Any]) -> Any:
        if out is not None:
            raise ArgumentError("out cannot be given while JAX is tracing, since its arrays are immutable")
        return bind_call(self, request, arrays, None, scalars)

    def bind(self, op: Op, inputs: Inputs) -> Any:
        """The primitive takes whole arrays that, in shard_map, vary over the same axes of the mesh."""
        types = [jax.typeof(array) for array in inputs.values()]
        varying = frozenset().union(*(own.manual_axis_type.varying for own in types))
        arrays = []
        for array, own in zip(inputs.values(), types, strict=True):
            if any(own.sharding.spec):
                array = jax.sharding.reshard(array, _unsharded(own, own.ndim))
            if missing := varying - own.manual_axis_type.varying:
                array = jax.lax.pcast(array, tuple(missing), to="varying")
            arrays.append(array)
        return _PRIMITIVE.bind(*arrays, op=op, names=tuple(inputs))

    def asarray(self, value: Any, out: Any) -> Any:
        if not isinstance(value, jax.Array):
            kind_of(type(value)).view(value)  # refuses one that is more than its values
        return self.xp.asarray(value)

    def is_traced(self, scalar: Any) -> bool:
        return isinstance(scalar, jax.Array)

    def scalar_array(self, scalar: Any, like: Any) -> Any:
        return scalar

    def astype(self, array: Any, dtype: Any) -> Any:
        return array.astype(dtype)

    def arange(self, length: Any, like: Any) -> Any:
        return self.xp.arange(length, dtype="int32")

    def broadcast(self, array: Any, shape: Sequence[Any]) -> Any:
        return self.xp.broadcast_to(array, shape)

    def to_front(self, array: Any, axis: int) -> Any:
        return self.xp.moveaxis(array, axis, 0)

    def times_slope(self, activation: str, at: Any, array: Any) -> Any:
        return array * jax.jvp(_ACTIVATIONS[activation], (at,), (self.xp.ones_like(at),))[1]

    def default_float(self) -> str:
        return "f64" if jax.config.jax_enable_x64 else "f32"

    def example_shapes(self, arrays: Inputs) -> Mapping[str, tuple[int, ...]]:
        if any(jax.export.is_symbolic_dim(length) for array in arrays.values() for length in array.shape):
            raise ArgumentError("a problem needs its lengths, so it cannot be exported with symbolic shapes")
        return super().example_shapes(arrays)


FRAMEWORK = _Jax()


def _unsharded(aval: Any, rank: int) -> Any:
    return aval.sharding.update(spec=jax.sharding.PartitionSpec(*[None] * rank))


def _problem(op: Op, inputs: Inputs) -> Problem:
    return from_desc(FRAMEWORK.describe(op, inputs).desc, "cpu")


def _result(op: Op, inputs: Inputs) -> Shaped:
    e = _problem(op, inputs).tensors["e"]
    check_type_exists(e.dtype)
    return Shaped(e.shape, numpy.dtype(FRAMEWORK.native_type(e.dtype)))


def _abstract_eval(*avals: Any, op: Op, names: tuple[str, ...]) -> Any:
    shape, dtype = _result(op, dict(zip(names, avals, strict=True)))
    return avals[0].update(shape=shape, dtype=dtype, weak_type=False, sharding=_unsharded(avals[0], len(shape)))


def _workspace_size(platform: str, problem: Problem) -> int:
    """A program that is exported for a platform which is absent runs with none."""
    try:
        ordinal = jax.local_devices(backend=platform)[0].local_hardware_id
    except RuntimeError:
        return 0
    return Plan(problem, "cpu" if platform == "cpu" else f"{_PLATFORMS[platform][1]}:{ordinal}").workspace_size


def _custom_call(platform: str, *arrays: Any, op: Op, names: tuple[str, ...]) -> Any:
    inputs = dict(zip(names, arrays, strict=True))
    problem = _problem(op, inputs)
    results = _result(op, inputs), Shaped((_workspace_size(platform, problem),), numpy.uint8)
    scalars = {f"scalar_{name}": numpy.array([value.real, value.imag], float) for name, value in op.scalars}
    function = jax.ffi.ffi_call(_TARGET, [jax.ShapeDtypeStruct(*result) for result in results])
    return function(*arrays, problem=str(problem), backend=_PLATFORMS[platform][1], **scalars)[0]


def _jvp(primals: Sequence[Any], tangents: Sequence[Any], *, op: Op, names: tuple[str, ...]) -> tuple[Any, Any]:
    inputs = dict(zip(names, primals, strict=True))
    result = FRAMEWORK.bind(op, inputs)
    given = {name: tangent for name, tangent in zip(names, tangents, strict=True) if not isinstance(tangent, ad.Zero)}
    given = {name: tangent for name, tangent in given.items() if tangent.dtype != jax.dtypes.float0}
    if not given or KIND.dtype(result) in INTEGERS:
        return result, ad.Zero(jax.typeof(result).to_tangent_aval())
    return result, Derivative(FRAMEWORK, op, inputs, result).push(given)


def _transpose(cotangent: Any, *arrays: Any, op: Op, names: tuple[str, ...]) -> list[Any]:
    if isinstance(cotangent, ad.Zero):
        return [None] * len(arrays)
    inputs = dict(zip(names, arrays, strict=True))
    linear = {name: array.aval for name, array in inputs.items() if ad.is_undefined_primal(array)}
    found = Derivative(FRAMEWORK, op, inputs | linear, cotangent).pull(cotangent, linear)
    return [found.get(name) for name in names]


def _vmap(arrays: Sequence[Any], axes: Sequence[int | None], *, op: Op, names: tuple[str, ...]) -> tuple[Any, int]:
    inputs = dict(zip(names, arrays, strict=True))
    batch_axes = {name: axis for name, axis in zip(names, axes, strict=True) if axis is not None}
    if op.operation != "grouped_mm":
        return batched(FRAMEWORK, op, inputs, batch_axes), 0
    stacks = {name: FRAMEWORK.to_front(inputs[name], axis) for name, axis in batch_axes.items()}
    return jax.lax.map(lambda each: FRAMEWORK.bind(op, inputs | each), stacks), 0


_PRIMITIVE.def_impl(functools.partial(xla.apply_primitive, _PRIMITIVE))
_PRIMITIVE.def_abstract_eval(_abstract_eval)
ad.primitive_jvps[_PRIMITIVE] = _jvp
ad.primitive_transposes[_PRIMITIVE] = _transpose
batching.primitive_batchers[_PRIMITIVE] = _vmap
for _platform, (_xla_name, _) in _PLATFORMS.items():
    jax.ffi.register_ffi_target(_TARGET, jax.ffi.pycapsule(lib.tw_xla_handler), platform=_xla_name)
    _lowering = mlir.lower_fun(functools.partial(_custom_call, _platform), multiple_results=False)
    mlir.register_lowering(_PRIMITIVE, _lowering, platform=_platform)
