"""The CPU, through NumPy."""

import functools
import importlib
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import groups
from ..cases import Case, array_type_name, item_size
from ..formula import Library, activations, formula
from ..tolerance import LIMITS, input_scale, is_divisor
from .arena import Arena, Call, Lap, Tensors

_BATCH_SECONDS, _SAMPLE_SECONDS = 1e-3, 12e-3
_NEEDS_NO_WARM_UP_SECONDS = 40e-3
_PERIOD = 262_147  # of the inputs; a prime, so that no wrong index finds the right value
_CHECKED_ELEMENTS, _CHECKED_TERMS = 1 << 14, 1 << 26

NUMPY = Library(np, np.transpose, activations(np, np.vectorize(math.erf, otypes=[float])))


def numpy_dtype(dtype: str) -> Any:
    name = array_type_name(dtype)
    return np.dtype(getattr(np, name, None) or getattr(importlib.import_module("ml_dtypes"), name))


def wait_for_idle_threads() -> None:
    """A pool's threads spin for a while after their work, and would take cores from the next contender."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(5e-3)
        if time.process_time() - before < 1e-3:
            return


class _LoopLap:
    def __init__(self, calls: Sequence[Call]) -> None:
        self._calls = calls
        self._result: Any = None

    def sample(self) -> float:
        """The best of several batches, of which the first also wakes the threads. A long call is run just once."""
        wait_for_idle_threads()
        end = time.perf_counter() + _SAMPLE_SECONDS
        best = self._run(1)
        while best < _NEEDS_NO_WARM_UP_SECONDS:
            best = min(best, self._run(math.ceil(_BATCH_SECONDS / best / len(self._calls))))
            if time.perf_counter() > end:
                break
        return best

    def _run(self, rounds: int) -> float:
        *others, last = list(reversed(self._calls)) * rounds
        self._result = None
        start = time.perf_counter()
        for call in others:
            call()
        self._result = last()
        return (time.perf_counter() - start) / (len(others) + 1)

    def result(self) -> Any:
        return self._result


@functools.cache
def _noise(name: str) -> Any:
    return np.random.default_rng(list(name.encode())).standard_normal(_PERIOD)


def _values(case: Case, name: str) -> Any:
    dtype, noise = case.tensors[name].dtype, _noise(name)
    if is_divisor(case, name):
        return abs(noise) + 1
    if dtype[0] == "i":
        return (noise * 50).clip(-128, 127)
    return (noise + 1j * noise[::-1] if dtype[0] == "c" else noise) * input_scale(case, name)


class CpuArena(Arena):
    is_gpu = False

    def _place(self, array: Any) -> Any:
        return array

    def _tensor(self, case: Case, name: str) -> Any:
        tensor = case.tensors[name]
        flat = self.buffer(tensor.span_bytes).view(numpy_dtype(tensor.dtype))
        period = _values(case, name)[: len(flat)].astype(flat.dtype)
        for start in range(0, len(flat), _PERIOD):
            flat[start : start + _PERIOD] = period[: len(flat) - start]
        strides = [stride * item_size(tensor.dtype) for stride in tensor.strides]
        return np.ndarray(tensor.shape, flat.dtype, flat.view(np.uint8), tensor.origin_bytes, strides)

    def buffer(self, size: int) -> Any:
        memory = np.empty(size + 256, np.uint8)
        return memory[-self.address(memory) % 256 :][:size]

    def address(self, array: Any) -> int:
        return int(array.ctypes.data)

    def lap(self, calls: Sequence[Call], least_seconds: float) -> Lap:
        return _LoopLap(calls)

    def poison(self, array: Any) -> None:
        array.fill(np.iinfo(array.dtype).max if array.dtype.kind == "i" else math.nan)

    def checker(self, case: Case, tensors: Tensors) -> Callable[[Any], float]:
        """A grid of elements that takes in every edge is compared in double precision, and all are searched for NaN."""
        picks = {} if case.is_grouped else _picks(case)
        wide = complex if any(tensor.dtype[0] == "c" for tensor in case.tensors.values()) else float

        def picked(array: Any, name: str) -> Any:
            for axis, mode in enumerate(case.tensors[name].modes):
                array = array.take(picks[mode], axis) if mode in picks else array
            return np.asarray(array).astype(wide)

        product = functools.partial(np.einsum, case.spec, optimize=True)
        if case.is_grouped:
            expected = groups.expected(
                case, NUMPY, lambda x: x.astype(wide), *(tensors[name] for name in groups.INPUTS)
            )
        else:
            expected = formula(case, NUMPY, product)(*(picked(tensors[name], name) for name in case.input_names))
        if (dtype := case.tensors["e"].dtype) in LIMITS:
            expected = np.clip(np.rint(expected) if dtype[0] == "i" else expected, *LIMITS[dtype])
        largest = float(np.abs(expected).max()) or 1

        def error(result: Any) -> float:
            result = _as_numpy(result, tensors["e"].dtype)
            return math.nan if np.isnan(result).any() else float(np.abs(picked(result, "e") - expected).max()) / largest

        return error

    def settle(self) -> None:
        wait_for_idle_threads()

    def best(self, samples: Sequence[float]) -> float:
        """Whatever else the machine does can only add time."""
        return min(samples)


def _picks(case: Case) -> dict[str, Any]:
    """For each mode of E: its first and last index, and some between."""
    e = case.tensors["e"]
    elements = min(_CHECKED_ELEMENTS, _CHECKED_TERMS / max(case.terms, 1))
    count = max(2, int(elements ** (1 / max(len(e.modes), 1))) - 2)
    random = np.random.default_rng(0)
    return {m: np.unique([0, n - 1, *random.integers(n, size=count)]) for m, n in zip(e.modes, e.shape, strict=True)}


def _as_numpy(result: Any, dtype: Any) -> Any:
    if not type(result).__module__.startswith("torch"):
        return np.asarray(result)
    raw = result.reshape(-1).view(importlib.import_module("torch").uint8).numpy()
    return raw.view(dtype).reshape(result.shape)
