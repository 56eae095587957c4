"""CuPy arrays. Their attributes say what DLPack would, in a fraction of the time."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from .._dtypes import of_array
from .._errors import ArgumentError
from .kind import Kind, Layout, View, Workspace, element_strides
from .numpy import numpy_dtype

cupy = importlib.import_module("cupy")

_GPU = "hip" if cupy.cuda.runtime.is_hip else "cuda"

# CuPy's pool knows nothing of graphs, and would hand out memory that a replay still writes.
_captured: list[object] = []


@functools.cache
def _ordinal(device: str) -> int:
    return int(device.partition(":")[2])


def _on(ordinal: int, function: Callable[..., Any], *arguments: Any) -> Any:
    if cupy.cuda.runtime.getDevice() == ordinal:
        return function(*arguments)
    with cupy.cuda.Device(ordinal):
        return function(*arguments)


def _keep_if_captured(ordinal: int, memory: object) -> None:
    stream = cupy.cuda.get_current_stream(ordinal)
    if stream.ptr and _GPU == "cuda" and stream.is_capturing():
        _captured.append(memory)


class CuPy(Kind):
    name = "CuPy"

    def view(self, array: Any) -> View:
        if type(array) is not cupy.ndarray:
            raise TypeError(
                f"{type(array).__name__} is not a plain cupy.ndarray, and may mean more than its memory holds"
            )
        data = array.data
        if not data.mem.ptr and array.size:
            raise ArgumentError("an array's memory was freed")
        return (self, array.dtype, array.shape, array.strides, data.device_id), data.ptr, None

    def layout(self, signature: Any) -> Layout:
        _, dtype, shape, strides, ordinal = signature
        return Layout(of_array(dtype), shape, element_strides(shape, strides, dtype.itemsize), f"{_GPU}:{ordinal}")

    def strides(self, signature: Any) -> tuple[int, ...]:
        return element_strides(signature[2], signature[3], signature[1].itemsize)

    def allocator(self, layout: Layout) -> Callable[[Any], Any]:
        ordinal, shape, dtype = _ordinal(layout.device), layout.shape, numpy_dtype(layout.dtype)
        return lambda _: _on(ordinal, cupy.ndarray, shape, dtype)

    def stream(self, device: str) -> int:
        return int(cupy.cuda.get_current_stream(_ordinal(device)).ptr)

    def workspace(self, device: str, size: int, like: Any) -> Workspace:
        memory = _on(_ordinal(device), cupy.cuda.alloc, size)
        _keep_if_captured(_ordinal(device), memory)
        return memory.ptr, memory


KIND = CuPy()
