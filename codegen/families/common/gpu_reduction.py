"""What the GPU reduction families share. Each has a second kernel, which joins the slices of K."""

from collections.abc import Mapping, Sequence

from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import STORED, DType
from codegen.hardware.nvidia import NvidiaArch
from codegen.kernel import CValue, Kernel

THREADS = 256  # TWK_REDUCTION_THREADS
SHARED_BYTES = 48 * 1024  # what every GPU gives a block without being asked
VECTOR_BYTES = 16


class GpuReduction(Kernel):
    priority = -1
    compile_seconds = 2.5
    entry_suffixes = ("", "_finish")

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return op == "contraction" and arch.backend != "cpu" and dtype.name in STORED

    @property
    def accumulator(self) -> DType:
        return self.spec.dtype.accumulator

    @property
    def dtypes(self) -> Sequence[DType]:
        """An input op can widen the compute type to that of the sums."""
        if self.accumulator != self.spec.dtype.accumulator:
            return (self.accumulator,)
        return tuple(dict.fromkeys((*super().dtypes, self.accumulator)))

    @property
    def resident(self) -> int:
        """The blocks that must fit a unit's registers."""
        return 3

    @property
    def flags(self) -> Sequence[str]:
        """Hoisting the activations' f64 constants out of the epilogue's loop would spill AMD's scalar registers."""
        return ("-mllvm", "-disable-machine-licm") if self.spec.arch.backend == "hip" else ()

    def needs(self) -> Mapping[str, CValue]:
        arch = self.spec.arch
        return {
            "dtype": self.spec.dtype.constant,
            "accumulator": self.accumulator.constant,
            "resident": self.resident,
            "overlaps": int(isinstance(arch, NvidiaArch) and arch.has_wgmma),
        }
