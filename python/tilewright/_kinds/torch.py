"""PyTorch tensors, on the CPU, CUDA and ROCm. Their attributes say what DLPack would, in a fraction of the time."""

import functools
import importlib
import operator
from collections.abc import Callable, Iterable
from typing import Any

from .._dtypes import DTYPES, of_array
from .._errors import ArgumentError, traced
from .kind import Kind, Layout, View, Workspace

torch = importlib.import_module("torch")

_GPU = "hip" if torch.version.hip else "cuda"
_PLAIN_TYPES = frozenset((torch.Tensor, torch.nn.Parameter))
_AUTOCAST_TYPES = (torch.float32, torch.float16, torch.bfloat16)
_forward_ad = torch.autograd.forward_ad
_has_names = getattr(torch.Tensor, "has_names", None)  # newer versions have no named tensors

# Whatever traces or transforms operations adds a key to those that this thread dispatches on.
_thread_keys = torch._C._dispatch_tls_local_include_set
_Keys, _Key = torch._C.DispatchKeySet, torch._C.DispatchKey
_INFERENCE_KEYS = _Keys(_Key.BackendSelect)
_EAGER_KEYS = _INFERENCE_KEYS | _Keys(_Key.ADInplaceOrView)

# The public call builds a Stream object, which takes several microseconds.
_current_stream: Callable[[int], int] = getattr(
    torch._C, "_cuda_getCurrentRawStream", lambda index: torch.cuda.current_stream(index).cuda_stream
)


@functools.cache
def _torch_device(device: str) -> Any:
    return torch.device(device.replace("hip", "cuda"))


@functools.lru_cache(maxsize=4096)
def _extent(dtype: Any, shape: tuple[int, ...], strides: tuple[int, ...]) -> tuple[int, int, bool]:
    """The bytes of an element, those from the first to the end of the last, and whether the type is a real float.
    PyTorch has no negative strides."""
    span = 0 if 0 in shape else 1 + sum(map(operator.mul, shape, strides)) - sum(strides)
    return dtype.itemsize, span * dtype.itemsize, dtype.is_floating_point


def example_length(length: Any) -> int:
    """Adds no guard. A length that depends on data has no example."""
    example = length.node.hint if isinstance(length, torch.SymInt) else length
    return 2 if example is None else int(example)


def are_eager(arrays: Iterable[Any]) -> bool:
    """Whether autograd is all that could come between an operator on these tensors and its kernel."""
    if _thread_keys() not in (_EAGER_KEYS, _INFERENCE_KEYS) or torch._C._is_any_autocast_enabled():
        return False
    return all(type(array) in _PLAIN_TYPES and torch._C._has_storage(array) for array in arrays)


def _check_eager() -> None:
    if _thread_keys() not in (_EAGER_KEYS, _INFERENCE_KEYS):
        keys = _thread_keys() - _EAGER_KEYS - torch._C._dispatch_tls_local_exclude_set()
        if keys.highestPriorityTypeId() != _Key.Undefined:
            raise traced(
                "torch",
                "PyTorch is tracing or transforming operations, as in make_fx, jit.trace, torch.func or a dispatch "
                f"mode, and would not see a plan's run: {keys}",
            )


def autocast_type(array: Any) -> Any:
    """The other type that autocast now gives an operand of a product, if any."""
    if isinstance(array, torch.Tensor) and array.dtype in _AUTOCAST_TYPES:
        device = "cuda" if array.is_cuda else "cpu"
        if torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device) is not array.dtype:
            return torch.get_autocast_dtype(device)
    return None


def has_tangent(array: Any) -> bool:
    """Below autograd, as in an operator's kernel, a tensor has none and cannot be asked."""
    is_below_autograd = torch._C._dispatch_tls_is_dispatch_key_excluded(_Key.AutogradFunctionality)
    return not is_below_autograd and _forward_ad.unpack_dual(array, level=0).tangent is not None


def _wrong_type(array: Any) -> Exception:
    _check_eager()
    if isinstance(array, torch._subclasses.FakeTensor):
        return traced("torch", "a fake tensor has no memory")
    return TypeError(
        f"{type(array).__name__} is not a plain torch.Tensor, and a subclass may mean more than its memory holds"
    )


