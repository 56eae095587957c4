"""Hopper contractions: a producer warpgroup feeds wgmma by TMA. One kernel takes every layout and built-in epilogue."""

from collections.abc import Iterator, Mapping, Sequence

from codegen.hardware import mma
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DTYPES, DType
from codegen.hardware.mma.instruction import Instruction
from codegen.hardware.nvidia import SM_90A, NvidiaArch
from codegen.kernel import CValue, Kernel, Key, Shape, Value

WARPGROUP_THREADS = 128
SLAB_ROWS = 64  # of one wgmma
COLUMN_STEP = 16  # of one stmatrix
MAX_BOX_LINES = 256  # of one TMA load

# As in wgmma/args.h.
LINE_BYTES = 128
HEADER_BYTES = 2048
STRIP_BYTES = 2048
MAX_STAGES = 16

STARTING_REGISTERS = 168  # of each thread, when three warpgroups have them all
FEW_SUMS = 96  # with no more, the consumers can spare the registers that realigning likes
ROOMY_SUMS = 160  # with more, the epilogue needs registers that the producer would like
MAX_SUMS = 192
CONSUMER_REGISTERS = ((FEW_SUMS, 208), (128, 224), (ROOMY_SUMS, 232), (MAX_SUMS, 240))  # by the most sums
MAX_RESIDENT_SUMS = 64  # of the 128 registers that a thread has when two blocks share a multiprocessor


