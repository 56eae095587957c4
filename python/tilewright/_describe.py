"""From a spec and the layouts of arrays to the C description of a problem."""

from collections.abc import Sequence
from ctypes import c_int32, c_int64, pointer
from typing import NamedTuple

from . import _ops
from . import _structs as c
from ._call import Arrays
from ._errors import ArgumentError
from ._kinds.kind import Layout, packed_strides
from ._library import decode, dtype_code, encode, lib, op_code
from ._result_type import check_unambiguous, result_type
from ._spec import Labels, resolve


class Request(NamedTuple):
    """All of a call but its arrays and scalars."""

    operation: str
    spec: str
    op: str | None
    a_op: str | None
    b_op: str | None
    conjugate: Sequence[str]
    dtype: object
    compute: object
    batch_invariant: bool = False


class Described(NamedTuple):
    desc: c.ProblemDesc
    result: Layout
    needs_whole_scalars: bool


def describe(request: Request, arrays: Arrays) -> Described:
    operation = "contraction" if arrays.offsets else decode(lib.tw_op_name(op_code(request.operation)))
    request = request._replace(operation=operation or "contraction")
    inputs = {name: layout for name, layout in zip(c.TENSOR_NAMES, arrays.inputs, strict=False) if layout}
    operands = [inputs[name] for name in "ab" if name in inputs]
    if "a" not in inputs or None in arrays.inputs[2:]:
        raise TypeError("expected an array, not None")
    if unknown := set(request.conjugate) - set(inputs):
        raise ArgumentError(f"conjugate names {sorted(unknown)}, but the inputs are {list(inputs)}")
    if request.operation == "reduce" and isinstance(request.spec, str) and "->" not in request.spec:
        raise ArgumentError(f"{request.spec!r} lacks '->' and the modes to keep, as in 'abc->b' or 'abc->'")
    shapes = [operand.shape for operand in operands]
    if arrays.offsets:
        labels = _group_labels(request.spec, shapes, arrays.offsets)
    else:
        labels = resolve(request.spec, shapes, sums=request.operation == "contraction")
    dtype, needs_whole_scalars = result_type(arrays, _effect(request), request.dtype)
    result = _result_layout(labels, dtype, arrays.device, arrays.out)
    is_plain_i8 = not (request.a_op or request.b_op) and all(operand.dtype == "i8" for operand in operands)
    if not is_plain_i8:  # whose products are the same under either reading
        check_unambiguous(arrays, "compute", request.compute)

    compute = dtype_code(request.compute)
    desc = c.ProblemDesc(op_code(request.operation), compute, element_op=encode(request.op))
    desc.e = pointer(describe_tensor(result, labels.output))
    terms, ops = dict(zip("ab", labels.inputs, strict=False)), {"a": request.a_op, "b": request.b_op}
    for name, layout in inputs.items():
        if name in terms:
            tensor = _operand(layout, terms[name], labels.lengths)
        else:
            tensor = describe_tensor(layout, _grouped_d_term(name, layout.shape, labels) if arrays.offsets else None)
        tensor.op = encode(ops.get(name))
        tensor.flags = c.TENSOR_CONJUGATE if layout.conjugate != (name in request.conjugate) else 0
        setattr(desc, name, pointer(tensor))
    desc.flags = c.PROBLEM_BATCH_INVARIANT if request.batch_invariant else 0
    if arrays.offsets:
        desc.offsets = pointer(describe_tensor(arrays.offsets, "g"))
        desc.flags |= c.PROBLEM_KEEP_TAIL if arrays.out else 0
    return Described(desc, result, needs_whole_scalars)


def _group_labels(spec: str, shapes: Sequence[tuple[int, ...]], offsets: Layout) -> Labels:
    """For a spec in which g counts the groups. Nothing is broadcast."""
    if offsets.dtype != "i32" or len(offsets.shape) != 1:
        raise ArgumentError(f"offs must be int32 with one dimension, not {offsets.dtype} of shape {offsets.shape}")
    *terms, output = spec.replace("->", ",").split(",")
    given = {"g": (offsets.shape[0], "offs")}
    for name, term, shape in zip("ab", terms, shapes, strict=True):
        for letter, length in zip(term, shape, strict=True):
            known, source = given.setdefault(letter, (length, name))
            if length != known:
                raise ArgumentError(f"{letter.upper()} is {known} in {source}, but {length} in {name} {shape}")
    return Labels(terms, output, {letter: length for letter, (length, _) in given.items()})


def _grouped_d_term(name: str, shape: tuple[int, ...], labels: Labels) -> str:
    term = "g" + labels.output.replace("g", "")
    whole = tuple(labels.lengths[letter] for letter in term)
    if len(shape) > len(term) or any(own not in (1, full) for own, full in zip(shape[::-1], whole[::-1], strict=False)):
        raise ArgumentError(
            f"{name} has shape {shape}, which does not broadcast against [G, M, N] = {whole}; "
            "a bias for each group is [G, 1, N]"
        )
    return term[len(term) - len(shape) :]


def _effect(request: Request) -> int:
    if request.operation == "contraction":
        last = _ops.epilogue_effect(request.op)
    else:
        last = _ops.effect(request.op or (None if request.operation == "transpose" else "add"))
    return max(_ops.effect(request.a_op), _ops.effect(request.b_op), last)


def _result_layout(labels: Labels, dtype: str, device: str, out: Layout | None) -> Layout:
    shape = tuple(labels.lengths[letter] for letter in labels.output)
    if out is None:
        return Layout(dtype, shape, packed_strides(shape), device)
    if out.shape != shape:
        raise ArgumentError(f"out has shape {out.shape}, but the result has shape {shape}")
    if out.conjugate:
        raise ArgumentError("out is a conjugated view")
    return out


def _operand(layout: Layout, term: str, lengths: dict[str, int]) -> c.TensorDesc:
    """Leaves out the modes along which the operand is broadcast."""
    kept = [axis for axis, letter in enumerate(term) if layout.shape[axis] == lengths[letter]]
    shape, strides = (tuple(numbers[axis] for axis in kept) for numbers in (layout.shape, layout.strides))
    return describe_tensor(layout._replace(shape=shape, strides=strides), "".join(term[axis] for axis in kept))


def describe_tensor(layout: Layout, term: str | None) -> c.TensorDesc:
    rank = len(layout.shape)
    modes = None if term is None else (c_int32 * rank)(*map(ord, term))
    lengths, strides = (c_int64 * rank)(*layout.shape), (c_int64 * rank)(*layout.strides)
    return c.TensorDesc(dtype_code(layout.dtype), rank, modes, lengths, strides)
