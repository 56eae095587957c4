"""Quantised tensors. docs/linear.md has the formats."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

from . import _checkpoints, _linear
from ._arrays import as_bytes, empty, take
from ._call import call
from ._coded import Coded, Coding, byte_shape, stored_shape, stored_term
from ._describe_linear import INPUT_NAMES, Linear, type_name
from ._dispatch import prepare
from ._dtypes import COMPLEX, DTYPES, INTEGERS
from ._errors import ArgumentError, TracedError
from ._frameworks import as_one_step, is_compiling
from ._kinds import kind_of
from ._spec import LETTERS

_Constructor: TypeAlias = "classmethod[Quantized, ..., Quantized]"
_WHOLE = 1 << 30  # a block that spans any length


class _Format(NamedTuple):
    codes: str
    blocks: tuple[int, int]
    has_zeros: bool = False
    has_e8m0: bool = False


FORMATS = {
    "int8": _Format("i8", (1, _WHOLE)),
    "uint8": _Format("u8", (1, _WHOLE), has_zeros=True),
    "int4": _Format("u4", (1, 128), has_zeros=True),
    "fp8": _Format("e4m3", (1, _WHOLE)),
    "fp8_block": _Format("e4m3", (128, 128)),
    "mxfp4": _Format("e2m1", (1, 32), has_e8m0=True),
    "mxfp8": _Format("e4m3", (1, 32), has_e8m0=True),
}


class Quantized(Coded):
    """Codes and scales that stand for (code - zero point) * scale, as an operand of einsum, grouped_mm or moe. It comes
    from `quantize` or from a checkpoint's tensors, whose matrices it shows as [N, K]."""

    @property
    def shape(self) -> tuple[int, ...]:
        stored = stored_shape(self._codes.shape, self._coding.codes)
        return tuple(stored[axis] for axis in self._axes)

    @property
    def ndim(self) -> int:
        return len(self._axes)

    @property
    def format(self) -> str:
        codes, has_e8m0, blocks, _ = self._coding
        names = [name for name, own in FORMATS.items() if (own.codes, own.has_e8m0) == (codes, has_e8m0)]
        return names[-1 if blocks[0] > 1 else 0]

    @property
    def blocks(self) -> tuple[int, ...]:
        """How many elements share a scale, along the last two axes of the codes."""
        stored = (1, *stored_shape(self._codes.shape, self._coding.codes))[-2:]
        return tuple(map(min, self._coding.blocks, stored))

    @property
    def codes(self) -> Any:
        """Bytes, with the quantised axis last. Of two 4-bit codes, the first is the low half."""
        return self._codes if self._coding.codes == "i8" else as_bytes(self._codes, "uint8")

    @property
    def scales(self) -> Any:
        return as_bytes(self._scales, "uint8") if self._coding.has_e8m0 else self._scales

    @property
    def zeros(self) -> Any:
        return None if self._zeros is None else as_bytes(self._zeros, "uint8")

    @property
    def device(self) -> Any:
        return self._codes.device

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._arrays() if array is not None)

    def transpose(self, first: int, second: int) -> Quantized:
        """With two axes swapped. Nothing is copied."""
        axes = list(self._axes)
        axes[first], axes[second] = axes[second], axes[first]
        return Quantized(self._coding, axes, *self._arrays())

    @property
    def mT(self) -> Quantized:
        return self.transpose(-2, -1)

    @property
    def T(self) -> Quantized:
        return Quantized(self._coding, self._axes[::-1], *self._arrays())

    def map(self, function: Callable[[Any], Any]) -> Quantized:
        """With each of its arrays passed through a function that keeps the values, such as cupy.asarray."""
        return Quantized(self._coding, self._axes, *(one if one is None else function(one) for one in self._arrays()))

    def to(self, device: Any) -> Quantized:
        """Of PyTorch's tensors."""
        return self.map(lambda array: array.to(device=device))

    def dequantize(self, dtype: object = None) -> Any:
        """The values: by default in the type that was quantised, or from a checkpoint in f32."""
        term = LETTERS[: self.ndim]
        name = type_name(kind_of(type(self._codes)), "dtype", dtype)
        request = Linear("linear", (stored_term(term, self._axes), "", term, "", ""), (self._coding, None, None), name)
        values = _linear.run(request, _listed(a=self._codes, a_scales=self._scales, a_zeros=self._zeros), None, {})
        if self._order is None:
            return values
        return take(values, self._order.argsort(), self._axes.index(self.ndim - 1))

    def __repr__(self) -> str:
        return f"Quantized({self.format!r}, shape={self.shape}, blocks={self.blocks})"

    from_int8: ClassVar[_Constructor] = classmethod(_checkpoints.int8)
    from_fp8_block: ClassVar[_Constructor] = classmethod(_checkpoints.fp8_block)
    from_mxfp4: ClassVar[_Constructor] = classmethod(_checkpoints.mxfp4)
    from_gptq: ClassVar[_Constructor] = classmethod(_checkpoints.gptq)
    from_awq: ClassVar[_Constructor] = classmethod(_checkpoints.awq)
    from_compressed_tensors: ClassVar[_Constructor] = classmethod(_checkpoints.compressed_tensors)
    from_q4_0: ClassVar[_Constructor] = classmethod(_checkpoints.q4_0)
    from_q8_0: ClassVar[_Constructor] = classmethod(_checkpoints.q8_0)


