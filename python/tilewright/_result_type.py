"""The type of a result: the one that the caller named, or else one that does not lose it."""

from functools import reduce
from typing import NamedTuple

from . import _ops
from ._call import Arrays
from ._dtypes import COMPLEX, DTYPES, INTEGERS, NUMPY_HOMONYMS
from ._errors import ArgumentError, would_round
from ._kinds import Kind
from ._library import dtype_code, dtype_name


class ResultType(NamedTuple):
    dtype: str
    needs_whole_scalars: bool = False  # a fraction would be rounded, which the caller has not asked for


def result_type(arrays: Arrays, effect: int, dtype: object) -> ResultType:
    """`effect` is the greatest among the problem's ops."""
    if dtype is not None:
        return ResultType(_named(arrays, dtype))
    if arrays.out is None:
        return ResultType(_default(arrays, effect))
    if arrays.out.dtype not in INTEGERS:
        return ResultType(arrays.out.dtype)
    if effect > _ops.SCALES or any(layout.dtype not in INTEGERS for layout in arrays.inputs if layout):
        raise would_round(f"the result is {_default(arrays, effect)}, but out is {arrays.out.dtype}")
    return ResultType(arrays.out.dtype, effect == _ops.SCALES)


def check_unambiguous(arrays: Arrays | Kind, keyword: str, dtype: object) -> None:
    if arrays.has_numpy_dtypes and isinstance(dtype, str) and dtype in NUMPY_HOMONYMS:
        ours, numpys = NUMPY_HOMONYMS[dtype]
        raise ArgumentError(
            f"{keyword}={dtype!r} is ambiguous: it is np.{ours} in a problem's text, but np.{numpys} in NumPy; "
            "pass the type itself"
        )


def _named(arrays: Arrays, dtype: object) -> str:
    check_unambiguous(arrays, "dtype", dtype)
    name = dtype_name(dtype_code(dtype))
    if name not in DTYPES:
        raise ArgumentError(f"{name} is not a type that arrays have; pass it as compute")
    if arrays.out and arrays.out.dtype != name:
        raise ArgumentError(f"out is {arrays.out.dtype}, but dtype is {name}")
    return name


def _default(arrays: Arrays, effect: int) -> str:
    """The 8-bit types saturate, so a result that can outgrow one gets the type in which it is summed."""
    kind = arrays.kind
    dtype = reduce(kind.promote, (layout.dtype for layout in arrays.inputs[:2] if layout))
    d_types = [layout.dtype for layout in arrays.inputs[2:] if layout and layout.dtype not in INTEGERS]
    if dtype in INTEGERS and d_types:
        return reduce(kind.promote, d_types, kind.promote(dtype, "f32"))
    if dtype in INTEGERS and effect >= _ops.SCALES:
        return kind.ratio_type(arrays.default_float) if effect == _ops.DIVIDES else arrays.default_float
    if COMPLEX.intersection(d_types):
        return kind.promote(dtype, "c64")
    if DTYPES[dtype].size == 1 and effect > _ops.SELECTS:
        return "i32" if dtype in INTEGERS else "f32"
    return dtype
