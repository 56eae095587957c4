"""NVIDIA contractions that gather their tiles with cp.async, and multiply them with mma.sync or with plain FMAs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import cast

from codegen.families.mma_sync.multistage import STAGES, WAVES, Multistage
from codegen.families.mma_sync.operand import BANK_ROW_BYTES, LANES, WIDEST_COPY, Operand
from codegen.hardware import mma
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DTYPES, DType
from codegen.hardware.mma.instruction import Instruction
from codegen.kernel import Key, Shape, Value, shape_text

_COPY_WIDTHS = {1: (16, 4, 1), 2: (16, 8, 4, 2), 4: (16, 4), 8: (16, 8), 16: (16,)}  # by element size
_MMA = Key("mma", "shape", "the matrix instruction's M, N and K", rank=3)
_UNALIGNED = Key("unaligned", "bool", "whether it is made for inputs and an E whose rows are not aligned")
_SKIP = Key("skip", "bool", "whether a tile at the edge skips the rows and columns that it lacks")


class MmaSync(Multistage):
    """f32 inputs are widened and go to the f64 tensor cores, which on A100 and H100 are as fast as the f32 FMAs. A
    complex product is four real ones, of parts that are taken apart in registers."""

    family = "mma_sync"
    multiplier = "mma_sync/mma.cu.j2"
    keys = (WAVES, STAGES, _MMA, _UNALIGNED, _SKIP)

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        types = {"f64", "f32", "tf32", "f16", "bf16", "i8", "c64", "c128"}
        return op == "contraction" and arch.backend == "cuda" and dtype.name in types

    @property
    def multiplied_as(self) -> DType:
        return DTYPES["f64"] if self.spec.dtype.name in ("f32", "c64", "c128") else self.spec.dtype

    @property
    def accumulator(self) -> DType:
        return self.multiplied_as.accumulator

    @property
    def uses_ldmatrix(self) -> bool:
        return self.spec.dtype.bytes <= 2

    @property
    def unaligned(self) -> bool:
        return bool(self.spec.options.get("unaligned"))

    @property
    def shifts(self) -> bool:
        return self.unaligned and self.spec.dtype.bytes == 2

    @property
    def copies_elements(self) -> bool:
        return self.unaligned and not self.shifts

    @property
    def stores_runs(self) -> bool:
        return self.spec.dtype.bytes == 2 or self.unaligned

    @cached_property
    def _candidates(self) -> list[Instruction]:
        """A step takes 32 bytes of K, except in f64, where it may take more."""
        table = mma.of_types(mma.instructions(self.arch), self.multiplied_as)
        return [each for each in table if each.kind == "mma.sync" and each.k * each.a.bytes >= 32]

    @cached_property
    def instruction(self) -> Instruction:
        shape = self.spec.options.get("mma")
        named = [each for each in self._candidates if each.shape == shape]
        return cast(
            "Instruction", named[0] if named else mma.best(self._candidates, 16, 8, 32 // self.multiplied_as.bytes)
        )

    @property
    def granule(self) -> Shape:
        return 16, 16 if self.uses_ldmatrix else 8, self.instruction.k

    @property
    def fragment_registers(self) -> int:
        return sum(self.warp_tile) * self.instruction.k * self.spec.dtype.bytes // (4 * LANES)

    @property
    def registers(self) -> int:
        widened = 2 * self.fragment_registers if self.multiplied_as != self.spec.dtype.real_part else 0
        return super().registers + widened

    @property
    def spare_registers(self) -> int:
        """The addresses of single elements take one each."""
        return self.stage_bytes // (self.threads * self.spec.dtype.bytes) if self.copies_elements else 0

    @property
    def flops_per_cycle(self) -> int:
        return self.instruction.flops_per_cycle // self.parts**2

    @property
    def skips(self) -> bool:
        return bool(self.spec.options.get("skip"))

    @property
    def row_steps(self) -> Shape:
        """Rows are skipped by halves, since each count of them needs code of its own."""
        m, n, _ = self.spec.tile
        skips_columns = self.skips or (self.waves[1] == 1 and self.accumulator.bytes == 8)
        return (
            m // 2 if self.skips and self.warp_tile[0] % (2 * self.granule[0]) == 0 else m,
            self.granule[1] * self.waves[1] if skips_columns else n,
        )

    def _operand(self, name: str, side: int, k_major: bool) -> Operand:
        """A fragment's load takes 16 to 64 bytes from each of several lines. Padding the lines would also keep those in
        different banks, but cp.async fetches a sector twice if it lands astride a row of banks."""
        rows, depth, size = self.spec.tile[side], self.spec.tile[2], self.spec.dtype.bytes
        lines, length = (rows, depth) if k_major else (depth, rows)
        return Operand(
            name=name,
            side=side,
            k_major=k_major,
            copy_widths=(size,) if self.copies_elements else _COPY_WIDTHS[size],
            lines_are_rows=k_major,
            lines=lines,
            line_bytes=length * size,
            panel_bytes=math.gcd(length * size, BANK_ROW_BYTES),
            swizzle_bytes=16 if self.uses_ldmatrix else 4 * size if k_major else 32,
        )

    def faults(self) -> Iterator[str]:
        if self.spec.options.get("mma", self.instruction.shape) != self.instruction.shape:
            shapes = ", ".join(shape_text(each.shape) for each in self._candidates)
            yield f"'mma' for {self.spec.dtype} on {self.arch} is one of {shapes}"
        if self.spec.dtype.bytes == 1 and self.spec.layout != "mk_nk":
            yield "ldmatrix cannot transpose bytes, so the mk_nk instance serves every layout"
        if self.unaligned and self.spec.dtype.bytes not in (2, 4, 8):
            yield f"'unaligned' is for elements of 2, 4 or 8 bytes; {self.spec.dtype} has {self.spec.dtype.bytes}"
        yield from super().faults()

    def parameters(self) -> Mapping[str, Value]:
        own = {"unaligned": self.unaligned, "skip": self.skips}
        return {**super().parameters(), "mma": self.instruction.shape, **own, "instruction": self.instruction.name}

    def name_parts(self) -> Sequence[str]:
        words = ["unaligned"] * self.unaligned + ["skip"] * self.skips
        return *super().name_parts(), f"m{shape_text(self.instruction.shape)}", *words


class Fma(Multistage):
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
    def most_warp_accumulators(self) -> int:
        """Half as many leave room for a second block, unless the tile is large."""
        return super().most_warp_accumulators // (2 if self.spec.tile[0] * self.spec.tile[1] <= 128 * 128 else 1)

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
