"""What every micro-kernel shares. Its tile is MR x NR x KC."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, cast

from codegen.families.common.cpu_simd import REAL_ACCUMULATORS, Simd
from codegen.hardware.cpu import CpuArch
from codegen.hardware.dtypes import ALL_DTYPES, DType
from codegen.kernel import CValue, Kernel, Key, Value

PREFETCH = Key("prefetch", "bool", "fetch the next block's data from within the loop over K; true by default")
MAX_KC = 16384


def simd_of(arch: CpuArch, dtype: DType) -> Simd:
    """Portable kernels take numbers of two parts one at a time."""
    return Simd(arch, dtype, is_scalar=not arch.machine and dtype not in REAL_ACCUMULATORS)


class MicroKernel(Kernel):
    general = True
    kind: ClassVar[str]  # a twk_cpu_kind
    functions: ClassVar[tuple[str, ...]] = ("multiply",)  # the fields of twk_cpu_contraction_functions that it defines

    @property
    def arch(self) -> CpuArch:
        return cast("CpuArch", self.spec.arch)

    @property
    def simd(self) -> Simd:
        return simd_of(self.arch, self.spec.dtype.accumulator)

    @property
    def mr(self) -> int:
        return self.spec.tile[0]

    @property
    def nr(self) -> int:
        return self.spec.tile[1]

    @property
    def kc(self) -> int:
        return self.spec.tile[2]

    @property
    def narrow(self) -> DType | None:
        """A type narrower than its sums that it can read without packing."""
        return None if self.spec.dtype.bytes == self.simd.dtype.bytes else self.spec.dtype

    @property
    def streamed_dtypes(self) -> Sequence[DType]:
        return (self.simd.dtype, self.narrow) if self.narrow else (self.simd.dtype,)

    @property
    def prefetch(self) -> bool:
        return bool(self.spec.options.get("prefetch", True))

    @property
    def holds_routines(self) -> bool:
        """Packing and write-back are compiled once for each arch and type, in an instance that is always built."""
        return False

    @property
    def routines(self) -> Mapping[DType, str]:
        return self.simd.routines

    @property
    def cycles_per_multiply(self) -> float:
        return self.simd.cycles_per_multiply

    @abstractmethod
    def tile_faults(self) -> Iterator[str]:
        """Why MR x NR cannot work."""

    def faults(self) -> Iterator[str]:
        if self.kc > MAX_KC:
            yield f"a tile depth of {self.kc} is more than {MAX_KC}"
        yield from self.tile_faults()

    def register_faults(self, needed: int) -> Iterator[str]:
        if needed > self.arch.registers:
            yield f"needs {needed} vector registers; {self.arch} has {self.arch.registers}"

    def parameters(self) -> Mapping[str, Value]:
        return {"lanes": self.simd.lanes, "prefetch": self.prefetch}

    def name_parts(self) -> Sequence[str]:
        return () if self.prefetch else ("noprefetch",)

    def needs(self) -> Mapping[str, CValue]:
        return {
            "kind": self.kind,
            "lanes": self.simd.lanes,
            "acc_dtype": self.simd.dtype.constant,
            "packed_dtype": self.simd.dtype.constant,
            "narrow_dtype": self.narrow.constant if self.narrow else 0,
            "k_multiple": 1,
            "prefetch": self.prefetch,
            "cycles_per_multiply": self.cycles_per_multiply,
        }

    @property
    def dtypes(self) -> Sequence[DType]:
        """A kernel of an accumulator type serves every type that is summed in it, widened as it is packed."""
        return [dtype for dtype in ALL_DTYPES.values() if self.spec.dtype in (dtype, dtype.accumulator)]

    @property
    def flags(self) -> Sequence[str]:
        return ("-ffp-contract=fast", "-fno-trapping-math", "-fno-math-errno")
