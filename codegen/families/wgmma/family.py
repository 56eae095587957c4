"""Hopper contractions: a producer warpgroup feeds wgmma by TMA. One kernel takes every layout and built-in epilogue."""

from collections.abc import Iterator, Mapping, Sequence

from codegen.hardware import mma
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DTYPES, DType
from codegen.hardware.mma.instruction import Instruction
from codegen.hardware.nvidia import SM_90A, NvidiaArch
from codegen.kernel import CValue, Kernel, Key, Shape, Value

WARPGROUP_THREADS = 128
ATOM_ROWS = 64  # of one wgmma
COLUMN_STEP = 16  # of one stmatrix
K_BLOCK_BYTES = 32  # of one wgmma
MAX_BOX_LINES = 256  # of one TMA load

# As in wgmma/args.h.
LINE_BYTES = 128
HEADER_BYTES = 2048
STAGING_BYTES = 2048
SUBTILE_COLUMNS = 64
MAX_STAGES = 16

STARTING_REGISTERS = 168  # of each thread, when three warpgroups have them all
FEW_ACCUMULATORS = 96  # with no more, the consumers can spare the registers that realigning likes
MANY_ACCUMULATORS = 160  # with more, the epilogue needs registers that the producer would like
MAX_ACCUMULATORS = 192
CONSUMER_REGISTERS = {FEW_ACCUMULATORS: 208, 128: 224, MANY_ACCUMULATORS: 232, MAX_ACCUMULATORS: 240}
MAX_RESIDENT_ACCUMULATORS = 64  # of the 128 registers that a thread has when two blocks share a multiprocessor


