"""NumPy arrays. They are read directly, since NumPy's DLPack export refuses the types of ml_dtypes."""

import functools
import importlib
from collections.abc import Callable
from ctypes import c_size_t
from typing import Any

from .._dtypes import DTYPES, of_array
from .._errors import ArgumentError
from .kind import Kind, Layout, View, element_strides

numpy = importlib.import_module("numpy")

# NumPy's ABI puts the data pointer first after the object's header. Reading it there is far faster than `.ctypes`.
DATA_OFFSET = object.__basicsize__
_word_at = c_size_t.from_address
_ndarray = numpy.ndarray


@functools.cache
def numpy_dtype(dtype: str) -> Any:
    name = DTYPES[dtype].array_name
    return numpy.dtype(getattr(numpy, name, None) or getattr(importlib.import_module("ml_dtypes"), name))


def _plain(array: Any) -> Any:
    """From a scalar, or a subclass whose elements are all that it means."""
    is_scalar = isinstance(array, numpy.generic) and type(array) is array.dtype.type
    if not is_scalar and type(array) not in (numpy.memmap, numpy.matrix, numpy.recarray):
        if isinstance(array, numpy.ma.MaskedArray):
            raise TypeError("masked arrays are not supported; use filled()")
        raise TypeError(
            f"{type(array).__name__} is not a plain ndarray, and a subclass may mean more than its memory holds, such "
            "as a unit; use numpy.asarray() to drop that"
        )
    if getattr(getattr(array, "_mmap", None), "closed", False):
        raise ArgumentError("a memmap's file was closed, so it has no memory")
    return numpy.asarray(array)


class NumPy(Kind):
    name = "NumPy"

    def view(self, array: Any) -> View:
        if type(array) is not _ndarray:
            array = _plain(array)
        return (self, array.dtype, array.shape, array.strides), _word_at(id(array) + DATA_OFFSET).value, array

    def address(self, array: Any) -> int:
        return _word_at(id(array) + DATA_OFFSET).value

    def output_view(self, array: Any) -> View:
        if not (isinstance(array, _ndarray) and array.flags.writeable):
            raise ArgumentError("out is read-only")
        return self.view(array)

    def layout(self, signature: Any) -> Layout:
        _, dtype, shape, strides = signature
        if not dtype.isnative:
            raise TypeError(f"arrays of {dtype} are not supported, since their byte order is not this machine's")
        return Layout(of_array(dtype), shape, element_strides(shape, strides, dtype.itemsize), "cpu")

    def strides(self, signature: Any) -> tuple[int, ...]:
        return element_strides(signature[2], signature[3], signature[1].itemsize)

    def allocator(self, layout: Layout) -> Callable[[Any], Any]:
        empty, shape, dtype = numpy.empty, layout.shape, numpy_dtype(layout.dtype)
        return lambda _: empty(shape, dtype)


KIND = NumPy()
