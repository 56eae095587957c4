"""Checks the caller's arrays against a problem, and binds them to the arguments of a run."""

from collections.abc import Mapping, Sequence
from ctypes import c_int64, pointer
from typing import Any, NamedTuple

from . import _structs as c
from ._arguments import Seen, common_device, see, set_scalars
from ._describe import input_names
from ._errors import ArgumentError
from ._kinds.kind import Kind, Layout, packed_strides
from ._problem import Problem, Tensor, as_sequence, at_length, range_mode


class Bound(NamedTuple):
    args: c.RunArgs
    result: Any
    kind: Kind
    device: str
    owners: object


def bind(problem: Problem, a: Any, b: Any, out: Any, d: Sequence[Any], scalars: Mapping[str, complex]) -> Bound:
    """Without `out`, makes the result. An input that is E itself may be left out."""
    ds = as_sequence(d)
    arrays = dict(zip((*input_names(2, 2 + len(ds)), "e"), (a, b, *ds, out), strict=True))
    seen = {name: see(array, output=name == "e") for name, array in arrays.items() if array is not None}
    _check_names(problem, seen)
    args = c.RunArgs(c.RUN_ARGS_SIZE)
    if mode := range_mode(problem):
        length = _length(problem, mode, seen)
        problem, args.length = at_length(problem, length), pointer(c_int64(length))
    device = common_device([one.kind for one in seen.values()], [one.layout for one in seen.values()])
    kind = next(iter(seen.values())).kind
    if out is None:
        out = kind.allocator(_result_layout(problem.tensors["e"], device))(a)
        seen["e"] = see(out)
    for name, one in seen.items():
        _check_layout(name, one.layout, problem.tensors[name])
        setattr(args, name, one.address)
    set_scalars(args, scalars)
    return Bound(args, out, kind, device, seen)


def _check_names(problem: Problem, seen: Mapping[str, Seen]) -> None:
    for name in seen.keys() - problem.tensors.keys():
        raise ArgumentError(f"the problem has no tensor {name}")
    for name, tensor in problem.tensors.items():
        if tensor.is_output and "e" not in seen:
            raise ArgumentError(f"{name} is the output itself, so out must be given")
        if name != "e" and not tensor.is_output and name not in seen:
            raise ArgumentError(f"the problem needs a tensor {name}")


def _length(problem: Problem, mode: str, seen: Mapping[str, Seen]) -> int:
    for name, one in seen.items():
        modes = problem.tensors[name].modes
        if mode in modes and len(modes) == len(one.layout.shape):
            return one.layout.shape[modes.index(mode)]
    raise ArgumentError(f"no array gives the length of mode {mode!r}")


def _result_layout(tensor: Tensor, device: str) -> Layout:
    packed = Layout(tensor.dtype, tensor.shape, packed_strides(tensor.shape), device)
    if _walk(packed) != _walk(tensor):
        raise ArgumentError(f"the output has strides {tensor.strides}, which are not packed, so out must be given")
    return packed


def _walk(tensor: Layout | Tensor) -> list[tuple[int, int]] | None:
    """The lengths and strides that decide which addresses it has. None if it has no elements."""
    if 0 in tensor.shape:
        return None
    return [(length, stride) for length, stride in zip(tensor.shape, tensor.strides, strict=True) if length > 1]


def _check_layout(name: str, given: Layout, wanted: Tensor) -> None:
    if given.dtype != wanted.dtype:
        raise ArgumentError(f"{name} is {given.dtype}, but the problem's is {wanted.dtype}")
    if _walk(given) != _walk(wanted):
        raise ArgumentError(
            f"{name} has shape {given.shape} and strides {given.strides}, "
            f"but the problem's has shape {wanted.shape} and strides {wanted.strides}"
        )
    if given.conjugate:
        raise ArgumentError(f"{name} is a conjugated view; pass the tensor itself, and conjugate it in the problem")
