"""The constructors of Quantized. Each takes a checkpoint's tensors as they are stored, with any leading axes for
stacked experts. Only what is not laid out as the kernels read it is copied."""

from collections.abc import Sequence
from typing import Any, TypeVar

from ._arrays import as_bytes, as_type, contiguous, namespace_of, take, type_name
from ._coded import Coded, Coding, stored_shape
from ._errors import ArgumentError

_Made = TypeVar("_Made", bound=Coded)
_FLOATS = ("float32", "float16", "bfloat16")
_BYTES = ("uint8", "int8")
_WORDS = ("int32", "uint32")
_AWQ_PLACES = [0, 4, 1, 5, 2, 6, 3, 7]  # the nibble that holds each of a word's eight columns
_GGUF_BLOCK = 32


def _check(name: str, array: Any, types: Sequence[str], shape: Sequence[int] | None = None, rank: int = 2) -> None:
    if not hasattr(array, "shape"):
        raise TypeError(f"{name} must be an array, not {type(array).__name__}")
    if type_name(array) not in types:
        raise ArgumentError(f"{name} is {type_name(array)}, and must be {' or '.join(types)}")
    if shape is None and (len(array.shape) < rank or 0 in array.shape):
        raise ArgumentError(f"{name} has shape {tuple(array.shape)}, and must have {rank} or more axes, none empty")
    if shape is not None and tuple(array.shape) != tuple(shape):
        raise ArgumentError(f"{name} has shape {tuple(array.shape)}, but the weights need {tuple(shape)}")


