"""One way for a block to compute a tile, with the registers, LDS and cycles that it takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import gcd

from codegen.families.amd_gemm.epilogue import OFFSET_TABLE_BYTES, Epilogue
from codegen.families.amd_gemm.multiplier import CHUNK_BYTES, Multiplier
from codegen.families.amd_gemm.operand import SLOTS, DirectOperand, Operand
from codegen.hardware.amd import LANE_REGISTERS, AmdArch, Generation

MAX_THREADS = 1024
BLOCK_SIMDS = 4  # a block spreads over a compute unit on CDNA, and over a pair of them on RDNA
CHUNK_REGISTERS = CHUNK_BYTES // 4
LOOP_REGISTERS = 20  # for indices, and for what the scheduler keeps in flight
EPILOGUE_REGISTERS = 64
LDS_LATENCY_CYCLES = 128
BARRIER_CYCLES = 48
MAX_LOADS_IN_FLIGHT = 63  # that a wait can count
PINGPONG_WAVES = 2 * BLOCK_SIMDS

SIMPLE, INTERLEAVED, PINGPONG = SCHEDULES = ("simple", "interleaved", "pingpong")  # each names its template


@dataclass(frozen=True, kw_only=True)
class Block:
    """The properties after `shape_faults` make sense only if there are none."""

    arch: AmdArch
    multiplier: Multiplier
    tile: tuple[int, ...]
    k_contiguous: tuple[bool, bool]
    waves: tuple[int, ...]  # along M and N
    stages: int
    schedule: str = SIMPLE
    stream_k: bool = False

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

    @property
    def _loads_divide_evenly(self) -> bool:
        return all(rows * self.tile[2] % (self.vector * self.threads) == 0 for rows in self.tile[:2])

    @property
    def loads_direct(self) -> bool:
        """Whether loads go straight into LDS. Transposing reads exist only for elements of one or two bytes."""
        if self.schedule == SIMPLE or not self.generation.direct_loads or not self._loads_divide_evenly:
            return False
        has_time = self.schedule == INTERLEAVED or self._has_slack
        return has_time and self.multiplier.m == 16 and (self.element_bytes <= 2 or all(self.k_contiguous))

    @property
    def _has_slack(self) -> bool:
        """Whether a load that starts in a tile's first step has a further step to arrive in."""
        return self.steps > 1 or self.stages > 2

    @property
    def fetches_b_late(self) -> bool:
        """Whether B's loads into LDS wait for the next trip of the loop, so that they do not queue behind A's."""
        return self.loads_direct and self.schedule == INTERLEAVED and self._has_slack

    def _schedule_faults(self) -> Iterator[str]:
        if self.stages > 2 and not self.loads_direct:
            yield f"takes 1 or 2 stages, not {self.stages}"
        elif (
            in_flight := (self.stages - 1) * (self.a.loads + self.b.loads)
        ) > MAX_LOADS_IN_FLIGHT and self.loads_direct:
            yield f"{self.stages} stages keep {in_flight} loads in flight; a wave can count {MAX_LOADS_IN_FLIGHT}"
        if self.schedule == SIMPLE:
            return
        if self.multiplier.dtype.is_complex:
            yield f"the {self.schedule} schedule takes no complex type"
        elif self.stages == 1:
            yield f"the {self.schedule} schedule needs 2 stages or more"
        elif self.schedule == PINGPONG and self.wave_count != PINGPONG_WAVES:
            yield f"the {PINGPONG} schedule needs {PINGPONG_WAVES} waves, not {self.wave_count}"
        elif self.schedule == INTERLEAVED and (self.a.fragments % 2 or self.b.fragments % 2):
            yield f"the {INTERLEAVED} schedule cannot halve a wave's {self.a.fragments}x{self.b.fragments} fragments"
        elif self.schedule == INTERLEAVED and any(x.tile_patches % self.threads for x in (self.a, self.b)):
            yield f"the {INTERLEAVED} schedule needs tiles of A and B that divide evenly among {self.threads} threads"

    def _operand(self, side: int, lds_start: int) -> Operand:
        return (DirectOperand if self.loads_direct else Operand)(
            name="ab"[side],
            k_contiguous=self.k_contiguous[side],
            rows=self.tile[side],
            tile_k=self.tile[2],
            element_bytes=self.element_bytes,
            threads=self.threads,
            waves=self.waves[side],
            fragment_rows=(self.multiplier.m, self.multiplier.n)[side],
            fragment_chunks=self.multiplier.chunks,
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
        """Whether the next step's fragments have registers of their own. RDNA has other waves to run instead."""
        return self.schedule == SIMPLE and self.steps > 1 and self._has_accumulator_registers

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
        loads = (self.a.loads + self.b.loads) * (1 if self.loads_direct else CHUNK_REGISTERS + 1)
        unrolled_steps = self.steps if self.multiplier.instruction else 1
        addresses = sum(
            unrolled_steps * self.multiplier.chunks if x.k_contiguous else min(x.vector, SLOTS) + x.fragments
            for x in (self.a, self.b)
        )
        copies = self.stages if self.schedule == SIMPLE else 1
        return max(fragments + loads + addresses * copies + LOOP_REGISTERS, EPILOGUE_REGISTERS)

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
        return not self.needs_accumulator_registers and not self.stream_k

    @property
    def _block_waves_on_simd(self) -> int:
        return -(-self.wave_count // BLOCK_SIMDS)

    def faults(self) -> Iterator[str]:
        if faults := list(self.shape_faults()):
            yield from faults
            return
        yield from self._schedule_faults()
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
        if self.schedule != SIMPLE:
            return BARRIER_CYCLES * (2 * self.steps if self.schedule == PINGPONG else 1)
        return LDS_LATENCY_CYCLES + BARRIER_CYCLES * (3 - self.stages)
