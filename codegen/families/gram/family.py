"""A long sum into a small matrix on any GPU, as in a covariance. A block holds the whole result many times over, and
each copy takes its own share of K."""

from collections.abc import Iterator

from codegen.families.common.gpu_reduction import THREADS, VECTOR_BYTES, GpuReduction
from codegen.hardware.dtypes import BIGINT

MAX_ACCUMULATOR_BYTES = 256
MAX_PIECES = 4
JOINED_BYTES = 32 * 1024  # of accumulators that go through shared memory at once


class Gram(GpuReduction):
    """Its tile is one thread's: its rows and columns of E, by the elements of each input that it loads at once."""

    family = "gram"
    template = "gram/kernel.j2"

    @property
    def resident(self) -> int:
        return 1 if self.accumulator_bytes > MAX_ACCUMULATOR_BYTES // 2 else 2

    @property
    def accumulator_bytes(self) -> int:
        return self.spec.tile[0] * self.spec.tile[1] * self.accumulator.bytes

    @property
    def piece(self) -> int:
        """The terms of one row that one access to shared memory moves."""
        return VECTOR_BYTES // self.accumulator.bytes

    @property
    def rows_joined(self) -> int:
        """How many of a thread's rows the block adds up at once."""
        rows = self.spec.tile[0]
        most = JOINED_BYTES // (THREADS * self.spec.tile[1] * self.accumulator.bytes)
        return max(count for count in range(1, most + 1) if rows % count == 0)

    def faults(self) -> Iterator[str]:
        _, columns, depth = self.spec.tile
        if self.accumulator == BIGINT:
            yield "it has no bigint sums, which i64 needs"
        if depth % self.piece or depth > MAX_PIECES * self.piece:
            yield f"a tile depth of {depth} is not a multiple of {self.piece} up to {MAX_PIECES * self.piece}"
        if self.accumulator_bytes > MAX_ACCUMULATOR_BYTES:
            yield f"a thread would have {self.accumulator_bytes} bytes of sums; it can have {MAX_ACCUMULATOR_BYTES}"
        if columns > 8:
            yield f"a thread would have {columns} columns; it can have 8"
