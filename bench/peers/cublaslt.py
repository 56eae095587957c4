"""cuBLASLt, with every algorithm that it suggests, writing E directly."""

import contextlib
import ctypes
import functools
import math
from collections.abc import Iterator
from ctypes import byref, c_double, c_float, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from typing import Any

import torch

from ..arenas.arena import Call, Tensors
from ..cases import Case
from ..formula import Declined
from ..gemm import as_gemm
from ..trial import Trial, Variant
from . import cublaslt_api as lt
from .cublaslt_mapping import Batching, Mapping, Matrix, batchings, byte_offsets, map_matrices

_WORKSPACE_BYTES = 128 << 20
_SCALAR_TYPES: dict[str, Any] = {"f64": c_double, "c128": c_double, "i32": c_int32}


def _compute_types(case: Case) -> tuple[int, str]:
    """The compute type's code, and the type of alpha and beta."""
    compute = case.problem.compute
    if not all(tensor.dtype in lt.DATA_TYPES for tensor in case.tensors.values()):
        raise Declined("it has no such type")
    if compute in ("i8", "i32"):
        return lt.COMPUTE_I32, "i32" if case.tensors["e"].dtype == "i32" else "f32"
    if compute in ("f64", "c128"):
        return lt.COMPUTE_F64, compute
    return lt.COMPUTE_TF32 if compute == "tf32" else lt.COMPUTE_F32, "c64" if compute == "c64" else "f32"


class _Product:
    def __init__(self, trial: Trial, mapping: Mapping, batching: Batching) -> None:
        self._trial, self._case, self._mapping, self._batching = trial, trial.case, mapping, batching
        self._layouts = [self._layout(matrix, is_c=index == 2) for index, matrix in enumerate(mapping.matrices)]
        self._workspace = trial.arena.buffer(_WORKSPACE_BYTES)

    def _layout(self, matrix: Matrix, *, is_c: bool) -> lt.Descriptor:
        dtype = self._case.tensors[matrix.tensor].dtype
        unread_fp8 = is_c and not self._mapping.adds_c and dtype[0] == "e"
        layout = lt.layout("bf16" if unread_fp8 else dtype, matrix.rows, matrix.columns, matrix.leading)
        if strided := self._batching.strided:
            layout.set(lt.LAYOUT_BATCH_COUNT, c_int32(strided.length))
            layout.set(lt.LAYOUT_BATCH_STRIDE, c_int64(strided.stride(matrix.tensor)))
        if pointed := self._batching.pointed:
            layout.set(lt.LAYOUT_BATCH_COUNT, c_int32(math.prod(mode.length for mode in pointed)))
            layout.set(lt.LAYOUT_BATCH_MODE, c_uint32(lt.BATCH_MODE_POINTER_ARRAY))
        return layout

    def _operation(self, tensors: Tensors) -> lt.Descriptor:
        compute, scale = _compute_types(self._case)
        operation = lt.Descriptor("MatmulDesc", compute, lt.DATA_TYPES[scale])
        operation.set(lt.DESC_TRANSA, c_int32(self._mapping.matrices[0].transposed))
        operation.set(lt.DESC_TRANSB, c_int32(self._mapping.matrices[1].transposed))
        operation.set(lt.DESC_EPILOGUE, c_uint32(self._mapping.epilogue))
        if self._mapping.bias:
            operation.set(lt.DESC_BIAS_POINTER, c_void_p(tensors[self._mapping.bias].data_ptr()))
        return operation

    def algorithms(self) -> list[lt.Heuristic]:
        preference = lt.Descriptor("MatmulPreference")
        preference.set(lt.PREFERENCE_WORKSPACE, ctypes.c_uint64(_WORKSPACE_BYTES))
        for index, matrix in enumerate(self._mapping.matrices):
            offsets = byte_offsets(self._case, matrix.tensor, self._batching.looped + self._batching.pointed)
            preference.set(lt.PREFERENCE_ALIGNMENT_A + index, c_uint32(math.gcd(256, *offsets)))
        return lt.algorithms(self._operation(self._trial.sets[0]), self._layouts, preference)

    def _addresses(self, tensors: Tensors, name: str) -> tuple[list[int], Any]:
        """One for each call, and the array of pointers that it is the address of, if any."""
        modes = self._batching.looped + self._batching.pointed
        addresses = [tensors[name].data_ptr() + offset for offset in byte_offsets(self._case, name, modes)]
        if not self._batching.pointed:
            return addresses, None
        array = torch.tensor(addresses, dtype=torch.int64, device=tensors[name].device)
        return [array.data_ptr()], array

    def bind(self, algorithm: lt.Heuristic, tensors: Tensors) -> Call:
        scalar = _SCALAR_TYPES.get(_compute_types(self._case)[1], c_float) * 2
        alpha = scalar(self._case.scalars.get("alpha", 1))
        beta = scalar(self._case.scalars.get("beta", 1) if self._mapping.adds_c else 0)
        located = {matrix.tensor: self._addresses(tensors, matrix.tensor) for matrix in self._mapping.matrices}
        rows = list(zip(*(located[matrix.tensor][0] for matrix in self._mapping.matrices), strict=True))
        operation = self._operation(tensors)

        def run(_arrays: object = located) -> None:
            how = byref(algorithm), c_void_p(self._workspace.data_ptr()), c_size_t(_WORKSPACE_BYTES)
            for addresses in rows:
                x, y, c, d = zip(map(c_void_p, addresses), self._layouts, strict=True)
                stream = c_void_p(self._trial.arena.stream())
                lt.call("Matmul", lt.handle(), operation, alpha, *x, *y, beta, *c, *d, *how, stream)

        return run


def variants(trial: Trial) -> Iterator[Variant]:
    gemm = as_gemm(trial.case)
    mapping = map_matrices(trial.case, gemm)
    _compute_types(trial.case)
    for batching in batchings(gemm.outer):
        with contextlib.suppress(Declined):
            product = _Product(trial, mapping, batching)
            for index, algorithm in enumerate(product.algorithms()):
                yield trial.variant(f"{batching.name}-{index}", functools.partial(product.bind, algorithm))