def _no_memory(array: Any) -> ArgumentError:
    """Says why a tensor's elements are not all in a storage."""
    _check_eager()
    if array.is_meta:
        return traced("torch", "a meta tensor has no memory")
    if array.is_nested:
        return ArgumentError("nested tensors are not supported; use unbind() or to_padded_tensor()")
    if array.layout != torch.strided:
        return ArgumentError(f"tensors of layout {array.layout} are not supported; use to_dense()")
    if array.is_quantized:
        return ArgumentError("quantized tensors are not supported; use dequantize()")
    if array._is_zerotensor() or torch._is_functional_tensor(array) or not torch._C._has_storage(array):
        return ArgumentError(f"a tensor has no memory of its own: {torch._C._dispatch_keys(array)}")
    return ArgumentError("a tensor's storage was freed, or is too small for its shape and strides")


class Torch(Kind):
    name = "PyTorch"
    floats_absorb_integers = True
    has_numpy_dtypes = False
    check_mode = staticmethod(_check_eager)

    def view(self, array: Any) -> View:
        if type(array) not in _PLAIN_TYPES:
            raise _wrong_type(array)
        try:
            shape, strides, storage = array.shape, array.stride(), array.untyped_storage()
            base = storage.data_ptr()
        except RuntimeError as error:
            raise _no_memory(array) from error
        dtype = array.dtype
        size, span, is_real_float = _extent(dtype, shape, strides)
        offset = array.storage_offset() * size
        if span and (not base or offset + span > storage.nbytes()):
            raise _no_memory(array)
        if array.requires_grad and torch.is_grad_enabled():
            raise traced(
                "torch", "a tensor requires a gradient, which a plan does not record; use no_grad() or detach()"
            )
        if _forward_ad._current_level >= 0 and has_tangent(array):
            raise traced("torch", "a dual tensor has a forward-mode tangent, which a plan would drop; use detach()")
        if array.is_neg():
            raise ArgumentError("a tensor is a negated view; use resolve_neg()")
        if _has_names and _has_names(array):
            raise ArgumentError("a named tensor's names would be dropped; use rename(None)")
        signature = self, dtype, shape, strides, array.device
        if is_real_float:
            return signature, base + offset, storage
        return (*signature, array.is_conj(), torch.get_default_dtype()), base + offset, storage

    def shape(self, array: Any) -> tuple[int, ...]:
        return tuple(length if type(length) is int else example_length(length) for length in super().shape(array))

    def dtype(self, array: Any) -> str:
        return of_array(array.dtype)

    def mark_written(self, array: Any) -> None:
        torch.autograd.graph.increment_version(array)

    def address(self, array: Any) -> int:
        address: int = array.data_ptr()
        return address

    def layout(self, signature: Any) -> Layout:
        _, dtype, shape, strides, device, *rest = signature
        if device.type not in ("cpu", "cuda"):
            raise ArgumentError(f"tensors on {device} are not supported")
        name = "cpu" if device.type == "cpu" else f"{_GPU}:{device.index}"
        return Layout(of_array(dtype), tuple(shape), strides, name, conjugate=bool(rest and rest[0]))

    def default_float(self, signature: Any) -> str:
        return "f64" if signature[-1] is torch.float64 else "f32"

    def allocator(self, layout: Layout) -> Callable[[Any], Any]:
        dtype, shape, strides = getattr(torch, DTYPES[layout.dtype].array_name), layout.shape, layout.strides
        return lambda like: like.new_empty_strided(shape, strides, dtype=dtype)

    def stream(self, device: str) -> int:
        return _current_stream(_torch_device(device).index)

    def workspace(self, device: str, size: int, like: Any) -> Workspace:
        """PyTorch's allocator reuses a block only in its own stream, and keeps a captured one for its graph."""
        memory = torch.empty(size, dtype=torch.uint8, device=_torch_device(device))
        return memory.data_ptr(), memory


KIND = Torch()
