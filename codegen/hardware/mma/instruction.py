"""What is known about a matrix instruction, which computes D = A * B + C for an M x K matrix A and a K x N matrix B."""

from dataclasses import dataclass

from codegen.hardware.dtypes import DType


@dataclass(frozen=True, kw_only=True)
class Instruction:
    name: str  # as the vendor's assembler spells it
    kind: str  # "mfma", "wmma", "mma.sync" or "wgmma"
    a: DType
    b: DType
    accumulator: DType
    m: int
    n: int
    k: int
    lanes: int  # that execute it together
    flops_per_cycle: int  # of one compute unit

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.m, self.n, self.k

    def tiles(self, m: int, n: int, k: int) -> bool:
        return m % self.m == 0 and n % self.n == 0 and k % self.k == 0