class WgmmaKernel(Kernel):
    family = "wgmma"
    template = "wgmma/kernel.cu.j2"
    priority = 20
    yaml_op_roles = ("e_op",)
    compile_seconds = 5.0
    keys = (
        Key(
            "schedule",
            "word",
            "whether a block's consumers share one tile, or take turns so that one stores while the other multiplies",
            words=("cooperative", "pingpong"),
        ),
        Key("warpgroups", "int", "how many warpgroups share a tile's rows: 1 or 2"),
        Key("stages", "int", "the most steps of K in shared memory; a plan uses as many as fit"),
        Key("swap", "bool", "exchange A and B, so that a tile's height need only be a multiple of 16"),
    )

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        has_wgmma = isinstance(arch, NvidiaArch) and arch.has_wgmma
        return op == "contraction" and has_wgmma and dtype.name in {"f16", "bf16", "e4m3", "e5m2", "i8", "tf32"}

    @property
    def swaps(self) -> bool:
        return bool(self.spec.options.get("swap", False))

    @property
    def tile(self) -> Shape:
        """As wgmma sees it."""
        m, n, k = self.spec.tile
        return (n, m, k) if self.swaps else (m, n, k)

    @property
    def schedule(self) -> str:
        return str(self.spec.options.get("schedule", "cooperative"))

    @property
    def teams(self) -> int:
        return 2 if self.schedule == "pingpong" else 1

    @property
    def warpgroups(self) -> int:
        rows = self.tile[0]
        return self._int_option("warpgroups", 2 if self.teams == 1 and rows % (2 * SLAB_ROWS) == 0 else 1)

    @property
    def stages(self) -> int:
        return self._int_option("stages", MAX_STAGES)

    @property
    def consumers(self) -> int:
        return self.teams * self.warpgroups

    @property
    def threads(self) -> int:
        return (1 + self.consumers) * WARPGROUP_THREADS

    @property
    def promotes(self) -> bool:
        return self.spec.dtype.name in {"e4m3", "e5m2"}

    @property
    def has_integer_sums(self) -> bool:
        return self.spec.dtype.accumulator_name == "i32"

    @property
    def plain_dtype(self) -> DType:
        """The type of E that has a store of its own beside the general epilogue."""
        return DTYPES["f16" if self.spec.dtype.name == "f16" else "bf16"]

    @property
    def transposes(self) -> bool:
        """Whether wgmma can read operands of this type whose K is not contiguous."""
        return self.spec.dtype.name in {"f16", "bf16"}

    @property
    def slab_sums(self) -> int:
        """The registers that one wgmma writes in each thread."""
        return SLAB_ROWS * self.tile[1] // WARPGROUP_THREADS

    @property
    def sum_registers(self) -> int:
        slabs = self.tile[0] // self.warpgroups // SLAB_ROWS
        return (slabs + self.promotes) * self.slab_sums

    @property
    def consumer_registers(self) -> int:
        return next(registers for most_sums, registers in CONSUMER_REGISTERS if self.sum_registers <= most_sums)

    @property
    def producer_registers(self) -> int:
        """What two consumers leave of the registers that three warpgroups start with."""
        return 3 * STARTING_REGISTERS - 2 * self.consumer_registers

    @property
    def producer_is_roomy(self) -> bool:
        return self.consumers == 1 or self.sum_registers <= FEW_SUMS

    @property
    def piece_bytes(self) -> int:
        """The least alignment of rows that it takes. Given the registers, a producer gathers or realigns them."""
        return 16 if self.consumers > 1 and self.sum_registers > ROOMY_SUMS else max(2, self.spec.dtype.bytes)

    @property
    def resident(self) -> int:
        return 2 if self.consumers == 1 and self.sum_registers <= MAX_RESIDENT_SUMS else 1

    @property
    def instruction(self) -> Instruction:
        dtype = self.spec.dtype
        table = mma.of_types(mma.instructions(self.spec.arch), dtype)
        return next(each for each in table if each.kind == "wgmma" and each.n == self.tile[1])

    def _int_option(self, key: str, default: int) -> int:
        value = self.spec.options.get(key, default)
        return value if isinstance(value, int) else default

    def faults(self) -> Iterator[str]:
        if shape_faults := list(self._shape_faults()):
            yield from shape_faults
            return
        m, n, k = self.tile
        if self.sum_registers > MAX_SUMS:
            yield f"needs {self.sum_registers} registers a thread for its sums; at most {MAX_SUMS} are free"
        stage_bytes = (m + n) * k * self.spec.dtype.bytes
        needed = HEADER_BYTES + 2 * stage_bytes + 4 * self.consumers * STRIP_BYTES
        if needed > SM_90A.shared_bytes:
            yield f"needs {needed} bytes of shared memory for two stages; {self.spec.arch} has {SM_90A.shared_bytes}"

    def _shape_faults(self) -> Iterator[str]:
        m, n, k = self.tile
        line = LINE_BYTES // self.spec.dtype.bytes
        height, width = ("width", "height") if self.swaps else ("height", "width")
        if self.consumers > 2:
            yield f"a {self.schedule} tile can have at most {2 // self.teams} warpgroups, not {self.warpgroups}"
        elif m % (SLAB_ROWS * self.warpgroups):
            yield f"a tile {height} of {m} is not a multiple of {SLAB_ROWS * self.warpgroups}"
        if n % COLUMN_STEP:
            yield f"a tile {width} of {n} is not a multiple of {COLUMN_STEP}"
        if k % line:
            yield f"a tile depth of {k} is not a multiple of {line}, the 128 bytes that TMA swizzles"
        if (longest := max(m, n, k if self.transposes else 0)) > MAX_BOX_LINES:
            yield f"a tile side of {longest} is more than the {MAX_BOX_LINES} that TMA can load"
        if self.stages not in range(2, MAX_STAGES + 1):
            yield f"takes 2 to {MAX_STAGES} stages, not {self.stages}"

    def parameters(self) -> Mapping[str, Value]:
        return {
            "schedule": self.schedule,
            "warpgroups": self.warpgroups,
            "stages": self.stages,
            "swap": self.swaps,
            "row_alignment": self.piece_bytes,
            "mma": (self.instruction.m, self.instruction.n, self.instruction.k),
        }

    def name_parts(self) -> Sequence[str]:
        consumers = "pingpong" if self.teams > 1 else f"wg{self.warpgroups}"
        stages = [] if self.stages == MAX_STAGES else [f"s{self.stages}"]
        return (consumers, *stages, *(["swap"] if self.swaps else []))

    def needs(self) -> Mapping[str, CValue]:
        return {
            "element_bytes": self.spec.dtype.bytes,
            "plain_dtype": self.plain_dtype.constant,
            "piece_bytes": self.piece_bytes,
            "warpgroups": self.warpgroups,
            "teams": self.teams,
            "stages": self.stages,
            "resident": self.resident,
            "producer_is_roomy": int(self.producer_is_roomy),
            "promotes": int(self.promotes),
            "swaps": int(self.swaps),
        }

    @property
    def entry_suffixes(self) -> Sequence[str]:
        return ("", "_reduce")
