"""From a call with scales, a gate or ids to the C description of its problem."""

import functools
from collections.abc import Mapping, Sequence
from ctypes import c_int64, pointer
from typing import Any, NamedTuple

from . import _structs as c
from ._call import Arrays
from ._coded import Coded, Coding, as_codes, stored_shape, stored_term
from ._describe import Described, describe_tensor
from ._errors import ArgumentError
from ._kinds import Kind, kind_of
from ._kinds.kind import Layout, packed_strides
from ._library import dtype_code, dtype_name, encode, op_code
from ._result_type import check_unambiguous
from ._spec import resolve

INPUT_NAMES = (*c.TENSOR_NAMES[:-1], *c.SIDE_NAMES)


class Linear(NamedTuple):
    """All of such a call but its arrays and scalars. With no B it is a transpose."""

    operation: str  # "linear"
    terms: tuple[str, ...]  # of A, B and E as they are stored, then those of the Ds and of the ids
    codings: tuple[Coding | None, ...]  # of A, B and E
    dtype: str | None
    epilogue: str | None = None
    gate: str | None = None
    compute: str | None = None
    flags: int = 0


def type_name(kind: Kind, keyword: str, dtype: object) -> str | None:
    check_unambiguous(kind, keyword, dtype)
    return None if dtype is None else dtype_name(dtype_code(dtype))


@functools.lru_cache(maxsize=1024)
def _terms(spec: str, ranks: tuple[int, int], axes: tuple[Any, Any], has_ids: bool) -> tuple[str, ...]:
    if has_ids:  # then the spec is moe's own, and its output may have a mode that only the ids have
        *inputs, output = spec.replace("->", ",").split(",")
        return *map(stored_term, inputs, axes), output
    labels = resolve(spec, [(1,) * rank for rank in ranks], sums=True)
    return *map(stored_term, labels.inputs, axes), labels.output


def product_request(
    spec: str,
    a: Any,
    b: Any,
    ds: Sequence[Any],
    *,
    epilogue: str | None = None,
    gate: str | None = None,
    interleaved: bool | None = None,
    dtype: object = None,
    compute: object = None,
    batch_invariant: bool = False,
    keeps_tail: bool = False,
    d_modes: str | None = None,
    offsets: Any = None,
    ids: Any = None,
    weights: Any = None,
) -> tuple[Linear, list[Any]]:
    """Also gives the inputs, in the order of INPUT_NAMES."""
    if b is None or any(d is None for d in ds):
        raise TypeError("expected an array, not None: a gate or a quantised operand needs a product of two")
    (a, a_scales, a_zeros, a_axes, a_coding), (b, b_scales, b_zeros, b_axes, b_coding) = _parts(a), _parts(b)
    kind = kind_of(type(a))
    a_term, b_term, output = _terms(spec, (len(a.shape), len(b.shape)), (a_axes, b_axes), ids is not None)
    flags = c.PROBLEM_BATCH_INVARIANT * bool(batch_invariant) | c.PROBLEM_KEEP_TAIL * keeps_tail
    flags |= c.PROBLEM_INTERLEAVED * bool(gate == "gpt_oss" if interleaved is None else interleaved)
    terms = a_term, b_term, output, d_modes or output, "ts"
    dtype, compute = type_name(kind, "dtype", dtype), type_name(kind, "compute", compute)
    request = Linear("linear", terms, (a_coding, b_coding, None), dtype, epilogue, gate, compute, flags)
    absent = (None,) * (c.MAX_D - len(ds))
    return request, [a, b, *ds, *absent, offsets, a_scales, a_zeros, b_scales, b_zeros, None, None, ids, weights]


def _parts(operand: Any) -> tuple[Any, ...]:
    if isinstance(operand, Coded):
        return operand._codes, operand._scales, operand._zeros, operand._axes, operand._coding
    kind_of(type(operand))  # refuses what is no array
    return operand, None, None, None, None


def result_shape(request: Linear, shapes: Mapping[str, Sequence[Any]]) -> tuple[Any, ...]:
    """From those of the arrays, which the library checks. The lengths may be symbolic."""
    a_term, b_term, output, _, ids_term = request.terms
    lengths = dict(zip(ids_term, shapes.get("ids", ()), strict=False))
    for name, term, coding in zip("ab", request.terms, request.codings, strict=False):
        if name in shapes:
            lengths |= zip(term, stored_shape(shapes[name], coding.codes if coding else ""), strict=True)
    if request.gate and (own := [letter for letter in b_term if letter in output and letter not in a_term]):
        lengths[own[-1]] //= 2
    return tuple(lengths[letter] for letter in output)


def result_type(request: Linear, kind: Kind, a: str, b: str | None) -> str:
    """Of a new result. Quantised weights leave it to the activations."""
    a_coding, b_coding, _ = request.codings
    if request.dtype or (a_coding and (b_coding or not b)):
        return request.dtype or (a_coding.dtype if a_coding else a)
    return a if b_coding or not b else b if a_coding else kind.promote(a, b)


def describe_linear(request: Linear, arrays: Arrays) -> Described:
    given = {name: layout for name, layout in zip(INPUT_NAMES[:6], arrays.inputs, strict=False) if layout}
    given |= arrays.sides
    shape = result_shape(request, {name: layout.shape for name, layout in given.items()})
    dtype = result_type(request, arrays.kind, given["a"].dtype, given["b"].dtype if "b" in given else None)
    result = given["e"] = arrays.out or Layout(dtype, shape, packed_strides(shape), arrays.device)
    if arrays.out and not request.codings[2]:
        _check_out(request, arrays.out, shape)
    operation = op_code("contraction" if "b" in given else "transpose")
    desc = c.ProblemDesc(operation, dtype_code(request.compute), element_op=encode(request.epilogue))
    desc.gate, desc.flags = encode(request.gate), request.flags
    for name, layout in given.items():
        setattr(desc, name, pointer(_tensor(request, name, layout)))
    return Described(desc, result, needs_whole_scalars=False)


def _check_out(request: Linear, out: Layout, shape: tuple[int, ...]) -> None:
    if out.shape != shape:
        raise ArgumentError(f"out has shape {out.shape}, but the result has shape {shape}")
    if request.dtype not in (None, out.dtype):
        raise ArgumentError(f"out is {out.dtype}, but dtype is {request.dtype}")


def _tensor(request: Linear, name: str, layout: Layout) -> c.TensorDesc:
    owner, _, part = name.partition("_")
    rank = len(layout.shape)
    if owner not in ("a", "b", "e"):
        modes = "g" if name == "offsets" else request.terms[3 if name.startswith("d") else 4]
        if rank > len(modes) or (rank < len(modes) and not name.startswith("d")):
            raise ArgumentError(f"{name} has shape {layout.shape}, but its modes are {modes!r}")
        return describe_tensor(layout, modes[len(modes) - rank :])
    term, coding = request.terms["abe".index(owner)], request.codings["abe".index(owner)]
    if not coding:
        return describe_tensor(layout, term)
    if not part:
        return describe_tensor(as_codes(layout, coding.codes), term)
    tensor = describe_tensor(as_codes(layout, "u8" if part == "zeros" else "e8m0" if coding.has_e8m0 else ""), term)
    tensor.blocks = (c_int64 * rank)(*((1,) * rank + coding.blocks)[-rank:])
    return tensor
