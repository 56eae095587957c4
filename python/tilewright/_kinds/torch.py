"""PyTorch tensors, on the CPU, CUDA and ROCm. Their attributes say what DLPack would, in a fraction of the time."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from .._dtypes import DTYPES, of_array
from .._errors import ArgumentError
from .kind import Kind, Layout, View, Workspace

torch = importlib.import_module("torch")

_GPU = "hip" if torch.version.hip else "cuda"

# The public call builds a Stream object, which takes several microseconds.
_current_stream: Callable[[int], int] = getattr(
    torch._C, "_cuda_getCurrentRawStream", lambda index: torch.cuda.current_stream(index).cuda_stream
)


@functools.cache
def _torch_device(device: str) -> Any:
    return torch.device(device.replace("hip", "cuda"))


class Torch(Kind):
    name = "PyTorch"

    def view(self, array: Any) -> View:
        if array.requires_grad and torch.is_grad_enabled():
            raise ArgumentError("a tensor requires a gradient, which is not recorded; use torch.no_grad() or detach()")
        signature = self, array.dtype, array.shape, array.stride(), array.device, array.is_conj(), array.is_neg()
        return signature, array.data_ptr(), None

    def output_view(self, array: Any) -> View:
        torch.autograd.graph.increment_version(array)
        return self.view(array)

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def layout(self, signature: Any) -> Layout:
        _, dtype, shape, strides, device, conjugate, negated = signature
        if device.type not in ("cpu", "cuda"):
            raise ArgumentError(f"tensors on {device} are not supported")
        if negated:
            raise ArgumentError("a tensor is a negated view; use resolve_neg()")
        name = "cpu" if device.type == "cpu" else f"{_GPU}:{device.index}"
        return Layout(of_array(dtype), tuple(shape), strides, name, conjugate)

    def allocator(self, layout: Layout) -> Callable[[Any], Any]:
        dtype, device = getattr(torch, DTYPES[layout.dtype].array_name), _torch_device(layout.device)
        empty, shape, strides = torch.empty_strided, layout.shape, layout.strides
        return lambda _: empty(shape, strides, dtype=dtype, device=device)

    def one(self, like: Any) -> Any:
        return torch.ones((), dtype=like.dtype, device=like.device)

    def stream(self, device: str) -> int:
        return _current_stream(_torch_device(device).index)

    def workspace(self, device: str, size: int, like: Any) -> Workspace:
        """PyTorch's allocator reuses a block only in its own stream, and keeps a captured one for its graph."""
        memory = torch.empty(size, dtype=torch.uint8, device=_torch_device(device))
        return memory.data_ptr(), memory


KIND = Torch()
