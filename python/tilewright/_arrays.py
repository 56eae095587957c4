"""Makes and converts arrays with their own library's functions, so that a framework sees it happen."""

import importlib
import sys
from collections.abc import Sequence
from typing import Any

from ._dtypes import DTYPES, array_name
from ._kinds import kind_of
from ._kinds.kind import Layout, packed_strides


def numpy_module() -> Any:
    return importlib.import_module("numpy")


def library_of(array: Any) -> str:
    return kind_of(type(array)).name


def _is_array(value: Any) -> bool:
    """NumPy's scalars and JAX's tracers need not have __dlpack__."""
    return hasattr(value, "__dlpack__") or hasattr(value, "__array_namespace__") or hasattr(value, "aval")


def type_name(array: Any) -> str:
    """Of its type, as the array libraries have it."""
    if library_of(array) == "DLPack":
        return DTYPES[kind_of(type(array)).dtype(array)].array_name
    return array_name(getattr(array.dtype, "name", array.dtype))


def available(name: str, like: Any) -> str:
    """The type itself, unless it has 64 bits and JAX has not been given those."""
    return sys.modules["jax"].dtypes.canonicalize_dtype(name).name if library_of(like) == "JAX" else name


def as_type(array: Any, name: str) -> Any:
    if type_name(array) == name:
        return array
    if library_of(array) == "PyTorch":
        return array.to(getattr(sys.modules["torch"], name))
    return array.astype(name)


def as_arrays(operands: Sequence[Any]) -> list[Any]:
    """A list or a number becomes an array beside the first that there is."""
    like = next(filter(_is_array, operands), None)
    return [operand if _is_array(operand) else _as_array(operand, like) for operand in operands]


def _as_array(value: Any, like: Any) -> Any:
    if like is None:
        return numpy_module().asarray(value)
    if library_of(like) == "PyTorch":  # its default type for a Python float would round it
        torch = sys.modules["torch"]
        array = torch.as_tensor(value, device=like.device)
        if array.is_floating_point() and (like.is_floating_point() or like.is_complex()):
            return torch.as_tensor(value, device=like.device, dtype=like.dtype.to_real())
        return (
            torch.as_tensor(value, device=like.device, dtype=torch.result_type(like, 1j))
            if array.is_complex()
            else array
        )
    return namespace_of(like).asarray(value)


def is_fortran_ordered(array: Any) -> bool:
    if library_of(array) == "PyTorch":
        return bool(permute(array).is_contiguous())
    return bool(getattr(getattr(array, "flags", None), "f_contiguous", False))


def permute(array: Any, axes: Sequence[int] | None = None) -> Any:
    """A view, by default with the modes reversed."""
    axes = tuple(range(array.ndim)[::-1] if axes is None else axes)
    return array.permute(axes) if library_of(array) == "PyTorch" else array.transpose(axes)


def is_usable(array: Any) -> bool:
    """A NumPy array may have another byte order, or be a field of packed records."""
    if library_of(array) != "NumPy":
        return True
    return array.dtype.isnative and array.flags.aligned and not any(stride % array.itemsize for stride in array.strides)


def usable(array: Any) -> Any:
    return array if is_usable(array) else array.astype(array.dtype.newbyteorder("="), order="C")


def overlaps(out: Any, operands: Sequence[Any]) -> bool:
    arrays = (operand for operand in operands if library_of(operand) == "NumPy")
    return library_of(out) == "NumPy" and any(numpy_module().may_share_memory(out, array) for array in arrays)


def namespace_of(array: Any) -> Any:
    return importlib.import_module(
        {"PyTorch": "torch", "JAX": "jax.numpy", "CuPy": "cupy"}.get(library_of(array), "numpy")
    )


def contiguous(array: Any) -> Any:
    if library_of(array) == "PyTorch":
        return array.detach().contiguous()
    return array if library_of(array) == "JAX" else namespace_of(array).ascontiguousarray(array)


def as_bytes(array: Any, name: str) -> Any:
    """The same bytes as another type. If its size differs, so does the last axis."""
    return array.view(getattr(namespace_of(array), name))


def take(array: Any, indices: Any, axis: int) -> Any:
    return array.index_select(axis, indices) if library_of(array) == "PyTorch" else array.take(indices, axis)


def empty(like: Any, shape: Sequence[Any], dtype: str) -> Any:
    """Of one of the library's types, on the same device."""
    if library_of(like) == "PyTorch":
        return like.new_empty(shape, dtype=getattr(sys.modules["torch"], DTYPES[dtype].array_name))
    kind = kind_of(type(like))
    return kind.allocator(Layout(dtype, tuple(shape), packed_strides(shape), kind.layout(kind.view(like)[0]).device))(
        like
    )
