"""A contraction as cuBLASLt takes it.

Its matrices are column-major: D = op(X) op(Y) + C, where D's rows are the mode along which E is contiguous. Modes
beyond the three of a matrix product become its strided batch and a loop of calls, or else arrays of pointers.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from ..cases import Case, item_size
from ..formula import Declined, epilogue_parts
from ..gemm import Gemm, Mode
from . import cublaslt_api as lt

_MOST_CALLS = 64


@dataclass(frozen=True)
class Matrix:
    tensor: str
    rows: int
    columns: int
    leading: int
    transposed: bool


@dataclass(frozen=True)
class Mapping:
    matrices: list[Matrix]  # X, Y, C and D
    adds_c: bool
    bias: str | None
    epilogue: int


@dataclass(frozen=True)
class Batching:
    name: str
    strided: Mode | None
    looped: list[Mode]
    pointed: list[Mode]


def _matrix(tensor: str, rows: Mode, columns: Mode, *, transposed: bool) -> Matrix | None:
    if rows.length > 1 and rows.stride(tensor) != 1:
        return None
    leading = columns.stride(tensor) if columns.length > 1 else math.ceil(rows.length / 16) * 16
    return Matrix(tensor, rows.length, columns.length, leading, transposed) if leading >= rows.length else None


def map_matrices(case: Case, gemm: Gemm) -> Mapping:
    by_n = gemm.n.stride("e") == 1 or gemm.m.length == 1
    (x, rows), (y, columns) = (("b", gemm.n), ("a", gemm.m)) if by_n else (("a", gemm.m), ("b", gemm.n))
    left = _matrix(x, gemm.k, rows, transposed=True) or _matrix(x, rows, gemm.k, transposed=False)
    right = _matrix(y, gemm.k, columns, transposed=False) or _matrix(y, columns, gemm.k, transposed=True)
    result = _matrix("e", rows, columns, transposed=False)
    if not (left and right and result):
        raise Declined("a tensor is contiguous along neither mode of its matrix")
    bias, added, epilogue = _map_epilogue(case, gemm, rows, columns)
    return Mapping([left, right, added or result, result], added is not None, bias, epilogue)


def _map_epilogue(case: Case, gemm: Gemm, rows: Mode, columns: Mode) -> tuple[str | None, Matrix | None, int]:
    """Its GELU is the tanh form, which the checks cannot tell from the erf form in 16 bits."""
    steps, activation = epilogue_parts(case)
    codes = {None: 0, "relu": lt.EPILOGUE_RELU, "gelu": lt.EPILOGUE_GELU, "fast_gelu": lt.EPILOGUE_GELU}
    if activation not in codes or not (set(steps) <= {"add"} or steps in (["bilinear"], ["scale"])):
        raise Declined("it has no such epilogue")
    bias, added = None, None
    for name in case.input_names[2:]:
        is_bias = rows.stride(name) == 1 and not any(mode.stride(name) for mode in (columns, *gemm.outer))
        if is_bias and not bias and steps[0] == "add":
            bias = name
        elif added or not (added := _matrix(name, rows, columns, transposed=False)):
            raise Declined(f"it cannot add {name}")
    return bias, added, (codes[activation] | (lt.EPILOGUE_BIAS if bias else 0)) or lt.EPILOGUE_DEFAULT


def batchings(outer: list[Mode]) -> Iterator[Batching]:
    longest = max(outer, key=lambda mode: mode.length, default=None)
    loops = [mode for mode in outer if mode is not longest]
    if math.prod(mode.length for mode in loops) <= _MOST_CALLS:
        yield Batching("strided", longest, loops, [])
    if loops:
        yield Batching("pointers", None, [], outer)


def byte_offsets(case: Case, tensor: str, modes: list[Mode]) -> list[int]:
    size = item_size(case.tensors[tensor].dtype)
    steps = [[index * mode.stride(tensor) * size for index in range(mode.length)] for mode in modes]
    return [sum(parts) for parts in itertools.product(*steps)]
