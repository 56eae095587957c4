"""NVIDIA contractions that gather their tiles with cp.async, and multiply them with mma.sync or with plain FMAs."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from codegen.hardware import mma
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DTYPES, DType
from codegen.hardware.mma.instruction import Instruction
from codegen.hardware.nvidia import NvidiaArch
from codegen.kernel import CValue, Kernel, Key, Shape, Value, shape_text

_LANES = 32
_BANK_ROW_BYTES = 128
_WIDEST_COPY = 16
_NARROWER_COPIES = {1: (4, 1), 2: (8, 4, 2), 4: (4,), 8: (8,)}  # by element size
_ROW_TABLE_BYTES = 8 + 8 + 4 + 1  # an input's address, E's offset, a place among the staged sums, and room for a copy
_MOST_STAGING_PAD = 128
_LEAST_REGISTERS = 96  # with fewer, the epilogue spills
_C_TYPES = {"f32": "float", "f64": "double", "i32": "twk_i32"}

_WAVES = Key("waves", "shape", "warps along M and N", rank=2)
_STAGES = Key("stages", "int", "tiles of A and B in shared memory at once")
_MMA = Key("mma", "shape", "the matrix instruction's M, N and K", rank=3)


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def _power_of_two_from(value: int) -> int:
    return 1 << (value - 1).bit_length()


@dataclass(frozen=True)
class Operand:
    """One input's tile in shared memory: lines that are cut into panels, each of which holds all the lines."""

    name: str
    side: int
    k_major: bool  # in global memory
    copy_widths: tuple[int, ...]  # widest first
    lines_are_rows: bool
    lines: int
    line_bytes: int
    panel_bytes: int  # of one line
    swizzle_bytes: int  # the units that are exchanged within a panel's line, or all of it for no swizzle

    @property
    def bytes(self) -> int:
        return _round_up(self.lines * self.line_bytes, _BANK_ROW_BYTES)