def _listed(**arrays: Any) -> list[Any]:
    return [arrays.get(name) for name in INPUT_NAMES]


def quantize(w: Any, format: str, group: int | Sequence[int] | None = None, *, axis: int = -1) -> Quantized:
    """Weights or activations as "int8", "uint8", "int4", "fp8", "fp8_block", "mxfp4" or "mxfp8".

    `axis` is the one that a product will sum. `group` is how many elements along it share a scale, or -1 for all, or
    a pair of that and, before it, how many rows do. For "fp8_block", one number gives both.
    """
    if format not in FORMATS:
        raise ArgumentError(f"format is {format!r}; it must be one of {', '.join(map(repr, FORMATS))}")
    own, rank = FORMATS[format], len(w.shape) if hasattr(w, "shape") else len(kind_of(type(w)).shape(w))
    if not -rank <= axis < rank:
        raise ArgumentError(f"axis {axis} is out of range for shape {tuple(w.shape)}")
    axes = [*range(axis % rank), rank - 1, *range(axis % rank, rank - 1)]
    return quantize_as(w, format, _blocks(own, group), axes)


def quantize_as(w: Any, format: str, blocks: tuple[int, int], axes: Sequence[int]) -> Quantized:
    arguments = w, format, blocks, tuple(axes)
    codes, scales, *zeros = as_one_step(encode, arguments, {}) if is_compiling() else encode(*arguments)
    own = FORMATS[format]
    coding = Coding(own.codes, own.has_e8m0, blocks, _VALUE_TYPES[str(w.dtype).removeprefix("torch.")])
    return Quantized(coding, axes, codes, scales, zeros[0] if zeros else None, None)


_VALUE_TYPES = {dtype.array_name: name for name, dtype in DTYPES.items()}


def _blocks(own: _Format, group: int | Sequence[int] | None) -> tuple[int, int]:
    if group is None:
        return own.blocks
    pair = tuple(group) if isinstance(group, Sequence) else (group if own.blocks[0] > 1 else 1, group)
    if len(pair) != 2 or not all(length == -1 or 0 < operator.index(length) <= _WHOLE for length in pair):
        raise ArgumentError(f"group is {group}; it must be -1, a length from 1 to 2^30, or a pair of those")
    return _WHOLE if pair[0] < 0 else int(pair[0]), _WHOLE if pair[1] < 0 else int(pair[1])


def new_parts(w: Any, format: str, blocks: Sequence[int], axes: Sequence[int]) -> list[Any]:
    """The codes, the scales and any zero points, not yet written. int4's scales are bf16, or f16 if `w` is."""
    own, dtype = FORMATS[format], kind_of(type(w)).dtype(w)
    if dtype in INTEGERS | COMPLEX or DTYPES[dtype].bits == 8:
        raise ArgumentError(f"w is {dtype}; only a real float of 16 bits or more can be quantised")
    shape = [w.shape[list(axes).index(axis)] for axis in range(len(axes))]
    counts = [
        -(-length // block) for length, block in zip(shape[::-1], (*blocks[::-1], *[1] * len(shape)), strict=False)
    ]
    scale_type = "i8" if own.has_e8m0 else "f32" if own.codes != "u4" else "f16" if dtype == "f16" else "bf16"
    parts = [empty(w, byte_shape(shape, own.codes), "i8"), empty(w, counts[::-1], scale_type)]
    return [*parts, empty(w, counts[::-1], "i8")] if own.has_zeros else parts


def encode(w: Any, format: str, blocks: tuple[int, int], axes: Sequence[int]) -> list[Any]:
    kind, blocks, axes = kind_of(type(w)), (int(blocks[0]), int(blocks[1])), [*map(int, axes)]  # if they are symbols
    if hasattr(w, "detach"):  # rounding has no gradient
        w = w.detach()
    try:
        kind.view(w)
        if kind.check_mode:
            kind.check_mode()
    except TracedError as error:
        return _linear.operators(error, ()).quantize(w, format, blocks, axes)  # type: ignore[no-any-return]
    return encode_eagerly(w, format, blocks, axes, prepare)


def encode_eagerly(w: Any, format: str, blocks: Sequence[int], axes: Sequence[int], planner: Any) -> list[Any]:
    codes, scales, *zeros = parts = new_parts(w, format, blocks, axes)
    own, term = FORMATS[format], LETTERS[: len(axes)]
    coding = Coding(own.codes, own.has_e8m0, (blocks[0], blocks[1]), "")
    request = Linear("linear", (term, "", stored_term(term, axes), "", ""), (None, None, coding), None)
    call(planner, request, _listed(a=w, e_scales=scales, e_zeros=zeros[0] if zeros else None), codes, None, is_new=True)
    return parts
