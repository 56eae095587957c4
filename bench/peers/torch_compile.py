"""torch.compile. A case is compiled ahead, in the process that will race it, while other processes compile theirs."""

import fcntl
import functools
import importlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from ..arenas.arena import Arena, Call, Tensors
from ..cases import Case
from ..formula import Declined, Function, broadcast_product
from ..trial import Trial, Variant
from .torch_library import TORCH, as_torch, contiguous_formula

# Every contender is launched from a graph, so the compiler need not make one.
_DEFAULT, _AUTOTUNED = "default", "max-autotune-no-cudagraphs"
_FUSED_GROWTH = 12  # a product with no more terms than this for each element is also compiled as one loop
_compiled: dict[tuple[str, str], dict[str, Function]] = {}


@functools.cache
def _configure() -> None:
    config: Any = importlib.import_module("torch._dynamo.config")
    config.recompile_limit = config.accumulated_recompile_limit = 10_000
    _time_kernels_in_turn()


def _time_kernels_in_turn() -> None:
    """Processes that share a GPU would otherwise spoil each other's autotuning."""
    benchmarker = importlib.import_module("torch._inductor.runtime.benchmarking").benchmarker
    folder = importlib.import_module("torch._inductor.runtime.runtime_utils").cache_dir()
    benchmark = benchmarker.benchmark_gpu

    def in_turn(*arguments: Any, **options: Any) -> Any:
        with Path(folder, "gpu.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            benchmarker.benchmark_gpu = benchmark  # what is being timed may tune kernels of its own
            try:
                return benchmark(*arguments, **options)
            finally:
                benchmarker.benchmark_gpu = in_turn

    benchmarker.benchmark_gpu = in_turn


def _compile(mode: str, case: Case, arena: Arena) -> None:
    _configure()
    tensors = as_torch(case, arena.tensors(case))
    forms = {"inductor": contiguous_formula(case, tensors["e"].device, prefer_matmul=True)}
    if case.is_product and (product := broadcast_product(case, TORCH, _FUSED_GROWTH)):
        forms["multiply-sum"] = contiguous_formula(case, tensors["e"].device, prefer_matmul=False, product=product)
    compiled = {name: torch.compile(form, mode=mode, dynamic=False, fullgraph=True) for name, form in forms.items()}
    for function in compiled.values():
        function(*(tensors[name] for name in case.input_names))
    _compiled[mode, str(case.problem)] = compiled


def _variants(mode: str, trial: Trial) -> Iterator[Variant]:
    if (compiled := _compiled.get((mode, str(trial.case.problem)))) is None:
        raise Declined("it was not compiled")

    def bind(function: Function, tensors: Tensors) -> Call:
        return functools.partial(function, *trial.inputs(as_torch(trial.case, tensors)))

    for name, function in compiled.items():
        yield trial.variant(name, functools.partial(bind, function), writes_e=False)


default, compile_default = functools.partial(_variants, _DEFAULT), functools.partial(_compile, _DEFAULT)
autotuned, compile_autotuned = functools.partial(_variants, _AUTOTUNED), functools.partial(_compile, _AUTOTUNED)
