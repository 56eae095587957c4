"""The ceiling of the memory-bound operations: copies that read and write as many bytes in all as the case does."""

import ctypes
import functools
import importlib.util
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..trial import Trial, Variant

Copy = Callable[[Any, Any], Any]  # to, from


@functools.cache
def _native() -> Any:
    with tempfile.TemporaryDirectory() as folder:
        library, source = Path(folder, "copy.so"), Path(__file__).with_suffix(".c")
        flags = ["-O2", "-march=native", "-fno-builtin", "-fopenmp", "-shared", "-fPIC"]
        subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", library], check=True)
        function = ctypes.CDLL(str(library)).bench_copy
    function.argtypes = ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    return function


def cpu_copies(threads: int) -> dict[str, Copy]:
    def copy(way: int, to: Any, source: Any) -> None:
        _native()(way, to.ctypes.data, source.ctypes.data, len(to), threads)

    return {name: functools.partial(copy, way) for way, name in enumerate(("streaming", "cached", "memcpy"))}


def _gpu_copies() -> dict[str, Copy]:
    import torch

    copies: dict[str, Copy] = {
        "memcpy": lambda to, source: to.copy_(source),
        "torch": lambda to, source: torch.bitwise_not(source.view(torch.int32), out=to.view(torch.int32)),
    }
    if importlib.util.find_spec("triton"):
        from .copy_triton import copy

        copies["triton"] = lambda to, source: copy(to.view(torch.int32), source.view(torch.int32), 1024, 8)
    return copies


def _buffers(trial: Trial) -> list[tuple[Any, Any]]:
    size = max(16, int(trial.case.problem.bytes) // 32 * 16)
    pairs = [(trial.arena.buffer(size), trial.arena.buffer(size)) for _ in trial.sets]
    for to, source in pairs:
        to[:], source[:] = 0, 0x5A
    return pairs


def variants(trial: Trial) -> Iterator[Variant]:
    pairs = _buffers(trial)
    for name, copy in (_gpu_copies() if trial.arena.is_gpu else cpu_copies(trial.arena.setting.threads)).items():
        calls = [functools.partial(copy, to, source) for to, source in pairs]
        yield Variant(name, functools.partial(trial.arena.lap, calls, trial.least_seconds))