def _count(length: int, block: int) -> int:
    if block < 1:
        raise ArgumentError(f"a group or a block has a length of {block}")
    return -(-length // block)


def _group(name: str, k: int, groups: int, group: int | None) -> int:
    """Where the last group is short, the others are a power of two long."""
    if group is not None:
        return k if group == -1 else group
    power = 1 << (_count(k, groups) - 1).bit_length()
    if _count(k, power) != groups and k % groups:
        raise ArgumentError(f"{name} has {groups} groups, which do not fit K = {k}; pass group")
    return power if _count(k, power) == groups else k // groups


def _made(
    cls: type[_Made], codes: str, blocks: tuple[int, int], data: Any, scales: Any, zeros: Any = None, order: Any = None
) -> _Made:
    has_e8m0 = type_name(scales) not in _FLOATS
    scales = as_bytes(scales, "int8") if has_e8m0 else contiguous(scales)
    zeros = None if zeros is None else as_bytes(zeros, "int8")
    coding = Coding(codes, has_e8m0, blocks, "f32")
    return cls(coding, range(len(data.shape)), as_bytes(contiguous(data), "int8"), scales, zeros, order)


def _nibbles(array: Any) -> Any:
    """Each in a byte of its own, along the last axis."""
    data = as_bytes(contiguous(array), "uint8")
    return namespace_of(data).stack((data & 15, data >> 4), -1).reshape(stored_shape(data.shape, "u4"))


def _pairs(nibbles: Any) -> Any:
    return nibbles[..., 0::2] | nibbles[..., 1::2] << 4


def _swapped(array: Any) -> Any:
    return contiguous(array.swapaxes(-1, -2))


def _act_order(name: str, g_idx: Any, data: Any, k: int, group: int) -> tuple[Any, Any]:
    """The codes with K sorted by group, and that order."""
    if g_idx is None or 0 in g_idx.shape:
        return data, None
    _check(name, g_idx, ("int32", "int64"), (k,))
    groups = g_idx.tolist()
    places = sorted(range(k), key=groups.__getitem__)
    if any(groups[place] != index // group for index, place in enumerate(places)):
        raise ArgumentError(f"{name} does not give {group} of K to each group in turn")
    if places == [*range(k)]:
        return data, None
    order = g_idx.argsort(stable=True)
    return _pairs(take(_nibbles(data), order, -1)), order


def int8(cls: type[_Made], weight: Any, scales: Any) -> _Made:
    """`weight` [N, K], with `scales` [N] or [N, 1]."""
    _check("weight", weight, ("int8",))
    _check("scales", scales, _FLOATS, rank=1)
    scales = scales[..., None] if len(scales.shape) < len(weight.shape) else scales
    _check("scales", scales, _FLOATS, (*weight.shape[:-1], 1))
    return _made(cls, "i8", (1, weight.shape[-1]), weight, scales)


def fp8_block(cls: type[_Made], weight: Any, weight_scale_inv: Any, block: Sequence[int] = (128, 128)) -> _Made:
    """DeepSeek's: `weight` [N, K] is e4m3 or its bytes, and each block is multiplied by its scale."""
    _check("weight", weight, ("float8_e4m3fn", "uint8"))
    (*leading, n, k), (height, width) = weight.shape, block
    _check("weight_scale_inv", weight_scale_inv, _FLOATS, (*leading, _count(n, height), _count(k, width)))
    return _made(cls, "e4m3", (height, width), weight, as_type(weight_scale_inv, "float32"))


def mxfp4(cls: type[_Made], blocks: Any, scales: Any) -> _Made:
    """gpt-oss's: `blocks` is [N, K/32, 16] bytes, and `scales` [N, K/32] of e8m0."""
    _check("blocks", blocks, _BYTES, rank=3)
    _check("blocks", blocks, _BYTES, (*blocks.shape[:-1], 16))
    _check("scales", scales, ("uint8", "float8_e8m0fnu"), blocks.shape[:-1])
    return _made(cls, "e2m1", (1, 32), blocks.reshape(*blocks.shape[:-2], -1), scales)


def gptq(
    cls: type[_Made],
    qweight: Any,
    qzeros: Any,
    scales: Any,
    g_idx: Any = None,
    *,
    group: int | None = None,
    v2: bool = False,
) -> _Made:
    """Four bits: `qweight` [K/8, N], `qzeros` [groups, N/8] and `scales` [groups, N]. Unless the checkpoint's format is
    gptq_v2, each zero point is stored less 1."""
    _check("qweight", qweight, _WORDS)
    _check("scales", scales, _FLOATS)
    *leading, words, n = qweight.shape
    group = _group("scales", 8 * words, scales.shape[-2], group)
    _check("scales", scales, _FLOATS, (*leading, _count(8 * words, group), n))
    _check("qzeros", qzeros, _WORDS, (*scales.shape[:-1], _count(n, 8)))
    data, order = _act_order("g_idx", g_idx, _swapped(qweight), 8 * words, group)
    zeros = _swapped(_nibbles(qzeros)[..., :n] + (0 if v2 else 1))
    return _made(cls, "u4", (1, group), data, _swapped(scales), zeros, order=order)


def awq(cls: type[_Made], qweight: Any, qzeros: Any, scales: Any, *, group: int | None = None) -> _Made:
    """Its GEMM version: `qweight` [K, N/8], `qzeros` [groups, N/8] and `scales` [groups, N]."""
    _check("qweight", qweight, _WORDS)
    _check("scales", scales, _FLOATS)
    *leading, k, words = qweight.shape
    if k % 2:
        raise ArgumentError(f"qweight has the odd K = {k}")
    group = _group("scales", k, scales.shape[-2], group)
    _check("scales", scales, _FLOATS, (*leading, _count(k, group), 8 * words))
    _check("qzeros", qzeros, _WORDS, (*scales.shape[:-1], words))

    def rows(array: Any) -> Any:
        eights = _nibbles(array).reshape(*array.shape, 8)
        return _swapped(eights[..., _AWQ_PLACES].reshape(*array.shape[:-1], -1))

    return _made(cls, "u4", (1, group), _pairs(rows(qweight)), _swapped(scales), rows(qzeros))


def compressed_tensors(
    cls: type[_Made],
    weight_packed: Any,
    weight_scale: Any,
    weight_zero_point: Any = None,
    weight_g_idx: Any = None,
    *,
    group: int | None = None,
) -> _Made:
    """pack-quantized with four bits: `weight_packed` [N, K/8], `weight_scale` [N, groups] and, if it is asymmetric,
    `weight_zero_point` [N/8, groups]."""
    _check("weight_packed", weight_packed, _WORDS)
    _check("weight_scale", weight_scale, _FLOATS)
    *leading, n, words = weight_packed.shape
    group = _group("weight_scale", 8 * words, weight_scale.shape[-1], group)
    groups, zeros = _count(8 * words, group), None
    _check("weight_scale", weight_scale, _FLOATS, (*leading, n, groups))
    if weight_zero_point is not None:
        _check("weight_zero_point", weight_zero_point, _WORDS, (*leading, _count(n, 8), groups))
        zeros = _swapped(_nibbles(_swapped(weight_zero_point))[..., :n])
    data, order = _act_order("weight_g_idx", weight_g_idx, weight_packed, 8 * words, group)
    return _made(cls, "u4", (1, group), data, weight_scale, zeros, order=order)


def _gguf_blocks(data: Any, shape: Sequence[int] | None, size: int) -> tuple[Any, Any]:
    """The bytes of each block's codes, and the scales."""
    _check("data", data, _BYTES, rank=1 if shape else 2)
    *rows, k = shape or (*data.shape[:-1], data.shape[-1] // size * _GGUF_BLOCK)
    wanted = k // _GGUF_BLOCK * size
    for length in rows:
        wanted *= length
    if k % _GGUF_BLOCK or wanted != data.nbytes:
        raise ArgumentError(f"data has shape {tuple(data.shape)}, which is not {(*rows, k)} in blocks of {size} bytes")
    blocks = as_bytes(data, "uint8").reshape(*rows, -1, size)
    return blocks[..., 2:], as_bytes(contiguous(blocks[..., :2]), "float16")[..., 0]


def q4_0(cls: type[_Made], data: Any, shape: Sequence[int] | None = None) -> _Made:
    """GGUF's: `data` is [N, 18 * K/32] bytes, or with the `shape` [N, K] just so many."""
    halves, scales = _gguf_blocks(data, shape, 18)
    nibbles = namespace_of(halves).stack((halves & 15, halves >> 4), -2)
    return _made(cls, "u4", (1, _GGUF_BLOCK), _pairs(nibbles.reshape(*scales.shape[:-1], -1)), scales)


def q8_0(cls: type[_Made], data: Any, shape: Sequence[int] | None = None) -> _Made:
    """GGUF's: `data` is [N, 34 * K/32] bytes, or with the `shape` [N, K] just so many."""
    codes, scales = _gguf_blocks(data, shape, 34)
    return _made(cls, "i8", (1, _GGUF_BLOCK), codes.reshape(*scales.shape[:-1], -1), scales)
