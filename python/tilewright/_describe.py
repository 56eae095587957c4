"""From a spec and the layouts of arrays to the C description of a problem."""

from collections.abc import Sequence
from ctypes import c_int32, c_int64, pointer
from typing import NamedTuple

from . import _structs as c
from ._call import Arrays
from ._dtypes import DTYPES, promote
from ._errors import ArgumentError
from ._kinds.kind import Layout, packed_strides
from ._library import dtype_code, dtype_name, encode, op_code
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


def describe(request: Request, arrays: Arrays) -> tuple[c.ProblemDesc, Layout]:
    """The description, and the layout of the result."""
    inputs = {name: layout for name, layout in zip(c.TENSOR_NAMES, arrays.inputs, strict=False) if layout}
    operands = [inputs[name] for name in "ab" if name in inputs]
    if "a" not in inputs or None in arrays.inputs[2:]:
        raise TypeError("expected an array, not None")
    if unknown := set(request.conjugate) - set(inputs):
        raise ArgumentError(f"conjugate names {sorted(unknown)}, but the inputs are {list(inputs)}")
    labels = resolve(request.spec, [operand.shape for operand in operands], sums=request.operation == "contraction")
    promoted = promote(operands[0].dtype, operands[-1].dtype)
    is_ratio_of_integers = request.op == "divide" and promoted in ("i8", "i32")
    result = _result_layout(request, labels, "f64" if is_ratio_of_integers else promoted, arrays.device, arrays.out)

    compute = dtype_code(_compute(request, result))
    desc = c.ProblemDesc(op_code(request.operation), compute, element_op=encode(request.op))
    desc.e = pointer(_tensor(result, labels.output))
    terms, ops = dict(zip("ab", labels.inputs, strict=False)), {"a": request.a_op, "b": request.b_op}
    for name, layout in inputs.items():
        tensor = _operand(layout, terms[name], labels.lengths) if name in terms else _tensor(layout, None)
        tensor.op = encode(ops.get(name))
        tensor.flags = c.TENSOR_CONJUGATE if layout.conjugate != (name in request.conjugate) else 0
        setattr(desc, name, pointer(tensor))
    return desc, result


def _compute(request: Request, result: Layout) -> object:
    """As in NumPy, a result in double precision is computed in double precision."""
    is_double = request.operation != "transpose" and result.dtype in ("f64", "c128")
    return request.compute or (result.dtype if is_double else None)


def _result_layout(request: Request, labels: Labels, promoted: str, device: str, out: Layout | None) -> Layout:
    shape = tuple(labels.lengths[letter] for letter in labels.output)
    dtype = None if request.dtype is None else dtype_name(dtype_code(request.dtype))
    if dtype is not None and dtype not in DTYPES:
        raise ArgumentError(f"{dtype} is not a type that arrays have; pass it as compute")
    if out is None:
        return Layout(dtype or promoted, shape, packed_strides(shape), device)
    if out.shape != shape:
        raise ArgumentError(f"out has shape {out.shape}, but the result has shape {shape}")
    if dtype not in (None, out.dtype):
        raise ArgumentError(f"out is {out.dtype}, but dtype is {dtype}")
    if out.conjugate:
        raise ArgumentError("out is a conjugated view")
    return out


def _operand(layout: Layout, term: str, lengths: dict[str, int]) -> c.TensorDesc:
    """Leaves out the modes along which the operand is broadcast, and makes each diagonal one mode."""
    strides: dict[str, int] = {}
    for letter, length, stride in zip(term, layout.shape, layout.strides, strict=True):
        if length == lengths[letter]:
            strides[letter] = strides.get(letter, 0) + stride
    shape = tuple(lengths[letter] for letter in strides)
    return _tensor(layout._replace(shape=shape, strides=tuple(strides.values())), "".join(strides))


def _tensor(layout: Layout, term: str | None) -> c.TensorDesc:
    rank = len(layout.shape)
    modes = None if term is None else (c_int32 * rank)(*map(ord, term))
    lengths, strides = (c_int64 * rank)(*layout.shape), (c_int64 * rank)(*layout.strides)
    return c.TensorDesc(dtype_code(layout.dtype), rank, modes, lengths, strides)
