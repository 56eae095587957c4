"""PyTorch without compilation. Its products are cuBLAS's or hipBLASLt's on a GPU, and MKL's or oneDNN's on a CPU."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ..arenas.arena import Call, Tensors
from ..cases import SCALARS
from ..formula import Declined, Function, aligner, binary_op, broadcast_product, epilogue, epilogue_parts, matrix_modes
from ..gemm import as_gemm, matrices
from ..groups import in_pytorchs_order
from ..trial import Trial, Variant
from .torch_library import TORCH, as_torch, contiguous_formula, has_8_bit_product


def _variant(trial: Trial, name: str, bind: Callable[[Tensors], Call], *, writes_e: bool) -> Variant:
    return trial.variant(name, lambda tensors: bind(as_torch(trial.case, tensors)), writes_e=writes_e)


def _as_written(trial: Trial, name: str, product: Function | None = None) -> Variant:
    def bind(tensors: Tensors) -> Call:
        compute = contiguous_formula(trial.case, tensors["e"].device, prefer_matmul=False, product=product)
        return functools.partial(compute, *trial.inputs(tensors))

    return _variant(trial, name, bind, writes_e=False)


def matmul(trial: Trial) -> Iterator[Variant]:
    if trial.case.key("epilogue"):
        raise Declined("it has no element ops")
    if has_8_bit_product(trial.case):
        yield _as_written(trial, "mm")
        return
    gemm = as_gemm(trial.case)

    def bind(tensors: Tensors) -> Call:
        a, b, e = (tensors[name].as_strided(*matrices(gemm, name)) for name in "abe")
        return functools.partial(torch.matmul, a, b, out=e)

    yield _variant(trial, "matmul", bind, writes_e=True)


def eager(trial: Trial) -> Iterator[Variant]:
    case = trial.case
    if case.is_product:
        yield _as_written(trial, "einsum")
        if product := broadcast_product(case, TORCH, 1):
            yield _as_written(trial, "multiply-sum", product)
        yield from _addmm(trial)
    elif case.is_sum or case.has_input_ops or case.key("op") == "bilinear":
        yield _as_written(trial, "ops")
    else:
        views = {name: aligner(TORCH, case.tensors[name].modes, case.tensors["e"].modes) for name in case.input_names}

        def bind(tensors: Tensors) -> Call:
            inputs = [view(tensors[name]) for name, view in views.items()]
            if case.problem.operation == "transpose":
                return functools.partial(tensors["e"].copy_, *inputs)
            return functools.partial(binary_op(case, TORCH), *inputs, out=tensors["e"])

        yield _variant(trial, "out", bind, writes_e=True)


def _addmm(trial: Trial) -> Iterator[Variant]:
    """What torch.nn.Linear does: the first addition, and a ReLU after it, go into the product's own kernel."""
    case = trial.case
    (steps, activation), letters = epilogue_parts(case), matrix_modes(case)
    if not letters or steps[:1] not in (["add"], ["bilinear"]) or case.has_input_ops or has_8_bit_product(case):
        return
    wanted = {"d0": letters[::2], "a": letters[:2], "b": letters[1:]}
    views = {name: aligner(TORCH, case.tensors[name].modes, modes) for name, modes in wanted.items()}
    finish, scalars = epilogue(case, TORCH, done=1), SCALARS if steps[0] == "bilinear" else {}

    def bind(tensors: Tensors) -> Call:
        operands, ds = [view(tensors[name]) for name, view in views.items()], trial.inputs(tensors)[2:]
        if (steps, activation) == (["add"], "relu"):
            return functools.partial(torch._addmm_activation, *operands)
        return lambda: finish(torch.addmm(*operands, **scalars), *ds)

    yield _variant(trial, "addmm", bind, writes_e=False)


def grouped(trial: Trial) -> Iterator[Variant]:
    views = in_pytorchs_order(trial.case, TORCH)

    def bind(tensors: Tensors) -> Call:
        return functools.partial(torch._grouped_mm, *views(tensors["a"], tensors["b"]), tensors["offsets"])

    yield _variant(trial, "grouped_mm", bind, writes_e=False)


def onednn(trial: Trial) -> Iterator[Variant]:
    """oneDNN's product of two matrices, which PyTorch itself does not use for f32."""
    case = trial.case
    if case.key("epilogue") or case.has_input_ops or not (letters := matrix_modes(case)):
        raise Declined("it is not a plain product of two matrices")
    if case.tensors["a"].dtype not in ("f32", "bf16", "f16"):
        raise Declined("PyTorch does not offer it for this type")
    left = aligner(TORCH, case.tensors["a"].modes, letters[:2])
    right = aligner(TORCH, case.tensors["b"].modes, letters[:0:-1])
    linear: Any = torch.ops.mkldnn._linear_pointwise.default

    def bind(tensors: Tensors) -> Call:
        return functools.partial(linear, left(tensors["a"]), right(tensors["b"]), None, "none", [], "")

    yield _variant(trial, "linear", bind, writes_e=False)
