"""A tensor that is stored as codes and scales, and how its arrays reach the library."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ._errors import ArgumentError
from ._kinds.kind import Layout

NIBBLES = ("u4", "e2m1")
BYTES = ("u8", "e4m3", "e8m0")  # which the binding holds as int8, since every array library has that


class Coding(NamedTuple):
    codes: str
    has_e8m0: bool
    blocks: tuple[int, int]  # along the last two axes of the codes
    dtype: str  # of the values


class Coded:
    """What Quantized holds. Its axis i is axis `_axes[i]` of the codes, whose place k along their last holds what is
    at `_order[k]`."""

    def __init__(self, coding: Coding, axes: Sequence[int], codes: Any, scales: Any, zeros: Any, order: Any) -> None:
        self._coding, self._axes = coding, tuple(axes)
        self._codes, self._scales, self._zeros, self._order = codes, scales, zeros, order

    def _arrays(self) -> tuple[Any, Any, Any, Any]:
        return self._codes, self._scales, self._zeros, self._order


def stored_term(term: str, axes: Sequence[int] | None) -> str:
    return term if axes is None else "".join(term[axes.index(axis)] for axis in range(len(term)))


def stored_shape(shape: Sequence[Any], codes: str) -> tuple[Any, ...]:
    """From that of the bytes."""
    return (*shape[:-1], 2 * shape[-1]) if codes in NIBBLES else tuple(shape)


def byte_shape(shape: Sequence[Any], codes: str) -> tuple[Any, ...]:
    if codes in NIBBLES and shape[-1] % 2:
        raise ArgumentError(f"4-bit codes go in pairs, and the quantised axis has the odd length {shape[-1]}")
    return (*shape[:-1], shape[-1] // 2) if codes in NIBBLES else tuple(shape)


def as_codes(layout: Layout, dtype: str) -> Layout:
    """Bytes as one of the types that they can hold. Any other layout is left as it is."""
    if layout.dtype != "i8" or dtype not in (*NIBBLES, *BYTES):
        return layout
    if dtype in BYTES:
        return layout._replace(dtype=dtype)
    if not layout.shape or (layout.strides[-1] != 1 and layout.shape[-1] > 1 and 0 not in layout.shape):
        raise ArgumentError(f"4-bit codes need contiguous rows of bytes, not strides of {layout.strides}")
    strides = (*(2 * stride for stride in layout.strides[:-1]), 1)
    return layout._replace(dtype=dtype, shape=stored_shape(layout.shape, dtype), strides=strides)
