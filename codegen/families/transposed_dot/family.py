"""A sum of products on any GPU whose inputs are contiguous along different modes, as in ab,ba->. One of them turns in
shared memory, so that both are read in whole lines."""

from collections.abc import Iterator, Sequence

from codegen.families.common.gpu_reduction import THREADS, GpuReduction

MAX_LOADED_REGISTERS = 16  # of each input


class TransposedDot(GpuReduction):
    """Its tile is a block's: a run of A, by 1, by a run of B."""

    family = "transposed_dot"
    template = "transposed_dot/kernel.j2"
    compile_seconds = 1.0

    @property
    def loads(self) -> int:
        """Of each input, by each thread."""
        return self.spec.tile[0] * self.spec.tile[2] // THREADS

    @property
    def flags(self) -> Sequence[str]:
        """clang 22 crashes once it has paired the parts of c64 for AMD's packed instructions."""
        is_paired = self.spec.arch.backend == "hip" and self.spec.dtype.name == "c64"
        return (*super().flags, *(["-fno-slp-vectorize"] if is_paired else []))

    def faults(self) -> Iterator[str]:
        a_run, middle, b_run = self.spec.tile
        if middle != 1:
            yield f"a tile's second number is 1, not {middle}"
        if THREADS % a_run or THREADS % b_run or a_run * b_run < THREADS:
            yield f"runs of {a_run} and {b_run} must each divide the {THREADS} threads, and together reach them"
        if (registers := self.loads * max(self.spec.dtype.bytes // 4, 1)) > MAX_LOADED_REGISTERS:
            yield f"a thread would load {registers} registers of each input; it can load {MAX_LOADED_REGISTERS}"
