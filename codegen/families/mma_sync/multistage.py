"""The kernel around the multiplications: its warps, stages, tables and resources."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import cast

from codegen.families.mma_sync.operand import LANES, CopyShape, Operand, round_up
from codegen.hardware.dtypes import DTYPES, DType
from codegen.hardware.nvidia import NvidiaArch
from codegen.kernel import CValue, Kernel, Key, Shape, Value, shape_text

_ROW_TABLE_BYTES = 8 + 8 + 4 + 1  # an input's address, E's offset, a place in staging, and room for a copy
_SEGMENT_BYTES = 4
_WORK_BYTES = 64
_MOST_STAGING_PAD = 128
_LEAST_REGISTERS = 96  # with fewer, the epilogue spills

WAVES = Key("waves", "shape", "warps along M and N", rank=2)
STAGES = Key("stages", "int", "tiles of A and B in shared memory at once")


def _power_of_two_from(value: int) -> int:
    return 1 << (value - 1).bit_length()


class Multistage(Kernel):
    """What the two ways of multiplying share: the tables, the copies, the pipeline and the epilogue."""

    template = "mma_sync/kernel.cu.j2"
    has_layouts = True
    yaml_op_roles = ("e_op",)
    compile_seconds = 1.5

    multiplier: str  # the template that loads fragments and multiplies them

    @property
    @abstractmethod
    def accumulator(self) -> DType:
        """Of each part, for a complex type."""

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
    def row_steps(self) -> Shape:
        """Past the ends of M and N, it skips work in steps of these."""
        return self.spec.tile[:2]

    @property
    def shifts(self) -> bool:
        return False

    @property
    def stores_runs(self) -> bool:
        return False

    @property
    def parts(self) -> int:
        return 2 if self.spec.dtype.is_complex else 1

    @property
    def most_warp_accumulators(self) -> int:
        """As many as take half a warp's registers."""
        return 512 * LANES // (self.parts * self.accumulator.bytes)

    @property
    def arch(self) -> NvidiaArch:
        return cast("NvidiaArch", self.spec.arch)

    @cached_property
    def waves(self) -> Shape:
        """The fewest warps, and four if they divide the tile, that hold its accumulators."""
        if "waves" in self.spec.options:
            return cast("Shape", self.spec.options["waves"])
        m, n, _ = self.spec.tile
        grids = [(i, j) for i in (1, 2, 4, 8) for j in (1, 2, 4, 8)]
        fitting = [(i, j) for i, j in grids if m % (i * self.granule[0]) == 0 and n % (j * self.granule[1]) == 0]

        def merit(grid: Shape) -> tuple[int, ...]:
            warps = grid[0] * grid[1]
            return (
                m * n > warps * self.most_warp_accumulators,
                max(4 - warps, 0),
                warps,
                m // grid[0] + n // grid[1],
                grid[0],
            )

        return min(fitting, key=merit, default=(1, 1))

    @property
    def threads(self) -> int:
        return self.waves[0] * self.waves[1] * LANES

    @property
    def warp_tile(self) -> Shape:
        return self.spec.tile[0] // self.waves[0], self.spec.tile[1] // self.waves[1]

    @property
    def stages(self) -> int:
        return cast("int", self.spec.options.get("stages", 3))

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
        """The table of K's offsets is refilled a half at a time, and one half must cover the first copies."""
        return _power_of_two_from(max(64, (self.stages - 1) * self.spec.tile[2]))

    @property
    def table_bytes(self) -> int:
        m, n, _ = self.spec.tile
        segments = (m + n + 2) * _SEGMENT_BYTES if self.stores_runs else 0
        return round_up((m + n) * _ROW_TABLE_BYTES + segments + 2 * 2 * self.k_table_half * 8 + _WORK_BYTES, 128)

    @property
    def shared_bytes(self) -> int:
        m, n, _ = self.spec.tile
        staging = m * n * self.staged_dtype.bytes + max(m, n) * _MOST_STAGING_PAD
        return self.table_bytes + max(self.stages * self.stage_bytes, staging)

    @property
    def registers(self) -> int:
        """An estimate, for one thread."""
        accumulators = self.warp_tile[0] * self.warp_tile[1] // LANES * self.parts * self.accumulator.bytes // 4
        addresses = 16 if self.spec.dtype.bytes <= 2 else 28
        return accumulators + 2 * self.fragment_registers + addresses

    @property
    def spare_registers(self) -> int:
        """Those that it could do without, but should have before another block does."""
        return 0

    @property
    def resident(self) -> int:
        """The blocks that the compiler is told to fit on a multiprocessor."""
        wanted = max(self.registers + self.spare_registers, _LEAST_REGISTERS)
        by_registers = self.arch.registers // (self.threads * wanted)
        return max(1, min(by_registers, self.arch.shared_bytes // (self.table_bytes + 2 * self.stage_bytes)))

    @property
    def staged_dtype(self) -> DType:
        return self.spec.dtype.accumulator

    @property
    def epilogue_dtypes(self) -> Sequence[DType]:
        """The precisions that its epilogue has, the greatest first."""
        return (DTYPES["f64"], DTYPES["f32"]) if self.staged_dtype.name == "i32" else (self.staged_dtype,)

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
        if self.spec.dtype.is_complex and self.spec.e_op:
            yield "a YAML op is real, so a complex instance takes none"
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
            "staged_dtype": self.staged_dtype.constant,
            "math": self.epilogue_dtypes[0].constant,
            "threads": self.threads,
            "stages": self.stages,
            "stage_bytes": self.stage_bytes,
            "table_bytes": self.table_bytes,
            "k_table_length": 2 * self.k_table_half,
            "resident": self.resident,
            "k_step": self.granule[2],
            "row_step": self.row_steps,
            "shifts": int(self.shifts),
            "stores_runs": int(self.stores_runs),
            "flops_per_cycle": self.flops_per_cycle,
            "overlaps": int(self.arch.has_wgmma),
        }
