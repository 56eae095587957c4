"""Grouped contractions on Hopper. The kernel's columns or its K are ragged, so one that swaps takes a ragged M."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Self

from codegen.families.wgmma.family import COLUMN_STEP, MANY_ACCUMULATORS, WgmmaKernel
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DType
from codegen.kernel import CValue, Value

WIDEST_FINE_TILE = 64  # a wider one has coarser granules, or it would have too many main loops and boxes


class GroupedWgmmaKernel(WgmmaKernel):
    family = "wgmma_grouped"
    template = "wgmma/grouped.cu.j2"
    priority = -2
    row_alignment = 16
    reduces_in_cluster = False

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return super().serves(op, arch, dtype) and dtype.name in {"f16", "bf16"}

    @property
    def granule(self) -> int:
        """Ragged columns are loaded, and multiplied, in multiples of this."""
        width = self.tile[1]
        return 2 * COLUMN_STEP if width > WIDEST_FINE_TILE and width % (2 * COLUMN_STEP) == 0 else COLUMN_STEP

    @property
    def narrowed(self) -> Sequence[Self]:
        """Itself at each width that it has a main loop for. A tile runs the narrowest that holds its columns."""
        if not self.swaps:
            return [self]
        width, *rest = self.spec.tile
        widths = range(self.granule, width + 1, self.granule)
        return [type(self)(replace(self.spec, tile=(each, *rest))) for each in widths]

    def faults(self) -> Iterator[str]:
        faults = list(super().faults())
        yield from faults
        if not faults and self.consumers > 1 and self.accumulators > MANY_ACCUMULATORS:
            yield f"needs {self.accumulators} accumulator registers a thread; the scheduler leaves {MANY_ACCUMULATORS}"

    def parameters(self) -> Mapping[str, Value]:
        return {**super().parameters(), "grouped": True}

    def needs(self) -> Mapping[str, CValue]:
        return {**super().needs(), "granule": self.granule}
