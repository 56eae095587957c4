"""A matrix times a few vectors on any GPU. Memory sets the pace, so whole rows stream straight into registers."""

from collections.abc import Iterator, Mapping, Sequence

from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DTYPES, DType
from codegen.hardware.nvidia import NvidiaArch
from codegen.kernel import CValue, Kernel

PIECE_BYTES = 16  # as in matvec/args.h
MAX_ACCUMULATORS = 16
MAX_LOADS = 16  # in flight, for one thread


class MatrixVector(Kernel):
    """Its tile is one thread's: vectors, by rows of the matrix, by the elements of each that it loads at once."""

    family = "matvec"
    template = "matvec/kernel.j2"
    priority = -1
    compile_seconds = 1.0

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return op == "contraction" and arch.backend != "cpu" and dtype.name in {"f64", "f32", "f16", "bf16", "i8"}

    @property
    def math_dtype(self) -> DType:
        return DTYPES["f32" if self.spec.dtype.accumulator_name == "f32" else "f64"]

    @property
    def piece_elements(self) -> int:
        return PIECE_BYTES // self.spec.dtype.bytes

    @property
    def flags(self) -> Sequence[str]:
        """Hoisting the activations' f64 constants out of the epilogue's loop would spill AMD's scalar registers."""
        return ("-mllvm", "-disable-machine-licm") if self.spec.arch.backend == "hip" else ()

    def faults(self) -> Iterator[str]:
        vectors, rows, depth = self.spec.tile
        if depth % self.piece_elements:
            yield f"a tile depth of {depth} is not a multiple of {self.piece_elements}, the elements of one load"
        if vectors * rows > MAX_ACCUMULATORS:
            yield f"a thread would have {vectors * rows} sums; it can have {MAX_ACCUMULATORS}"
        if (loads := (vectors + rows) * (depth // self.piece_elements)) > MAX_LOADS:
            yield f"a thread would have {loads} loads in flight; it can have {MAX_LOADS}"

    def needs(self) -> Mapping[str, CValue]:
        arch = self.spec.arch
        return {
            "element_bytes": self.spec.dtype.bytes,
            "math_dtype": self.math_dtype.constant,
            "overlaps": int(isinstance(arch, NvidiaArch) and arch.has_wgmma),
        }
