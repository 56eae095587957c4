"""Linear contractions on Hopper. The inputs are swapped: B's rows are wgmma's M, so that codes can reach it widened,
through registers, and so that a strip of any height is its N. Only tall tiles of e4m3 are not."""

from collections.abc import Iterator, Mapping, Sequence

from codegen.families.common.linear_kernel import B_DTYPE, HALVES, FastLinear
from codegen.hardware import mma
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DType
from codegen.hardware.nvidia import SM_90A, NvidiaArch
from codegen.kernel import CValue, Key, Value

ATOM_ROWS = 64
LINE_BYTES = 128
PASS_TOKENS = 32  # that the epilogue stores at a time
MAX_BOX_LINES = MAX_DEPTH = 256
MAX_WIDTHS = 4  # each of which has a main loop
MAX_REGISTERS = 192  # for sums and widened codes
MAX_STAGES = 16  # as in wgmma_linear/args.h
TABLE_COLUMNS = 6  # as in wgmma_linear/pipeline.j2
STAGING_BYTES = 8192  # for a warpgroup
_PAIR_INSTRUCTIONS = {"u4": 4.5, "e2m1": 7, "i8": 7, "e4m3": 8}  # counted from the kernel


class WgmmaLinear(FastLinear):
    family = "wgmma_linear"
    template = "wgmma_linear/kernel.cu.j2"
    compile_seconds = 4.0
    keys = (
        B_DTYPE,
        Key("warpgroups", "int", "how many warpgroups share a tile's rows: 1 or 2"),
        Key("block", "int", "the shortest block along K that has a scale of its own: 32, 64 or 128"),
    )

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        has_wgmma = isinstance(arch, NvidiaArch) and arch.has_wgmma
        return op == "contraction" and has_wgmma and dtype.name in (*HALVES, "e4m3", "i8")

    @property
    def promotes(self) -> bool:
        return self.spec.dtype.name == "e4m3"

    @property
    def swaps(self) -> bool:
        return not (self.promotes and self.spec.tile[0] % (2 * ATOM_ROWS) == 0)

    @property
    def lines(self) -> int:
        """The length of wgmma's M, in all."""
        return self.spec.tile[1 if self.swaps else 0]

    @property
    def warpgroups(self) -> int:
        return self.number("warpgroups", 2 if self.lines % (2 * ATOM_ROWS) == 0 else 1)

    @property
    def atoms(self) -> int:
        return self.lines // self.warpgroups // ATOM_ROWS

    @property
    def takes_turns(self) -> bool:
        return self.warpgroups == 2 and self.widens and self.spec.tile[0] > ATOM_ROWS

    @property
    def threads(self) -> int:
        return 128 * (1 + self.warpgroups)

    @property
    def scale_depth(self) -> int:
        if not self.widens:
            return LINE_BYTES if self.promotes else 0
        return self.number("block", 32 if self.b_dtype.name == "e2m1" else min(self.spec.tile[2], 128))

    @property
    def granule(self) -> int:
        tokens = self.spec.tile[0]
        if tokens < PASS_TOKENS or not self.swaps:
            return min(tokens, ATOM_ROWS)
        steps = range(PASS_TOKENS, tokens + 1, PASS_TOKENS)
        return next(step for step in steps if tokens % step == 0 and tokens <= MAX_WIDTHS * step)

    @property
    def widths(self) -> Sequence[int]:
        """The heights of a strip that it has a main loop for."""
        step = self.granule * (1 if self.swaps else self.warpgroups)
        return range(step, self.spec.tile[0] + 1, step)

    @property
    def instructions(self) -> Mapping[int, str]:
        table = mma.of_types(mma.instructions(self.spec.arch), self.spec.dtype)
        names = {each.n: each.name for each in table if each.kind == "wgmma"}
        return {n: names[n] for n in (self.widths if self.swaps else [self.spec.tile[1]])}

    @property
    def row_bytes(self) -> int:
        """Of B, in a step."""
        return self.spec.tile[2] * self.b_dtype.bits // 8

    @property
    def line_bytes(self) -> int:
        return min(self.row_bytes, LINE_BYTES)

    @property
    def batch_depth(self) -> int:
        """Of K, that is widened at a time."""
        return min(self.spec.tile[2], 128 // self.atoms)

    @property
    def partials(self) -> int:
        """The sums of lines of K that are in flight at once."""
        has_pairs = self.atoms * self.spec.tile[2] // LINE_BYTES % 2 == 0
        return self.promotes * (2 if has_pairs and self.spec.tile[0] <= ATOM_ROWS else 1)

    @property
    def registers(self) -> int:
        sums = (self.atoms + self.partials) * self.spec.tile[0 if self.swaps else 1] // 2
        return sums + (self.atoms * self.batch_depth // 4 if self.widens else 0)

    @property
    def resident(self) -> int:
        has_room = self.header_bytes + 3 * self.stage_bytes <= (SM_90A.shared_bytes - 1024) // 2
        return 2 if has_room and self.registers <= (64 if self.warpgroups == 1 else 48) else 1

    @property
    def producer_registers(self) -> int:
        return 48 if self.resident > 1 else 56 if self.registers <= 160 else 40

    @property
    def consumer_registers(self) -> int:
        at_launch = 65536 // self.resident // self.threads // 8 * 8
        return (3 * at_launch - self.producer_registers) // 2

    @property
    def slots(self) -> int:
        """In the queue of tiles."""
        return 4 if self.spec.tile[0] <= 64 else 2

    @property
    def stage_bytes(self) -> int:
        tokens, rows, depth = self.spec.tile
        scales = -(-tokens * 4 * depth // LINE_BYTES // 1024) * 1024 if self.promotes and self.swaps else 0
        return tokens * depth * self.spec.dtype.bytes + rows * self.row_bytes + scales

    @property
    def header_bytes(self) -> int:
        queue = self.slots * (32 + 4 * TABLE_COLUMNS * max(self.spec.tile[0], PASS_TOKENS) + 8 * self.spec.tile[1])
        return -(-(512 + queue) // 1024) * 1024 + self.warpgroups * STAGING_BYTES

    def faults(self) -> Iterator[str]:
        if faults := [*self.type_faults(), *self._shape_faults()]:
            yield from faults
            return
        if self.registers > MAX_REGISTERS:
            yield f"needs {self.registers} registers a thread for sums and codes; at most {MAX_REGISTERS} are free"
        if (needed := self.header_bytes + 2 * self.stage_bytes) > SM_90A.shared_bytes:
            yield f"needs {needed} bytes of shared memory for two stages; {self.spec.arch} has {SM_90A.shared_bytes}"

    def _shape_faults(self) -> Iterator[str]:
        tokens, rows, depth = self.spec.tile
        if self.warpgroups > 2:
            yield f"a tile can have at most 2 warpgroups, not {self.warpgroups}"
        elif self.lines not in (ATOM_ROWS * self.warpgroups, 2 * ATOM_ROWS * self.warpgroups):
            side = "width" if self.swaps else "height"
            yield f"a tile {side} of {self.lines} is not {ATOM_ROWS} or {2 * ATOM_ROWS} for each warpgroup"
        elif not self.swaps and rows not in (ATOM_ROWS, 2 * ATOM_ROWS):
            yield f"a tile of e4m3 with a height of {tokens} has a width of {ATOM_ROWS} or {2 * ATOM_ROWS}, not {rows}"
        if (tokens % PASS_TOKENS and tokens != PASS_TOKENS // 2) or tokens > MAX_BOX_LINES:
            yield f"a tile height of {tokens} is neither 16 nor a multiple of {PASS_TOKENS} up to {MAX_BOX_LINES}"
        if not (least := LINE_BYTES // self.spec.dtype.bytes) <= depth <= MAX_DEPTH or depth.bit_count() > 1:
            yield f"a tile depth of {depth} is not a power of two from {least} to {MAX_DEPTH}"
        if "block" in self.spec.options and not (
            self.widens and self.scale_depth in (32, 64, 128) and self.scale_depth <= depth
        ):
            yield "block is for codes that are widened, and is 32, 64 or 128, up to the tile's depth"

    def parameters(self) -> Mapping[str, Value]:
        block = {"block": self.scale_depth} if self.widens else {}
        return {**super().parameters(), "warpgroups": self.warpgroups, "swap": self.swaps, **block}

    def name_parts(self) -> Sequence[str]:
        return (*super().name_parts(), *([f"b{self.scale_depth}"] if self.widens else []), f"wg{self.warpgroups}")

    def needs(self) -> Mapping[str, CValue]:
        pair = _PAIR_INSTRUCTIONS[self.b_dtype.name] + 24 / self.scale_depth if self.widens else 0
        return {
            "traits": self.traits(),
            "threads": self.threads,
            "resident": self.resident,
            "granule": self.granule,
            "line_bytes": self.line_bytes,
            "header_bytes": self.header_bytes,
            "stage_bytes": self.stage_bytes,
            "promotes": int(self.promotes),
            "swaps": int(self.swaps),
            "weight_cycles": pair / 2 / self.spec.arch.issue_lanes,
        }