@dataclass(frozen=True)
class CopyShape:
    """How a block's threads share the copy of a tile, whose lines are contiguous in global memory."""

    threads: int
    lines: int
    pieces: int  # in a line

    @property
    def threads_along(self) -> int:
        return math.gcd(self.pieces, _LANES)

    @property
    def lines_in_pass(self) -> int:
        return self.threads // self.threads_along

    @property
    def passes(self) -> int:
        return -(-self.lines // self.lines_in_pass)

    def group(self, most: int) -> int:
        """How many passes to unroll, so that none leaves the tile."""
        return 1 if self.lines % self.lines_in_pass else math.gcd(self.passes, most)


class _Gathering(Kernel):
    """What the two ways of multiplying share: the tables, the copies, the pipeline and the epilogue."""

    host = "mma_sync"
    template = "mma_sync/kernel.cu.j2"
    has_layouts = True
    yaml_op_roles = ("e_op",)
    compile_seconds = 1.5

    multiplier: str  # the template that loads fragments and multiplies them

    @property
    @abstractmethod
    def accumulator(self) -> DType: ...

    @property
    @abstractmethod
    def granule(self) -> Shape:
        """What a warp's tile and the depth of one step of the main loop are multiples of."""

    @property
    @abstractmethod
    def fragment_registers(self) -> int:
        """For one step's values of A and B."""

    @property
    @abstractmethod
    def flops_per_cycle(self) -> int: ...

    @abstractmethod
    def _operand(self, name: str, side: int, k_major: bool) -> Operand: ...

    @property
    def dtypes(self) -> Sequence[DType]:
        return [DTYPES["f32"], DTYPES["tf32"]] if self.spec.dtype.name == "f32" else [self.spec.dtype]

    @property
    def skips_columns(self) -> bool:
        """Whether it skips the granules past the end of N."""
        return False

    @property
    def most_warp_sums(self) -> int:
        """As many as take half a warp's registers."""
        return 512 * _LANES // self.accumulator.bytes

    @property
    def arch(self) -> NvidiaArch:
        return cast("NvidiaArch", self.spec.arch)

    @cached_property
    def waves(self) -> Shape:
        """The fewest warps, and four if they divide the tile, that hold its sums."""
        if "waves" in self.spec.options:
            return cast("Shape", self.spec.options["waves"])
        m, n, _ = self.spec.tile
        grids = [(i, j) for i in (1, 2, 4, 8) for j in (1, 2, 4, 8)]
        fitting = [(i, j) for i, j in grids if m % (i * self.granule[0]) == 0 and n % (j * self.granule[1]) == 0]

        def merit(grid: Shape) -> tuple[int, ...]:
            warps = grid[0] * grid[1]
            return m * n > warps * self.most_warp_sums, max(4 - warps, 0), warps, m // grid[0] + n // grid[1], grid[0]

        return min(fitting, key=merit, default=(1, 1))

    @property
    def threads(self) -> int:
        return self.waves[0] * self.waves[1] * _LANES

    @property
    def warp_tile(self) -> Shape:
        return self.spec.tile[0] // self.waves[0], self.spec.tile[1] // self.waves[1]

    @property
    def stages(self) -> int:
        return cast("int", self.spec.options.get("stages", 3))

    @property
    def steps(self) -> int:
        return self.spec.tile[2] // self.granule[2]

    @cached_property
    def operands(self) -> tuple[Operand, Operand]:
        a, b = str(self.spec.layout).split("_")
        return self._operand("a", 0, a == "mk"), self._operand("b", 1, b == "nk")

    def copy_shape(self, operand: Operand, width: int) -> CopyShape:
        rows, depth = self.spec.tile[operand.side], self.spec.tile[2]
        lines, length = (rows, depth) if operand.k_major else (depth, rows)
        return CopyShape(self.threads, lines, length * self.spec.dtype.bytes // width)

    @property
    def stage_bytes(self) -> int:
        return sum(operand.bytes for operand in self.operands)

    @property
    def k_table_half(self) -> int:
        """The table of K's offsets is refilled a half at a time, and one half must cover the pipeline's first copies."""
        return _power_of_two_from(max(64, (self.stages - 1) * self.spec.tile[2]))

    @property
    def table_bytes(self) -> int:
        m, n, _ = self.spec.tile
        return _round_up((m + n) * _ROW_TABLE_BYTES + 2 * 2 * self.k_table_half * 8, 128)

    @property
    def shared_bytes(self) -> int:
        m, n, _ = self.spec.tile
        staging = m * n * self.sum_dtype.bytes + max(m, n) * _MOST_STAGING_PAD
        return self.table_bytes + max(self.stages * self.stage_bytes, staging)

    @property
    def registers(self) -> int:
        """An estimate, for one thread."""
        sums = self.warp_tile[0] * self.warp_tile[1] // _LANES * self.accumulator.bytes // 4
        addresses = 16 if self.spec.dtype.bytes <= 2 else 28
        return sums + 2 * self.fragment_registers + addresses

    @property
    def resident(self) -> int:
        """The blocks that the compiler is told to fit on a multiprocessor."""
        by_registers = self.arch.registers // (self.threads * max(self.registers, _LEAST_REGISTERS))
        return max(1, min(by_registers, self.arch.shared_bytes // (self.table_bytes + 2 * self.stage_bytes)))

    @property
    def sum_dtype(self) -> DType:
        return self.spec.dtype.accumulator

    @property
    def epilogue_dtypes(self) -> Sequence[DType]:
        """The precisions that its epilogue has, the greatest first."""
        return (DTYPES["f64"], DTYPES["f32"]) if self.sum_dtype.name == "i32" else (self.sum_dtype,)

    @staticmethod
    def c_type(dtype: DType) -> str:
        return _C_TYPES[dtype.name]

    def faults(self) -> Iterator[str]:
        m, n, k = self.spec.tile
        for label, length, waves, granule in zip("MN", (m, n), self.waves, self.granule, strict=False):
            if length % (waves * granule):
                yield f"the tile's {label} of {length} is not a multiple of {waves} warps of {granule}"
            if waves != _power_of_two_from(waves):
                yield f"{waves} warps along {label} is not a power of two"
        least_k = max(2 * self.granule[2], 8)
        if k < least_k or k != _power_of_two_from(k):
            yield f"the tile's K of {k} is not a power of two from {least_k} up"
        if self.threads > self.arch.max_threads:
            yield f"needs {self.threads} threads; a block has {self.arch.max_threads}"
        if self.stages < 2:
            yield "needs at least 2 stages"
        if self.registers > (most := min(self.arch.thread_registers, self.arch.registers // self.threads)):
            yield f"needs about {self.registers} registers for each thread; {most} are available"
        if self.shared_bytes > self.arch.shared_bytes:
            yield f"needs {self.shared_bytes} bytes of shared memory; {self.arch} has {self.arch.shared_bytes}"

    def parameters(self) -> Mapping[str, Value]:
        return {"waves": self.waves, "stages": self.stages, "threads": self.threads}

    def name_parts(self) -> Sequence[str]:
        return f"w{shape_text(self.waves)}", f"s{self.stages}"

    def needs(self) -> Mapping[str, CValue]:
        return {
            "element_bytes": self.spec.dtype.bytes,
            "k_major": [int(operand.k_major) for operand in self.operands],
            "copy_widths": [sum(operand.copy_widths) for operand in self.operands],
            "sum_dtype": self.sum_dtype.constant,
            "takes_f64_math": int(self.epilogue_dtypes[0].name == "f64"),
            "threads": self.threads,
            "stages": self.stages,
            "stage_bytes": self.stage_bytes,
            "table_bytes": self.table_bytes,
            "resident": self.resident,
            "k_step": self.granule[2],
            "n_step": self.granule[1] * self.waves[1] if self.skips_columns else self.spec.tile[1],
            "flops_per_cycle": self.flops_per_cycle,
            "overlaps": int(self.arch.has_wgmma),
        }


class MmaSync(_Gathering):
    """f32 inputs are widened and go to the f64 tensor cores, which on A100 and H100 are as fast as the f32 FMAs."""

    family = "mma_sync"
    multiplier = "mma_sync/mma.cu.j2"
    keys = (_WAVES, _STAGES, _MMA)

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        types = {"f64", "f32", "tf32", "f16", "bf16", "i8"}
        return op == "contraction" and arch.backend == "cuda" and dtype.name in types

    @property
    def multiplied_as(self) -> DType:
        return DTYPES["f64"] if self.spec.dtype.name == "f32" else self.spec.dtype

    @property
    def accumulator(self) -> DType:
        return self.multiplied_as.accumulator

    @property
    def uses_ldmatrix(self) -> bool:
        return self.spec.dtype.bytes <= 2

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
        return sum(self.warp_tile) * self.instruction.k * self.spec.dtype.bytes // (4 * _LANES)

    @property
    def registers(self) -> int:
        widened = 2 * self.fragment_registers if self.multiplied_as != self.spec.dtype else 0
        return super().registers + widened

    @property
    def flops_per_cycle(self) -> int:
        return self.instruction.flops_per_cycle

    @property
    def skips_columns(self) -> bool:
        return self.waves[1] == 1 and self.accumulator.bytes == 8

    def _operand(self, name: str, side: int, k_major: bool) -> Operand:
        """A fragment's load takes 16 or 32 bytes from each of several lines. Padding the lines would also keep those in
        different banks, but cp.async fetches a sector twice if it lands astride a row of banks."""
        rows, depth, size = self.spec.tile[side], self.spec.tile[2], self.spec.dtype.bytes
        lines, length = (rows, depth) if k_major else (depth, rows)
        return Operand(
            name=name,
            side=side,
            k_major=k_major,
            copy_widths=(_WIDEST_COPY, *_NARROWER_COPIES[size]),
            lines_are_rows=k_major,
            lines=lines,
            line_bytes=length * size,
            panel_bytes=math.gcd(length * size, _BANK_ROW_BYTES),
            swizzle_bytes=16 if self.uses_ldmatrix or (k_major and size == 4) else 32,
        )

    def faults(self) -> Iterator[str]:
        if self.spec.options.get("mma", self.instruction.shape) != self.instruction.shape:
            shapes = ", ".join(shape_text(each.shape) for each in self._candidates)
            yield f"'mma' for {self.spec.dtype} on {self.arch} is one of {shapes}"
        if self.spec.dtype.bytes == 1 and self.spec.layout != "mk_nk":
            yield "ldmatrix cannot transpose bytes, so the mk_nk instance serves every layout"
        yield from super().faults()

    def parameters(self) -> Mapping[str, Value]:
        return {**super().parameters(), "mma": self.instruction.shape, "instruction": self.instruction.name}

    def name_parts(self) -> Sequence[str]:
        return *super().name_parts(), f"m{shape_text(self.instruction.shape)}"


class Fma(_Gathering):
    """Each thread multiplies 4 x 4 patches, so K-major inputs are transposed as they are copied."""

    family = "fma"
    priority = 1
    multiplier = "mma_sync/fma.cu.j2"
    keys = (_WAVES, _STAGES)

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
            copy_widths=(4,) if k_major else (_WIDEST_COPY, 4),
            lines_are_rows=False,
            lines=self.spec.tile[2],
            line_bytes=pitch,
            panel_bytes=pitch,
            swizzle_bytes=pitch,
        )
