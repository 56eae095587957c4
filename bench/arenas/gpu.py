"""NVIDIA and AMD GPUs, through PyTorch. Every lap is a captured graph, timed by events."""

import math
import statistics
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import groups
from ..cases import Case, item_size
from ..formula import formula
from ..peers.torch_library import TORCH, torch_dtype
from ..tolerance import LIMITS, input_scale, is_divisor
from .arena import Arena, Call, Lap, Setting, Tensors

_LAP_SECONDS = 300e-6
_MOST_CALLS = 48
_HIDES_LAUNCH_SECONDS = 5e-3


def _timed(call: Call) -> float:
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    call()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) / 1e3


class _GraphLap:
    def __init__(self, calls: Sequence[Call], count: int) -> None:
        calls[0]()
        self._seconds = _timed(calls[0])
        count = 1 if self._seconds > _HIDES_LAUNCH_SECONDS else count
        self._graph, self._count = torch.cuda.CUDAGraph(), count
        self._calls = calls  # which own memory that the graph uses
        self._results: list[Any] = [None] * len(calls)
        self._graph.capture_begin(capture_error_mode="thread_local")
        try:
            for index in range(count):
                self._results[index % len(calls)] = None
                self._results[index % len(calls)] = calls[index % len(calls)]()
        finally:
            self._graph.capture_end()

    def sample(self) -> float:
        """An untimed replay keeps the GPU busy while the timed one is launched."""
        if self._seconds < _HIDES_LAUNCH_SECONDS:
            self._graph.replay()
        self._seconds = _timed(self._graph.replay)
        return self._seconds / self._count

    def result(self) -> Any:
        return self._results[0]


class GpuArena(Arena):
    is_gpu = True

    def __init__(self, setting: Setting, cache_bytes: int) -> None:
        super().__init__(setting, cache_bytes)
        self._device = torch.device("cuda", int(setting.device.partition(":")[2]))
        torch.cuda.set_device(self._device)
        self._stream = torch.cuda.Stream()
        torch.cuda.set_stream(self._stream)
        self._random = torch.Generator(self._device).manual_seed(0)

    def _place(self, array: Any) -> Any:
        return torch.from_numpy(array).to(self._device)

    def _tensor(self, case: Case, name: str) -> Any:
        tensor = case.tensors[name]
        count, dtype = tensor.span_bytes // item_size(tensor.dtype), torch_dtype(tensor.dtype)
        made_as = torch.bfloat16 if tensor.dtype[0] == "e" else dtype
        flat = torch.empty(count, dtype=dtype if name == "e" else made_as, device=self._device)
        if name != "e" and is_divisor(case, name):
            flat.copy_(torch.rand(count, generator=self._random, device=self._device) * 3 + 1)
        elif name != "e" and tensor.dtype[0] == "i":
            flat.random_(-128, 128, generator=self._random)
        elif name != "e":
            flat.normal_(0, input_scale(case, name), generator=self._random)
        return flat.to(dtype).as_strided(tensor.shape, tensor.strides)

    def buffer(self, size: int) -> Any:
        return torch.empty(size, dtype=torch.uint8, device=self._device)

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def stream(self) -> int:
        return int(self._stream.cuda_stream)

    def lap(self, calls: Sequence[Call], least_seconds: float) -> Lap:
        wanted = min(_MOST_CALLS, _LAP_SECONDS / max(least_seconds, 1e-9))
        return _GraphLap(calls, len(calls) * math.ceil(wanted / len(calls)))

    def poison(self, array: Any) -> None:
        if array.element_size() == 1:
            array.view(torch.int8).fill_(127)
        else:
            array.fill_(math.nan if array.is_floating_point() or array.is_complex() else 2**31 - 1)

    def checker(self, case: Case, tensors: Tensors) -> Callable[[Any], float]:
        """Every element is compared, with a reference computed in double precision."""
        wide = torch.complex128 if any(tensor.dtype[0] == "c" for tensor in case.tensors.values()) else torch.float64
        if case.is_grouped:
            expected = groups.expected(case, TORCH, lambda x: x.to(wide), *(tensors[name] for name in groups.INPUTS))
        else:
            expected = formula(case, TORCH)(*(tensors[name].to(wide) for name in case.input_names)).contiguous()
        if (dtype := case.tensors["e"].dtype) in LIMITS:
            expected = (expected.round() if dtype[0] == "i" else expected).clamp(*LIMITS[dtype])
        largest = float(torch.linalg.vector_norm(expected, math.inf)) or 1

        def error(result: Any) -> float:
            result = result if isinstance(result, torch.Tensor) else torch.from_dlpack(result)
            return float(torch.linalg.vector_norm(result.to(wide) - expected, math.inf)) / largest

        return error

    def best(self, samples: Sequence[float]) -> float:
        return statistics.median(samples)

    def settle(self) -> None:
        torch.cuda.synchronize()

    def release(self) -> None:
        torch.cuda.empty_cache()
