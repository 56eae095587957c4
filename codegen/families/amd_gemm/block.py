"""One way for a block to compute a tile, with the registers, LDS and cycles that it takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import gcd

from codegen.families.amd_gemm.epilogue import OFFSET_TABLE_BYTES, Epilogue
from codegen.families.amd_gemm.multiplier import CHUNK_BYTES, Multiplier
from codegen.families.amd_gemm.operand import SLOTS, Operand
from codegen.hardware.amd import LANE_REGISTERS, AmdArch, Generation

MAX_THREADS = 1024
BLOCK_SIMDS = 4  # a block spreads over a compute unit on CDNA, and over a pair of them on RDNA
CHUNK_REGISTERS = CHUNK_BYTES // 4
LOOP_REGISTERS = 20  # for indices, and for what the scheduler keeps in flight
EPILOGUE_REGISTERS = 64
LDS_LATENCY_CYCLES = 128
BARRIER_CYCLES = 48


@dataclass(frozen=True, kw_only=True)
class Block:
    """The properties after `shape_faults` make sense only if there are none."""

    arch: AmdArch
    multiplier: Multiplier
    tile: tuple[int, ...]
    k_contiguous: tuple[bool, bool]
    waves: tuple[int, ...]  # along M and N
    stages: int

    @property
    def generation(self) -> Generation:
        return self.arch.generation

    @property
    def element_bytes(self) -> int:
        return self.multiplier.dtype.bytes

    @property
    def vector(self) -> int:
        return CHUNK_BYTES // self.element_bytes

    @property
    def wave_count(self) -> int:
        return self.waves[0] * self.waves[1]

    @property
    def threads(self) -> int:
        return self.wave_count * self.arch.wave_size

    def shape_faults(self) -> Iterator[str]:
        multiplier, tile_k = self.multiplier, self.tile[2]
        for side, rows, waves, fragment in zip("mn", self.tile, self.waves, (multiplier.m, multiplier.n), strict=False):
            if rows % (waves * fragment):
                yield f"a tile of {side}={rows} does not divide among {waves} waves in fragments of {fragment}"
            elif rows // waves % SLOTS or rows % self.vector:
                yield f"a tile of {side}={rows} must be a multiple of {max(self.vector, SLOTS * waves)}"
        if tile_k < multiplier.step_k or tile_k & (tile_k - 1):
            yield f"a tile of k={tile_k} must be a power of two, and at least {multiplier.step_k} for {multiplier.name}"
        elif tile_k // self.vector > gcd(self.threads, self.arch.wave_size):
            yield f"a tile of k={tile_k} is more than the {self.arch.wave_size * self.vector} that a wave loads at once"
        if self.threads > MAX_THREADS:
            yield f"{self.wave_count} waves are {self.threads:,} threads; a block can have {MAX_THREADS:,}"

    def _operand(self, side: int, lds_start: int) -> Operand:
        return Operand(
            name="ab"[side],
            k_contiguous=self.k_contiguous[side],
            rows=self.tile[side],
            tile_k=self.tile[2],
            element_bytes=self.element_bytes,
            threads=self.threads,
            waves=self.waves[side],
            fragment_rows=(self.multiplier.m, self.multiplier.n)[side],
            lane_row=self.multiplier.lane_rows[side],
            lds_start=lds_start,
        )

    @cached_property
    def a(self) -> Operand:
        return self._operand(0, 0)

    @cached_property
    def b(self) -> Operand:
        return self._operand(1, self.a.bytes)

    @property
    def k_vector(self) -> int:
        """Elements along K that one load covers, in either operand."""
        return self.vector if any(self.k_contiguous) else 1

    @property
    def steps(self) -> int:
        return self.tile[2] // self.multiplier.step_k

    @property
    def reads_ahead(self) -> bool:
        """Whether a step's fragments are read during the step before. RDNA has other waves to run instead."""
        return self.steps > 1 and self._has_accumulator_registers

    @property
    def _has_accumulator_registers(self) -> bool:
        return self.multiplier.instruction is not None and self.multiplier.instruction.kind == "mfma"

    @property
    def stage_bytes(self) -> int:
        return self.a.bytes + self.b.bytes

    @cached_property
    def epilogue(self) -> Epilogue:
        blocks = self._resident_blocks(self.stages * self.stage_bytes)
        return Epilogue(
            multiplier=self.multiplier,
            fragments=(self.a.fragments, self.b.fragments),
            waves=self.wave_count,
            table_bytes=OFFSET_TABLE_BYTES * (self.tile[0] + self.tile[1]),
            free_bytes=self.arch.shared_bytes // blocks,
            fair_bytes=self.arch.shared_bytes // min(blocks, 2),
        )

    @property
    def lds_bytes(self) -> int:
        return max(self.stages * self.stage_bytes, self.epilogue.lds_bytes)

    @property
    def accumulator_registers(self) -> int:
        return self.tile[0] * self.tile[1] // self.threads * self.multiplier.dtype.accumulator.bytes // 4

    @cached_property
    def other_registers(self) -> int:
        """An estimate: fragments, loads in flight with their offsets, and LDS addresses."""
        fragments = (self.a.fragments + self.b.fragments) * self.multiplier.chunks * CHUNK_REGISTERS
        fragments *= 2 if self.reads_ahead else 1
        loads = (self.a.loads + self.b.loads) * (CHUNK_REGISTERS + 1)
        unrolled_steps = self.steps if self.multiplier.instruction else 1
        addresses = sum(
            unrolled_steps * self.multiplier.chunks if x.k_contiguous else min(x.vector, SLOTS) + x.fragments
            for x in (self.a, self.b)
        )
        return max(fragments + loads + addresses * self.stages + LOOP_REGISTERS, EPILOGUE_REGISTERS)

    @property
    def registers(self) -> int:
        """What a wave takes of a SIMD's `simd_registers`."""
        if self.generation.accumulator_file and self._has_accumulator_registers:
            return max(self.accumulator_registers, self.other_registers)
        return self.accumulator_registers + self.other_registers

    @property
    def needs_accumulator_registers(self) -> bool:
        return self.accumulator_registers + self.other_registers > LANE_REGISTERS and self._has_accumulator_registers

    @property
    def loops_over_runs(self) -> bool:
        """Whether it takes a K of several modes."""
        return not self.needs_accumulator_registers

    @property
    def _block_waves_on_simd(self) -> int:
        return -(-self.wave_count // BLOCK_SIMDS)

    def faults(self) -> Iterator[str]:
        if faults := list(self.shape_faults()):
            yield from faults
            return
        if self.lds_bytes > self.arch.shared_bytes:
            yield f"needs {self.lds_bytes:,} bytes of LDS; {self.arch} has {self.arch.shared_bytes:,}"
        files = 2 if self._has_accumulator_registers else 1
        limit = min(self.generation.simd_registers // self._block_waves_on_simd, files * LANE_REGISTERS)
        if self.registers > limit:
            yield f"needs about {self.registers} registers in a lane; {self.wave_count} waves can have {limit}"
        elif (most := max(self.accumulator_registers, self.other_registers)) > LANE_REGISTERS:
            yield f"needs about {most} registers of one kind in a lane; there are {LANE_REGISTERS}"

    def _resident_blocks(self, lds_bytes: int) -> int:
        waves = min(self.generation.simd_registers // self.registers, self.generation.max_waves)
        return max(min(waves * self.generation.simds // self.wave_count, self.arch.shared_bytes // lds_bytes), 1)

    @property
    def resident_blocks(self) -> int:
        """On one compute unit."""
        return self._resident_blocks(self.lds_bytes)

    @property
    def simd_waves(self) -> int:
        """How many waves the compiler must leave room for on a SIMD."""
        return 2 if 2 * self.registers <= self.generation.simd_registers and self.resident_blocks > 1 else 1

    @property
    def multiply_cycles(self) -> int:
        """Of a compute unit, for one tile of K."""
        return 2 * self.tile[0] * self.tile[1] * self.tile[2] // self.multiplier.flops_per_cycle

    @property
    def lds_cycles(self) -> int:
        """Likewise. Lanes that read the same chunk still take their turn, and writes go at half the rate of reads."""
        reads = (self.a.fragments + self.b.fragments) * self.multiplier.chunks * self.steps
        return (reads * self.threads * CHUNK_BYTES + 2 * self.stage_bytes) // (4 * self.generation.lds_banks)

    @property
    def stall_cycles(self) -> int:
        """In which a block does nothing, in one tile of K: at barriers, and waiting for its first fragments."""
        return LDS_LATENCY_CYCLES + BARRIER_CYCLES * (3 - self.stages)
