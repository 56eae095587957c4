"""cuTENSOR 2, from its wheel, with its algorithms searched and its plan cache off."""

import ctypes
import functools
import importlib.util
import weakref
from collections.abc import Iterator
from ctypes import byref, c_double, c_float, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from ..arenas.arena import Call, Tensors
from ..formula import Declined
from ..trial import Trial, Variant
from . import cublaslt_api as lt

_DEFAULT, _TTGT, _TGETT, _GETT, _PATIENT = -1, -2, -3, -4, -6
_ALGORITHMS = {"default": (_DEFAULT, 0), "patient": (_PATIENT, 0), "ttgt": (_TTGT, 0), "tgett": (_TGETT, 0)} | {
    f"gett-{rank}": (_GETT, rank) for rank in range(4)
}
_IDENTITY, _CONJUGATE, _REDUCTIONS = 1, 9, {"sum": 3, "max": 6, "min": 7}
_CACHE_MODE, _KERNEL_RANK, _REQUIRED_WORKSPACE = 1, 4, 0
_ALIGNMENT, _MOST_WORKSPACE_BYTES = 256, 16 << 30


@functools.cache
def _library() -> Any:
    lt.library()  # which it links
    spec: Any = importlib.util.find_spec("cutensor")
    return ctypes.CDLL(str(Path(spec.submodule_search_locations[0], "lib", "libcutensor.so.2")))


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_library(), f"cutensor{name}")(*arguments):
        raise Declined(f"cutensor{name} gave status {status}")


@functools.cache
def _handle() -> c_void_p:
    _call("Create", byref(handle := c_void_p()))
    return handle


def _create(name: str, kind: str, *arguments: Any) -> c_void_p:
    _call(f"Create{name}", _handle(), byref(made := c_void_p()), *arguments)
    weakref.finalize(made, _call, f"Destroy{kind}", c_void_p(made.value))
    return made


def _is_double(trial: Trial) -> bool:
    return trial.case.tensors["e"].dtype in ("f64", "c128")


def _operand(trial: Trial, name: str) -> tuple[c_void_p, Any, int]:
    """Its descriptor, modes and op."""
    tensor = trial.case.tensors[name]
    if tensor.dtype not in lt.DATA_TYPES:
        raise Declined("it has no such type")
    count = len(tensor.modes)
    lengths, strides = (c_int64 * count)(*tensor.shape[::-1]), (c_int64 * count)(*tensor.strides[::-1])
    layout = count, lengths, strides, lt.DATA_TYPES[tensor.dtype], _ALIGNMENT
    modes = (c_int32 * count)(*map(ord, tensor.modes[::-1]))
    op = _CONJUGATE if tensor.conjugate else _IDENTITY
    return _create("TensorDescriptor", "TensorDescriptor", *layout), modes, op


def _bind(trial: Trial, plan: c_void_p, workspace: Any, tensors: Tensors) -> Call:
    scalar: Any = (c_double if _is_double(trial) else c_float) * 2
    e = c_void_p(trial.arena.address(tensors["e"]))
    inputs = [c_void_p(trial.arena.address(array)) for array in trial.inputs(tensors)]
    how = c_void_p(trial.arena.address(workspace)), c_uint64(len(workspace)), c_void_p(trial.arena.stream())
    name = "Contract" if "b" in tensors else "Reduce"
    return functools.partial(_call, name, _handle(), plan, scalar(1), *inputs, scalar(0), e, e, *how)


def _variant(trial: Trial, name: str, operation: c_void_p, *, jit: bool) -> Variant:
    def make_lap() -> Any:
        algorithm, rank = _ALGORITHMS[name]
        preference = _create("PlanPreference", "PlanPreference", algorithm, int(jit))
        for attribute, value in ((_CACHE_MODE, 0), (_KERNEL_RANK, rank)):
            _call("PlanPreferenceSetAttribute", _handle(), preference, attribute, byref(c_int32(value)), c_size_t(4))
        plan = _create("Plan", "Plan", operation, preference, c_uint64(_MOST_WORKSPACE_BYTES))
        _call("PlanGetAttribute", _handle(), plan, _REQUIRED_WORKSPACE, byref(size := c_uint64()), c_size_t(8))
        lap = trial.variant(name, functools.partial(_bind, trial, plan, workspace := trial.arena.buffer(size.value)))
        made: Any = lap.make_lap()
        made.workspace = workspace  # which lives as long as the lap
        return made

    return Variant(name, make_lap)


def _variants(trial: Trial, *, jit: bool) -> Iterator[Variant]:
    case = trial.case
    if case.key("epilogue") or case.key("a.op") or case.key("b.op"):
        raise Declined("it has no element ops")
    inputs, e = [part for name in case.input_names for part in _operand(trial, name)], _operand(trial, "e")
    compute = c_void_p.in_dll(_library(), f"CUTENSOR_COMPUTE_DESC_{64 if _is_double(trial) else 32}F")
    if "b" in case.tensors:
        operation = _create("Contraction", "OperationDescriptor", *inputs, *e, *e[:2], compute)
    else:
        op = _REDUCTIONS[case.key("op") or "sum"]
        operation = _create("Reduction", "OperationDescriptor", *inputs, *e, *e[:2], op, compute)
    operation.operands = inputs, e  # type: ignore[attr-defined]
    for name in _ALGORITHMS if "b" in case.tensors and not jit else ["default"]:
        yield _variant(trial, name, operation, jit=jit)


built, just_in_time = functools.partial(_variants, jit=False), functools.partial(_variants, jit=True)
