"""Micro-kernels on vector registers: outer products for most shapes, and dot products for matrix-vector ones."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

from codegen.families.common.cpu_simd import REAL_ACCUMULATORS, Simd, accumulators_with_routines
from codegen.families.cpu_contraction.micro_kernel import PREFETCH, MicroKernel, simd_of
from codegen.hardware.arch import Arch
from codegen.hardware.cpu import CpuArch
from codegen.hardware.dtypes import DType
from codegen.kernel import Shape, Spec, Value

MAX_UNROLLED_KC = 16
STREAMED_ROWS = 2  # as in cpu_contraction/args.h
STREAMS = 8  # as in stream.c.j2


def _has_vector_kernels(op: str, arch: Arch, dtype: DType) -> bool:
    is_cpu = isinstance(arch, CpuArch) and not arch.has_tiles
    return (
        op == "contraction"
        and is_cpu
        and dtype.name != "tf32"
        and dtype.accumulator in accumulators_with_routines(arch)
    )


def _built_in_tile(simd: Simd) -> Shape:
    if simd.is_scalar:
        return (2, 2, 128)
    rows = (6 if simd.arch.has_fma else 4) // simd.registers_for_sums
    vectors = 4 if simd.arch.registers >= 32 else 2
    return (rows, vectors * simd.lanes, 256 if simd.dtype.bytes >= 8 else 384)


class OuterProductKernel(MicroKernel):
    """Keeps MR x NR sums in registers. Each step along K loads a row of one operand and MR values of the other."""

    family = "outer"
    template = "cpu_contraction/outer.c.j2"
    kind = "TWK_CPU_OUTER"
    priority = 1
    keys = (PREFETCH,)
    compile_seconds = 1.5

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return _has_vector_kernels(op, arch, dtype)

    @classmethod
    def general_kernels(cls, op: str, arch: Arch) -> Iterator[Self]:
        for dtype in accumulators_with_routines(arch):
            if isinstance(arch, CpuArch) and cls.serves(op, arch, dtype):
                yield cls(Spec(op, arch, dtype, _built_in_tile(simd_of(arch, dtype))))

    @property
    def holds_routines(self) -> bool:
        return not self.narrow and self.prefetch and self.spec.tile == _built_in_tile(self.simd)

    @property
    def is_shallow(self) -> bool:
        """Its loop over K is then unrolled. Each row that it streams has its own loads, for prefetchers to follow."""
        return self.kc <= MAX_UNROLLED_KC

    @property
    def streamed_rows(self) -> int:
        """The most rows for which it has a loop that keeps their values, not their sums, in registers."""
        return min(self.mr, STREAMED_ROWS)

    def stream_depth(self, rows: int) -> int:
        """Those values take up to half of the registers."""
        return min(STREAMS, self.arch.registers // 2 // rows // self.simd.registers_for_sums)

    @property
    def vectors(self) -> int:
        """In a row of the tile."""
        return self.nr // self.simd.lanes

    def tile_faults(self) -> Iterator[str]:
        if self.nr % self.simd.lanes:
            yield f"a tile width of {self.nr} is not a multiple of {self.simd.lanes} lanes"
        row_of_b = self.vectors if self.mr > 1 else 1  # a single row of sums uses each vector as it is loaded
        sums_and_a = (self.mr * self.vectors + 1) * self.simd.registers_for_sums
        yield from self.register_faults(sums_and_a + row_of_b)


class DotProductKernel(MicroKernel):
    """Keeps a vector of partial sums for each of MR x NR results, and loads vectors of both operands along K."""

    family = "dot"
    template = "cpu_contraction/dot.c.j2"
    kind = "TWK_CPU_DOT"
    compile_seconds = 0.8
    prefetch = False

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return _has_vector_kernels(op, arch, dtype) and dtype.accumulator in REAL_ACCUMULATORS

    @property
    def heights(self) -> Sequence[int]:
        """Rows that do not fill a tile are done one by one."""
        return sorted({1, self.mr})

    def tile_faults(self) -> Iterator[str]:
        yield from self.register_faults((self.mr + 1) * self.nr + 1)  # sums, and a vector of each column and one row

    def parameters(self) -> Mapping[str, Value]:
        return {"lanes": self.simd.lanes}

    def name_parts(self) -> Sequence[str]:
        return ()
