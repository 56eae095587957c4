"""The family that multiplies f32 with plain FMAs."""

from codegen.families.mma_sync.gathering import STAGES, WAVES, Gathering
from codegen.families.mma_sync.operand import WIDEST_COPY, Operand
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DType
from codegen.kernel import Shape


class Fma(Gathering):
    """Each thread multiplies 4 x 4 patches, so K-major inputs are transposed as they are copied."""

    family = "fma"
    priority = 1
    multiplier = "mma_sync/fma.cu.j2"
    keys = (WAVES, STAGES)

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return op == "contraction" and arch.backend == "cuda" and dtype.name == "f32"

    @property
    def accumulator(self) -> DType:
        return self.spec.dtype

    @property
    def granule(self) -> Shape:
        return 8 * 4, 4 * 4, 1

    @property
    def most_warp_sums(self) -> int:
        """Half as many leave room for a second block, unless the tile is large."""
        return super().most_warp_sums // (2 if self.spec.tile[0] * self.spec.tile[1] <= 128 * 128 else 1)

    @property
    def fragment_registers(self) -> int:
        return self.warp_tile[0] // 8 + self.warp_tile[1] // 4

    @property
    def flops_per_cycle(self) -> int:
        """Loads and copies take about a fifth of the slots in which an FMA could be issued."""
        fma_lanes = 64 if self.arch.capability == 80 else 128
        return 2 * fma_lanes * 4 // 5

    def _operand(self, name: str, side: int, k_major: bool) -> Operand:
        """Padding spreads the copies that transpose over the banks."""
        pitch = self.spec.tile[side] * 4 + (16 if k_major else 0)
        return Operand(
            name=name,
            side=side,
            k_major=k_major,
            copy_widths=(4,) if k_major else (WIDEST_COPY, 4),
            lines_are_rows=False,
            lines=self.spec.tile[2],
            line_bytes=pitch,
            panel_bytes=pitch,
            swizzle_bytes=pitch,
        )
