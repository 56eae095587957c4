"""Linear contractions on mma.sync, MFMA and WMMA. B streams from memory straight into registers, where it is widened.

Any order of K will do if both inputs share it. So a lane multiplies whole 16-byte chunks of a row of B as they lie,
by the elements of A that match them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from codegen.families.common.linear_kernel import B_DTYPE, FRAGMENT_ROWS, HALVES, FastLinear
from codegen.hardware import mma
from codegen.hardware.amd import AmdArch
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DTYPES, DType
from codegen.hardware.mma.amd import AmdInstruction
from codegen.hardware.nvidia import NvidiaArch
from codegen.kernel import CValue, Key, Value

CHUNK_BITS = 128
PROMOTED_DEPTH = 128  # of the blocks of e4m3 whose sums are scaled
MX_DEPTH = 32
STAGED_WAVES = 4
MAX_THREADS = 512
MAX_REGISTERS = 200  # for sums and loads
SHARED_BYTES = 48 * 1024
_MX_FORMATS = {"e4m3": 0, "e2m1": 4}
# Counted from common/widen.h: the instructions that a pair of codes takes, with packed arithmetic and without.
_PAIR_INSTRUCTIONS = {"u4": (4.5, 10.5), "e2m1": (6, 12), "i8": (5.5, 12), "e4m3": (6.5, 14)}


@dataclass(frozen=True)
class Multiplier:
    """A matrix instruction with 16 rows of B as its first operand, and `tokens` rows of A as its second."""

    name: str
    tokens: int
    k_groups: int  # sets of lanes that hold different parts of a row
    operand_bytes: int  # of one row, in a lane
    flops_per_cycle: int
    amd: AmdInstruction | None = None

    @property
    def lane_rows(self) -> int:
        return 1 if self.amd else 2

    @property
    def results(self) -> int:
        return self.amd.result_count if self.amd else 4


def _multiplier(arch: Arch, dtype: DType, *, is_mx: bool = False) -> Multiplier | None:
    if isinstance(arch, NvidiaArch):
        if dtype.name == "e4m3":  # which the table leaves out, since Hopper runs it at the rate of f16
            name = "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32"
            return Multiplier(name, 8, 4, 8, 2048) if arch.has_wgmma and not is_mx else None
        best = mma.best(mma.of_types(mma.instructions(arch), dtype), FRAGMENT_ROWS, 8, 32)
        return Multiplier(best.name, 8, 4, 8, best.flops_per_cycle) if best and not is_mx else None
    table = [each for each in mma.instructions(arch) if isinstance(each, AmdInstruction)]
    fitting = mma.of_types(table, dtype) or (mma.of_types(table, DTYPES["e4m3fnuz"]) if dtype.name == "e4m3" else [])
    found = mma.best(fitting, FRAGMENT_ROWS, FRAGMENT_ROWS, PROMOTED_DEPTH)
    if not found or (is_mx and "f8f6f4" not in found.name):
        return None
    return Multiplier(found.name, FRAGMENT_ROWS, found.k_groups, found.operand_bytes, found.flops_per_cycle, found)


class MmaLinear(FastLinear):
    family = "mma_linear"
    template = "mma_linear/kernel.j2"
    compile_seconds = 1.5
    keys = (
        B_DTYPE,
        Key("split", "int", "how many waves share K; with 1, four share the tile's width and A goes through LDS"),
        Key("stages", "int", "how many steps of B a wave has in its registers"),
        Key("mx", "bool", "use the instruction that applies an e8m0 scale to each 32 elements of both inputs"),
        Key("a_dtype", "word", "how A is stored, for mx", words=tuple(_MX_FORMATS)),
    )

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return op == "contraction" and dtype.name in (*HALVES, "e4m3", "i8") and _multiplier(arch, dtype) is not None

    @property
    def is_mx(self) -> bool:
        return bool(self.spec.options.get("mx", False))

    @cached_property
    def multiplier(self) -> Multiplier:
        found = _multiplier(self.spec.arch, self.spec.dtype)
        assert found
        return found

    @property
    def promotes(self) -> bool:
        return self.spec.dtype.name == "e4m3" and not self.is_mx

    @property
    def needs_fnuz(self) -> bool:
        return self.multiplier.amd is not None and self.multiplier.amd.a.name == "e4m3fnuz"

    @property
    def mx_formats(self) -> tuple[int, int]:
        return _MX_FORMATS[self.b_dtype.name], _MX_FORMATS[self.a_dtype.name]

    @property
    def split(self) -> int:
        return self.number("split", 1)

    @property
    def stages(self) -> int:
        return self.number("stages", 2)

    @property
    def is_staged(self) -> bool:
        return self.split == 1

    @property
    def waves(self) -> int:
        return STAGED_WAVES if self.is_staged else self.split

    @property
    def threads(self) -> int:
        return self.waves * self.spec.arch.wave_size

    @property
    def wave_rows(self) -> int:
        return self.spec.tile[1] // (STAGED_WAVES if self.is_staged else 1)

    @property
    def chunks(self) -> int:
        """Of a row of B, that a lane loads in a step."""
        return self.spec.tile[2] * self.b_dtype.bits // CHUNK_BITS // self.multiplier.k_groups

    @property
    def vectors(self) -> int:
        """Likewise of A."""
        return self.spec.tile[2] * self.a_dtype.bits // CHUNK_BITS // self.multiplier.k_groups

    @property
    def operand_vectors(self) -> int:
        """That one multiplication, or several in a row, takes."""
        return max(self.multiplier.operand_bytes * 8 // CHUNK_BITS, 1)

    @property
    def scale_depth(self) -> int:
        if self.widens:
            return CHUNK_BITS // self.b_dtype.bits
        return MX_DEPTH if self.is_mx else PROMOTED_DEPTH if self.promotes else 0

    @property
    def registers(self) -> int:
        """Of a lane: its sums, and what it has loaded."""
        tokens, wave = self.spec.tile[0], self.spec.arch.wave_size
        rows = self.wave_rows // FRAGMENT_ROWS * self.multiplier.lane_rows
        row_vectors = self.vectors * self.multiplier.k_groups
        a = tokens * row_vectors // self.threads if self.is_staged else tokens // self.multiplier.tokens * self.vectors
        return (
            tokens * self.wave_rows // wave + rows * (3 + self.stages * self.chunks * (6 if self.widens else 4)) + 4 * a
        )

    @property
    def resident(self) -> int:
        """Blocks on a unit, with some registers to spare."""
        arch = self.spec.arch
        total = (
            arch.generation.simds * arch.generation.simd_registers * arch.wave_size
            if isinstance(arch, AmdArch)
            else 65536
        )
        return max(1, min(4, total // self.threads // (self.registers + 44)))

    @property
    def shared_bytes(self) -> int:
        tokens, rows, depth = self.spec.tile
        if self.is_staged:
            return tokens * (depth * self.a_dtype.bits // 8 + 64)
        return self.split * tokens * (rows + 4) * 4

    def faults(self) -> Iterator[str]:
        if faults := list(self._shape_faults()):
            yield from faults
            return
        if self.registers > MAX_REGISTERS:
            yield f"a lane would hold {self.registers} registers of sums and loads; it can hold {MAX_REGISTERS}"
        if self.shared_bytes > SHARED_BYTES:
            yield f"needs {self.shared_bytes} bytes of shared memory; it can have {SHARED_BYTES}"

    def type_faults(self) -> Iterator[str]:
        if not self.is_mx:
            yield from super().type_faults()
            if self.a_dtype != self.spec.dtype:
                yield "only an mx instance has an a_dtype"
        elif not _multiplier(self.spec.arch, self.spec.dtype, is_mx=True) or self.b_dtype.name not in _MX_FORMATS:
            yield "mx needs CDNA 4, the dtype e4m3, and codes of e4m3 or e2m1"

    def _shape_faults(self) -> Iterator[str]:
        if faults := list(self.type_faults()):
            yield from faults
            return
        (tokens, rows, depth), multiplier = self.spec.tile, self.multiplier
        if tokens % multiplier.tokens:
            yield f"a tile height of {tokens} is not a multiple of {multiplier.tokens}"
        if rows.bit_count() > 1 or self.wave_rows < FRAGMENT_ROWS:
            least = FRAGMENT_ROWS * (STAGED_WAVES if self.is_staged else 1)
            yield f"a tile width of {rows} is not a power of two from {least} up"
        lane_depth = max(CHUNK_BITS // self.b_dtype.bits, self.operand_vectors * CHUNK_BITS // self.spec.dtype.bits)
        if self.spec.dtype.name == "e4m3" and depth != PROMOTED_DEPTH:
            yield f"a tile of e4m3 has a depth of {PROMOTED_DEPTH}, not {depth}"
        elif depth % (lane_depth * multiplier.k_groups):
            yield f"a tile depth of {depth} is not a multiple of {lane_depth * multiplier.k_groups}"
        elif self.is_staged and (
            self.threads % (row := self.vectors * multiplier.k_groups) or tokens * row % self.threads
        ):
            yield f"{self.threads} threads cannot share {tokens} rows of {row} vectors evenly"
        if self.threads > MAX_THREADS:
            yield f"a block would have {self.threads} threads; it can have {MAX_THREADS}"
        if self.stages not in range(2, 5):
            yield f"takes 2 to 4 stages, not {self.stages}"

    def parameters(self) -> Mapping[str, Value]:
        mx: Mapping[str, Value] = {"mx": True, "a_dtype": self.a_dtype.name} if self.is_mx else {}
        own: Mapping[str, Value] = {"split": self.split, "stages": self.stages, "instruction": self.multiplier.name}
        return {**super().parameters(), **own, **mx}

    def name_parts(self) -> Sequence[str]:
        mx = [f"mx{self.a_dtype}"] if self.is_mx else []
        return (*super().name_parts(), *mx, f"k{self.split}", f"s{self.stages}")

    def needs(self) -> Mapping[str, CValue]:
        arch = self.spec.arch
        is_packed = arch.backend == "cuda" or (self.spec.dtype.name == "f16" and self.b_dtype.name != "e4m3")
        instructions = _PAIR_INSTRUCTIONS[self.b_dtype.name][not is_packed] / 2 if self.widens else 0.25
        copies = arch.wave_size * self.multiplier.lane_rows // FRAGMENT_ROWS // self.multiplier.k_groups
        return {
            "traits": self.traits(),
            "threads": self.threads,
            "split": self.split,
            "resident": self.resident,
            "is_mx": int(self.is_mx),
            "flops_per_cycle": self.multiplier.flops_per_cycle,
            "weight_cycles": (instructions + 2.25 * self.needs_fnuz) * copies / arch.issue_lanes,
        }
