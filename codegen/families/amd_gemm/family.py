"""Contractions on AMD GPUs: one template, with MFMA, WMMA or plain FMAs at its centre."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, cast

from codegen.families.amd_gemm.block import INTERLEAVED, PINGPONG, PINGPONG_WAVES, SCHEDULES, SIMPLE, Block
from codegen.families.amd_gemm.multiplier import FMAS, Multiplier, fma_multiplier, matrix_multiplier
from codegen.families.amd_gemm.schedule import Slot, interleave
from codegen.hardware import mma
from codegen.hardware.amd import AmdArch
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DType
from codegen.hardware.mma.amd import BY_GENERATION, AmdInstruction
from codegen.kernel import CValue, Kernel, Key, Shape, Value, shape_text

WAVES = Key("waves", "shape", "waves along M and N, such as 2x2", rank=2)
STAGES = Key("stages", "int", "tiles of K in LDS: 1 or 2, or more with loads straight into LDS")
SCHEDULE = Key("schedule", "word", "the order of the main loop", SCHEDULES)
STREAM_K = Key("stream_k", "bool", "share the last tiles' K out evenly among the compute units")
MMA = Key("mma", "shape", "the matrix instruction's M, N and K, such as 32x32x8", rank=3)

_WAVE_COUNTS = (4, 8, 16, 2, 1)  # in order of preference
_INTERLEAVED_FRAGMENTS = 32  # a wave with fewer leaves room for other waves, which hide its waits

# WMMA and FMA kernels hide latency with other waves, so they should leave room for some.
_LIGHT_ACCUMULATOR_REGISTERS = 64
_LIGHT_REGISTERS = 224


def _instructions(arch: AmdArch, dtype: DType) -> list[AmdInstruction]:
    return mma.of_types(BY_GENERATION[arch.generation.name], dtype.real_part)


class AmdGemm(Kernel):
    template = "amd_gemm/kernel.hip.j2"
    priority = 10
    has_layouts = True
    yaml_op_roles = ("e_op",)
    compile_seconds = 0.4
    grouped = False
    flags = ("-fno-vectorize", "-fno-slp-vectorize")  # the template is already vectorised

    @property
    def arch(self) -> AmdArch:
        return cast("AmdArch", self.spec.arch)

    @property
    @abstractmethod
    def multiplier(self) -> Multiplier | None:
        """None if the entry names an instruction that the arch lacks."""

    def _wave_grids(self) -> Iterator[Shape]:
        """Squarer wave tiles come first, since they read the least from LDS."""
        if "waves" in self.spec.options:
            yield cast("Shape", self.spec.options["waves"])
            return
        m, n, _ = self.spec.tile
        for count in (PINGPONG_WAVES,) if self.spec.options.get("schedule") == PINGPONG else _WAVE_COUNTS:
            grids = [(rows, count // rows) for rows in (1, 2, 4, 8, 16) if rows <= count]
            yield from sorted(grids, key=lambda grid: m / grid[0] + n / grid[1])

    def _default_schedule(self, block: Block) -> str:
        interleaved = replace(block, schedule=INTERLEAVED)
        if SCHEDULE not in self.keys or block.generation.accumulator_file or any(block.shape_faults()):
            return SIMPLE
        if block.stages > 2:
            return INTERLEAVED
        is_large = block.a.fragments * block.b.fragments >= _INTERLEAVED_FRAGMENTS
        return INTERLEAVED if is_large and not any(interleaved.faults()) else SIMPLE

    def _scheduled(self, block: Block) -> Block:
        return replace(block, schedule=str(self.spec.options.get("schedule") or self._default_schedule(block)))

    def _with_best_stages(self, single: Block) -> Block:
        """A second stage saves a barrier, which matters less than a second block on the compute unit."""
        if "stages" in self.spec.options or single.stages > 1:
            return single
        double = self._scheduled(replace(single, stages=2))
        if any(double.faults()) or self._is_heavy(double):
            return single
        return double if double.resident_blocks >= min(single.resident_blocks, 2) else single

    @cached_property
    def block(self) -> Block:
        """The first that works and is not too heavy; failing that, the nearest."""
        assert self.multiplier
        assert self.spec.layout
        a, b = self.spec.layout.split("_")
        least_stages = 1 if self.spec.options.get("schedule", SIMPLE) == SIMPLE else 2
        nearest: tuple[tuple[bool, ...], Block] | None = None
        for waves in self._wave_grids():
            block = Block(
                arch=self.arch,
                multiplier=self.multiplier,
                tile=self.spec.tile,
                k_contiguous=(a == "mk", b == "nk"),
                waves=waves,
                stages=cast("int", self.spec.options.get("stages", least_stages)),
                stream_k=bool(self.spec.options.get("stream_k")),
            )
            block = self._scheduled(block)
            flaws = (any(block.shape_faults()), any(block.faults()), self._is_heavy(block))
            if not nearest or flaws < nearest[0]:
                nearest = flaws, block
            if not any(flaws):
                break
        assert nearest
        return self._with_best_stages(nearest[1])

    @property
    def slots(self) -> list[Slot]:
        return interleave(self.block)

    def _is_heavy(self, block: Block) -> bool:
        return not self.family.startswith("mfma") and (
            block.accumulator_registers > _LIGHT_ACCUMULATOR_REGISTERS or block.registers > _LIGHT_REGISTERS
        )

    def faults(self) -> Iterator[str]:
        if not self.multiplier:
            shapes = ", ".join(shape_text(each.shape) for each in _instructions(self.arch, self.spec.dtype))
            yield f"the matrix instructions of {self.arch} for {self.spec.dtype} are {shapes}"
        elif self.spec.dtype.is_complex and self.spec.e_op:
            yield "a YAML op is real, so a complex instance takes none"
        else:
            yield from self.block.faults()

    def parameters(self) -> Mapping[str, Value]:
        block = self.block
        shape = {"mma": block.multiplier.instruction.shape} if block.multiplier.instruction else {}
        grouped = {"grouped": True} if self.grouped else {}
        schedule = {"schedule": block.schedule} if SCHEDULE in self.keys else {}
        flags = {name: True for name, has in (("direct", block.loads_direct), ("stream_k", block.stream_k)) if has}
        loop: dict[str, Value] = {"waves": block.waves, "stages": block.stages, **schedule, **flags}
        return {**loop, **shape, "instruction": block.multiplier.name, **grouped}

    def name_parts(self) -> Sequence[str]:
        block = self.block
        shape = [f"i{shape_text(block.multiplier.instruction.shape)}"] if block.multiplier.instruction else []
        schedule = [block.schedule] if block.schedule != self._default_schedule(block) else []
        return (*shape, f"w{shape_text(block.waves)}", f"s{block.stages}", *schedule, *["streamk"] * block.stream_k)

    def needs(self) -> Mapping[str, CValue]:
        block, epilogue = self.block, self.block.epilogue
        return {
            "dtype": "TWK_F32" if self.spec.dtype.name == "tf32" else self.spec.dtype.constant,
            "k_contiguous": block.k_contiguous,
            "math": epilogue.math.constant,
            "store_vector": epilogue.width,
            "wide_dtypes": " | ".join(f"1U << {wide.dtype.constant}" for wide in epilogue.wide),
            "buffer_flags": f"{block.generation.buffer_flags:#010x}",
            "loops_over_runs": block.loops_over_runs,
            "is_grouped": self.grouped,
            "is_stream_k": block.stream_k,
            "threads": block.threads,
            "passes": epilogue.passes,
            "resident_blocks": block.resident_blocks,
            "simds": block.generation.simds,
            "tiles_in_flight": max(block.stages - 1, 1),
            "multiply_cycles": block.multiply_cycles,
            "lds_cycles": block.lds_cycles,
            "stall_cycles": block.stall_cycles,
        }


class _MatrixGemm(AmdGemm):
    keys: ClassVar[tuple[Key, ...]] = (WAVES, STAGES, MMA)

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        if op != "contraction" or not isinstance(arch, AmdArch):
            return False
        return any(each.kind == cls.family for each in _instructions(arch, dtype))

    @cached_property
    def multiplier(self) -> Multiplier | None:
        """The selector's choice for the smallest fragment whose step fits the tile; or else one to blame."""
        shape, tile_k, dtype = self.spec.options.get("mma"), self.spec.tile[2], self.spec.dtype
        named = [each for each in _instructions(self.arch, dtype) if shape in (None, each.shape)]
        fitting = [each for each in named if matrix_multiplier(each).for_type(dtype).step_k <= tile_k]
        best = mma.best(fitting, 16, 16, tile_k) or mma.best(fitting, 32, 32, tile_k) or next(iter(named), None)
        return matrix_multiplier(best).for_type(dtype) if best else None


class MfmaGemm(_MatrixGemm):
    family = "mfma"
    keys = (WAVES, STAGES, MMA, SCHEDULE, STREAM_K)


class GroupedMfmaGemm(_MatrixGemm):
    """Its layout must not be contiguous along the mode that the offsets cut."""

    family = "mfma_grouped"
    keys = (WAVES, STAGES, MMA, SCHEDULE)
    priority = -2
    grouped = True

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return MfmaGemm.serves(op, arch, dtype)


class WmmaGemm(_MatrixGemm):
    family = "wmma"


class FmaGemm(AmdGemm):
    family = "fma"
    keys = (WAVES, STAGES)

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        if op != "contraction" or not isinstance(arch, AmdArch):
            return False
        return dtype.real_part.name in FMAS and not _instructions(arch, dtype)

    @cached_property
    def multiplier(self) -> Multiplier:
        return fma_multiplier(self.arch, self.spec.dtype.real_part).for_type(self.spec.dtype)