class WgmmaKernel(Kernel):
    family = "wgmma"
    template = "wgmma/kernel.cu.j2"
    priority = 20
    yaml_op_roles = ("e_op",)
    compile_seconds = 3.5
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
    def pingpong(self) -> bool:
        return self.schedule == "pingpong"

    @property
    def warpgroups(self) -> int:
        rows = self.tile[0]
        return self._int_option("warpgroups", 2 if not self.pingpong and rows % (2 * ATOM_ROWS) == 0 else 1)

    @property
    def stages(self) -> int:
        return self._int_option("stages", MAX_STAGES)

    @property
    def consumers(self) -> int:
        return (1 + self.pingpong) * self.warpgroups

    @property
    def tile_warps(self) -> int:
        return 4 * self.warpgroups

    @property
    def threads(self) -> int:
        return (1 + self.consumers) * WARPGROUP_THREADS

    @property
    def promotes(self) -> bool:
        return self.spec.dtype.name in {"e4m3", "e5m2"}

    @property
    def has_integer_accumulators(self) -> bool:
        return self.spec.dtype.accumulator_name == "i32"

    @property
    def accumulator_type(self) -> str:
        return "twk_i32" if self.has_integer_accumulators else "float"

    @property
    def half_dtype(self) -> DType:
        """The type of E that has stores of its own beside the general epilogue."""
        return DTYPES["f16" if self.spec.dtype.name == "f16" else "bf16"]

    @property
    def transposes(self) -> bool:
        """Whether wgmma can read operands of this type whose K is not contiguous."""
        return self.spec.dtype.name in {"f16", "bf16"}

    @property
    def atom_values(self) -> int:
        """The registers that one wgmma writes in each thread."""
        return ATOM_ROWS * self.tile[1] // WARPGROUP_THREADS

    @property
    def atoms(self) -> int:
        """The wgmmas that cover a warpgroup's rows."""
        return self.tile[0] // self.warpgroups // ATOM_ROWS

    @property
    def k_blocks(self) -> range:
        """The wgmmas that cover a step of K."""
        return range(self.tile[2] * self.spec.dtype.bytes // K_BLOCK_BYTES)

    @property
    def line_k_blocks(self) -> int:
        return LINE_BYTES // K_BLOCK_BYTES

    @property
    def accumulators(self) -> int:
        """Of one thread, with the partial ones that it promotes."""
        return (self.atoms + self.promotes) * self.atom_values

    @property
    def consumer_registers(self) -> int:
        return next(registers for most, registers in CONSUMER_REGISTERS.items() if self.accumulators <= most)

    @property
    def producer_registers(self) -> int:
        """What two consumers leave of the registers that three warpgroups start with."""
        return 3 * STARTING_REGISTERS - 2 * self.consumer_registers

    @property
    def fast_realign(self) -> bool:
        return self.consumers == 1 or self.accumulators <= FEW_ACCUMULATORS

    @property
    def row_alignment(self) -> int:
        """The least alignment of rows that it takes. Given the registers, a producer gathers or realigns them."""
        return 16 if self.consumers > 1 and self.accumulators > MANY_ACCUMULATORS else max(2, self.spec.dtype.bytes)

    @property
    def gathers(self) -> bool:
        return self.row_alignment < 16

    @property
    def realigns(self) -> bool:
        return self.row_alignment < 4

    @property
    def realigned_pieces(self) -> int:
        """That a producer's thread shifts at once."""
        return 6 if self.fast_realign else 2

    @property
    def has_whole_subtile(self) -> bool:
        return self.tile[1] >= SUBTILE_COLUMNS

    @property
    def d_subtiles_ahead(self) -> int:
        """How many subtiles of a matrix D the free registers hold."""
        values = self.atoms * self.atom_values
        return 1 if values > MANY_ACCUMULATORS else 4 if MAX_RESIDENT_ACCUMULATORS < values <= 128 else 2

    @property
    def unrolled_activations(self) -> Sequence[str]:
        """Unrolling pays for ReLU, for GELU where ping-pong can then hide it, and in the smallest tiles, whose kernels
        are over too soon to fetch the general epilogue's scattered code. That applies every other activation."""
        if self.atoms == 1 and self.tile[1] <= SUBTILE_COLUMNS:
            return ("TWK_RELU", "TWK_GELU", "TWK_SILU")
        return ("TWK_RELU", "TWK_GELU") if self.pingpong else ("TWK_RELU",)

    @property
    def reduces_in_cluster(self) -> bool:
        return not self.pingpong

    @property
    def reduces_workspace(self) -> bool:
        """Whether it has the second kernel of split-K, which would scatter the elements of a swapped E."""
        return self.reduces_in_cluster and not self.swaps

    @property
    def resident(self) -> int:
        return 2 if self.consumers == 1 and self.accumulators <= MAX_RESIDENT_ACCUMULATORS else 1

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
        if self.accumulators > MAX_ACCUMULATORS:
            yield f"needs {self.accumulators} accumulator registers a thread; at most {MAX_ACCUMULATORS} are free"
        stage_bytes = (m + n) * k * self.spec.dtype.bytes
        needed = HEADER_BYTES + 2 * stage_bytes + 4 * self.consumers * STAGING_BYTES
        if needed > SM_90A.shared_bytes:
            yield f"needs {needed} bytes of shared memory for two stages; {self.spec.arch} has {SM_90A.shared_bytes}"

    def _shape_faults(self) -> Iterator[str]:
        m, n, k = self.tile
        line = LINE_BYTES // self.spec.dtype.bytes
        height, width = ("width", "height") if self.swaps else ("height", "width")
        if self.consumers > 2:
            yield f"a {self.schedule} tile can have at most {2 - self.pingpong} warpgroups, not {self.warpgroups}"
        elif m % (ATOM_ROWS * self.warpgroups):
            yield f"a tile {height} of {m} is not a multiple of {ATOM_ROWS * self.warpgroups}"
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
            "row_alignment": self.row_alignment,
            "mma": (self.instruction.m, self.instruction.n, self.instruction.k),
        }

    def name_parts(self) -> Sequence[str]:
        consumers = "pingpong" if self.pingpong else f"wg{self.warpgroups}"
        stages = [] if self.stages == MAX_STAGES else [f"s{self.stages}"]
        return (consumers, *stages, *(["swap"] if self.swaps else []))

    def needs(self) -> Mapping[str, CValue]:
        return {
            "element_bytes": self.spec.dtype.bytes,
            "half_dtype": self.half_dtype.constant,
            "row_alignment": self.row_alignment,
            "warpgroups": self.warpgroups,
            "consumers": self.consumers,
            "pingpong": int(self.pingpong),
            "stages": self.stages,
            "resident": self.resident,
            "fast_realign": int(self.fast_realign),
            "promotes": int(self.promotes),
            "swaps": int(self.swaps),
        }

    @property
    def entry_suffixes(self) -> Sequence[str]:
        return ("", "_reduce") if self.reduces_workspace else ("",)
