"""Checks the caller's arrays against a problem that was stated beforehand."""

from collections.abc import Mapping
from ctypes import c_int64
from typing import Any, NamedTuple

from ._call import Prepared, read_key
from ._errors import ArgumentError
from ._kinds.kind import Layout, packed_strides, walk
from ._problem import Problem, Tensor, at_lengths
from ._structs import TENSOR_NAMES


class Target(NamedTuple):
    """A plan, or the reference."""

    problem: Problem
    function: Any
    handle: object
    workspace_size: int
    device: str


def prepare(target: Target, _request: None, _alignment: int, *key: Any) -> Prepared:
    """An input that is E itself may be left out."""
    arrays, problem, length = read_key(key), target.problem, None
    if arrays.device != target.device:
        raise ArgumentError(f"the arrays are on {arrays.device}, but this runs on {target.device}")
    named = (*zip(TENSOR_NAMES, arrays.inputs, strict=False), ("e", arrays.out), ("offsets", arrays.offsets))
    given = {name: layout for name, layout in named if layout}
    _check_names(problem, given)
    if lengths := {mode: _length(problem, mode, given) for mode in problem.ranges}:
        length = (c_int64 * len(lengths))(*lengths.values())
        problem = at_lengths(problem, lengths)
    for name, layout in given.items():
        _check_layout(name, layout, problem.tensors[name])
    new_result = None if arrays.out else arrays.kind.allocator(_result_layout(problem.tensors["e"], arrays.device))
    run = target.function, target.handle, target.workspace_size, target.device
    return Prepared(*run, arrays.kind, new_result, arrays.check_mode, False, length)


def _check_names(problem: Problem, given: Mapping[str, Layout]) -> None:
    if extra := given.keys() - problem.tensors.keys():
        raise ArgumentError(f"the problem has no tensor {min(extra)}")
    for name, tensor in problem.tensors.items():
        if tensor.is_output and "e" not in given:
            raise ArgumentError(f"{name} is the output itself, so out must be given")
        if name != "e" and not tensor.is_output and name not in given:
            raise ArgumentError(f"the problem needs a tensor {name}")


def _length(problem: Problem, mode: str, given: Mapping[str, Layout]) -> int:
    for name, layout in given.items():
        modes = problem.tensors[name].modes
        if mode in modes and len(modes) == len(layout.shape):
            return layout.shape[modes.index(mode)]
    raise ArgumentError(f"no array gives the length of mode {mode!r}")


def _result_layout(tensor: Tensor, device: str) -> Layout:
    packed = Layout(tensor.dtype, tensor.shape, packed_strides(tensor.shape), device)
    if walk(packed.shape, packed.strides) != walk(tensor.shape, tensor.strides):
        raise ArgumentError(f"the output has strides {tensor.strides}, which are not packed, so out must be given")
    return packed


def _check_layout(name: str, given: Layout, wanted: Tensor) -> None:
    if given.dtype != wanted.dtype:
        raise ArgumentError(f"{name} is {given.dtype}, but the problem's is {wanted.dtype}")
    if walk(given.shape, given.strides) != walk(wanted.shape, wanted.strides):
        raise ArgumentError(
            f"{name} has shape {given.shape} and strides {given.strides}, "
            f"but the problem's has shape {wanted.shape} and strides {wanted.strides}"
        )
    if given.conjugate:
        raise ArgumentError(f"{name} is a conjugated view; pass the tensor itself, and conjugate it in the problem")
