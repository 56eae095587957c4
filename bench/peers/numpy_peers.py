"""NumPy, the BLAS library that it brings (OpenBLAS in its wheels), and TBLIS."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..arenas.arena import Tensors
from ..arenas.cpu import NUMPY
from ..cases import Case
from ..formula import Declined, aligner, binary_op, formula
from ..gemm import as_gemm, matrices
from ..trial import Trial, Variant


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


def plain(trial: Trial) -> Iterator[Variant]:
    case = trial.case
    if case.problem.operation == "contraction":
        _require_blas(case, fused=True)
        compute = formula(case, NUMPY, functools.partial(np.einsum, case.spec, optimize=True))
        yield trial.variant(
            "einsum", lambda t: lambda: np.asarray(compute(*trial.inputs(t)), t["e"].dtype, order="C"), writes_e=False
        )
    elif case.problem.operation == "elementwise" and not case.has_input_ops and case.key("op") != "bilinear":
        op = binary_op(case, NUMPY)
        left, right = (aligner(NUMPY, case.tensors[name].modes, case.tensors["e"].modes) for name in "ab")
        yield trial.variant("ufunc", lambda t: functools.partial(op, left(t["a"]), right(t["b"]), t["e"]))
    else:
        compute = formula(case, NUMPY)
        yield trial.variant("copyto", lambda t: lambda: np.copyto(t["e"], compute(*trial.inputs(t)), "unsafe"))


def tblis(trial: Trial) -> Iterator[Variant]:
    import pytblis

    _require_blas(trial.case)
    pytblis.set_num_threads(trial.arena.setting.threads)
    modes = [trial.case.tensors[name].modes for name in "abe"]
    yield trial.variant("mult", lambda t: functools.partial(pytblis.mult, t["a"], t["b"], t["e"], *modes))
