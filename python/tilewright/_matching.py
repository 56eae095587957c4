"""Checks the caller's arrays against a problem that was stated beforehand."""

from collections.abc import Mapping, Sequence
from ctypes import c_int64
from typing import Any, NamedTuple

from ._arrays import as_bytes, type_name
from ._call import Array, Prepared, call, read_key, with_sides
from ._coded import Coded, as_codes
from ._dtypes import DTYPES
from ._errors import ArgumentError
from ._kinds.kind import Layout, packed_strides, walk
from ._problem import Problem, Tensor, at_lengths
from ._structs import SIDE_NAMES, TENSOR_NAMES


class Target(NamedTuple):
    """A plan, or the reference."""

    problem: Problem
    function: Any
    handle: object
    workspace_size: int
    device: str


def run(
    problem: Problem, prepared: Any, inputs: Sequence[Array], offs: Any, out: Any, keywords: dict[str, Any]
) -> Array:
    """`keywords` are scalars, and the arrays that SIDE_NAMES has."""
    if offs is None and not keywords and not problem._has_scales:
        return call(prepared, None, inputs, out, None)
    arrays, sides = (
        list(inputs),
        {"offsets": offs} | {name: keywords.pop(name) for name in keywords.keys() & SIDE_NAMES},
    )
    for place, name in enumerate("ab"):
        if isinstance(operand := arrays[place], Coded):
            _check_coding(problem, name, operand)
            arrays[place], sides[f"{name}_scales"], sides[f"{name}_zeros"], _ = operand._arrays()
    if not problem._has_scales:
        return call(prepared, None, with_sides(arrays, **sides), out, keywords)
    result = call(prepared, None, [*map(_signed, with_sides(arrays, **sides))], _signed(out), keywords)
    return result if out is None else out  # type: ignore[no-any-return]


def _signed(array: Any) -> Any:
    return as_bytes(array, "int8") if array is not None and type_name(array) == "uint8" else array


def _check_coding(problem: Problem, name: str, operand: Coded) -> None:
    """What its bytes' layouts do not show."""
    codes, scales = problem.tensors.get(name), problem.tensors.get(f"{name}_scales")
    if not (codes and scales) or operand._order is not None:
        raise ArgumentError(f"{name} is a Quantized, but the problem has no {name}_scales, or {name} is in act-order")
    wanted, given = (
        (dtype, [min(block, length) for block, length in zip(blocks[::-1], codes.shape[:-3:-1], strict=False)][::-1])
        for dtype, blocks in ((codes.dtype, scales.blocks), (operand._coding.codes, operand._coding.blocks))
    )
    if given != wanted:
        raise ArgumentError(
            "{} is {} in blocks of {}, but the problem's is {} in blocks of {}".format(name, *given, *wanted)
        )


def prepare(target: Target, _request: None, _alignment: int, *key: Any) -> Prepared:
    """An input that is E itself may be left out."""
    arrays, problem, length = read_key(key), target.problem, None
    if arrays.device != target.device:
        raise ArgumentError(f"the arrays are on {arrays.device}, but this runs on {target.device}")
    named = (*zip(TENSOR_NAMES, arrays.inputs, strict=False), ("e", arrays.out), *arrays.sides.items())
    given = {name: layout for name, layout in named if layout}
    _check_names(problem, given)
    if lengths := {mode: _length(problem, mode, given) for mode in problem.ranges}:
        length = (c_int64 * len(lengths))(*lengths.values())
        problem = at_lengths(problem, lengths)
    for name, layout in given.items():
        _check_layout(name, as_codes(layout, problem.tensors[name].dtype), problem.tensors[name])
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
    if tensor.dtype not in DTYPES:
        raise ArgumentError(f"the output is {tensor.dtype}, so its bytes must be given as out")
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
