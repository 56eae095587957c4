"""NumPy, the BLAS library that it brings (OpenBLAS in its wheels), and TBLIS."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..arenas.arena import Tensors
from ..arenas.cpu import NUMPY
from ..cases import Case
from ..formula import Declined, Function, aligner, binary_op, broadcast_product, formula
from ..gemm import as_gemm, matrices
from ..trial import Trial, Variant

_LOOP_FLOPS_PER_BYTE = 1  # above which einsum's own loops are far behind BLAS


def _require_blas(case: Case, *, fused: bool = False) -> None:
    dtypes = {tensor.dtype for tensor in case.tensors.values()}
    if len(dtypes) > 1 or not dtypes <= {"f32", "f64", "c64", "c128"}:
        raise Declined("BLAS has no such types")
    if not fused and (case.key("epilogue") or case.has_input_ops):
        raise Declined("it has no element ops")


def matmul(trial: Trial) -> Iterator[Variant]:
    _require_blas(trial.case)
    gemm = as_gemm(trial.case)

    def view(tensors: Tensors, name: str) -> Any:
        shape, strides = matrices(gemm, name)
        return np.lib.stride_tricks.as_strided(tensors[name], shape, [s * tensors[name].itemsize for s in strides])

    yield trial.variant("matmul", lambda t: functools.partial(np.matmul, *(view(t, name) for name in "abe")))


def _as_written(trial: Trial, name: str, compute: Function) -> Variant:
    return trial.variant(
        name, lambda t: lambda: np.asarray(compute(*trial.inputs(t)), t["e"].dtype, order="C"), writes_e=False
    )


def _sums(trial: Trial) -> Iterator[Variant]:
    """Each spelling that can be NumPy's fastest."""
    case = trial.case
    _require_blas(case, fused=True)
    is_plain = not (case.key("epilogue") or case.has_input_ops or case.key("op") in ("max", "min"))
    if "b" not in case.tensors:
        yield _as_written(trial, "sum", formula(case, NUMPY))
    else:
        yield _as_written(trial, "einsum", formula(case, NUMPY, functools.partial(np.einsum, case.spec, optimize=True)))
        if product := broadcast_product(case, NUMPY, 1):
            yield _as_written(trial, "multiply-sum", formula(case, NUMPY, product))
    if is_plain and case.problem.flops < _LOOP_FLOPS_PER_BYTE * case.problem.bytes:
        yield trial.variant("loops", lambda t: functools.partial(np.einsum, case.spec, *trial.inputs(t), out=t["e"]))
    if is_plain and "b" in case.tensors:
        if set(case.lengths) == set(case.tensors["e"].modes):
            views = _ufunc_views(case)
            yield trial.variant("ufunc", lambda t: functools.partial(np.multiply, *views(t), t["e"]))
        with contextlib.suppress(Declined):
            yield from matmul(trial)  # which is BLAS's dot for two vectors


def _ufunc_views(case: Case) -> Callable[[Tensors], tuple[Any, Any]]:
    left, right = (aligner(NUMPY, case.tensors[name].modes, case.tensors["e"].modes) for name in "ab")
    return lambda tensors: (left(tensors["a"]), right(tensors["b"]))


def plain(trial: Trial) -> Iterator[Variant]:
    case = trial.case
    if case.is_sum:
        yield from _sums(trial)
    elif case.problem.operation == "elementwise" and not case.has_input_ops and case.key("op") != "bilinear":
        op, views = binary_op(case, NUMPY), _ufunc_views(case)
        yield trial.variant("ufunc", lambda t: functools.partial(op, *views(t), t["e"]))
    else:
        compute = formula(case, NUMPY)
        yield trial.variant("copyto", lambda t: lambda: np.copyto(t["e"], compute(*trial.inputs(t)), "unsafe"))


def tblis(trial: Trial) -> Iterator[Variant]:
    import pytblis

    _require_blas(trial.case)
    pytblis.set_num_threads(trial.arena.setting.threads)
    if trial.case.key("op") in ("max", "min"):
        raise Declined("it only sums")
    name, names = ("mult", "abe") if "b" in trial.case.tensors else ("add", "ae")
    modes = [trial.case.tensors[name].modes for name in names]
    run = functools.partial(getattr(pytblis, name), beta=0)
    yield trial.variant(name, lambda t: functools.partial(run, *(t[name] for name in names), *modes))
