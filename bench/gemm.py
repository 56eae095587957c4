"""A contraction seen as a loop of strided matrix products, which is what BLAS libraries take."""

from dataclasses import dataclass, replace

from .cases import Case
from .formula import Declined


@dataclass(frozen=True)
class Mode:
    length: int
    strides: dict[str, int]  # in each tensor that has it

    def stride(self, tensor: str) -> int:
        return self.strides.get(tensor, 0)

    @property
    def group(self) -> str:
        """Which of A, B and E have it."""
        return "".join(name for name in "abe" if name in self.strides)


@dataclass(frozen=True)
class Gemm:
    m: Mode
    n: Mode
    k: Mode
    outer: list[Mode]


def as_gemm(case: Case) -> Gemm:
    if not case.is_product or case.has_input_ops:
        raise Declined("it is not a plain contraction")
    modes = _merged(_modes(case))
    summed = [mode for mode in modes if "e" not in mode.group]
    if len(summed) > 1 or any(len(mode.group) < 2 for mode in modes):
        raise Declined("its summed modes do not merge into one")
    m, n = _matrix_mode(modes, "ae"), _matrix_mode(modes, "be")
    outer = [mode for mode in modes if mode not in (m, n, *summed)]
    return Gemm(m, n, summed[0] if summed else Mode(1, {}), outer)


def _modes(case: Case) -> list[Mode]:
    modes = {letter: Mode(length, {}) for letter, length in case.lengths.items() if length != 1}
    for name, tensor in case.tensors.items():
        for letter, stride in zip(tensor.modes, tensor.strides, strict=True):
            if letter in modes:
                modes[letter].strides[name] = modes[letter].stride(name) + stride
    return list(modes.values())


def _merged(modes: list[Mode]) -> list[Mode]:
    for inner in modes:
        nested = {name: stride * inner.length for name, stride in inner.strides.items()}
        for outer in modes:
            if outer is not inner and outer.strides == nested:
                rest = [mode for mode in modes if mode is not inner and mode is not outer]
                return _merged([*rest, replace(inner, length=inner.length * outer.length)])
    return modes


def _matrix_mode(modes: list[Mode], group: str) -> Mode:
    """One that is contiguous somewhere, or else the longest."""
    members = [mode for mode in modes if mode.group == group]
    return max(members, key=lambda mode: (1 in map(mode.stride, group), mode.length), default=Mode(1, {}))


def matrices(gemm: Gemm, tensor: str) -> tuple[list[int], list[int]]:
    """The shape and strides of A, B or E as matmul takes it."""
    rows, columns = {"a": (gemm.m, gemm.k), "b": (gemm.k, gemm.n), "e": (gemm.m, gemm.n)}[tensor]
    row_stride, column_stride = rows.stride(tensor), columns.stride(tensor)
    if columns.length == 1:
        column_stride = rows.length if row_stride == 1 else 1
    if rows.length == 1:
        row_stride = columns.length if column_stride == 1 else 1
    shape = [mode.length if tensor in mode.strides else 1 for mode in gemm.outer]
    strides = [mode.stride(tensor) for mode in gemm.outer]
    return [*shape, rows.length, columns.length], [*strides, row_stride, column_stride]
