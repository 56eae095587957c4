"""Micro-kernels whose instructions multiply 32-bit words of bf16 or i8 neighbours along K: AMX and VNNI."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Self

from codegen.families.cpu_contraction.micro_kernel import PREFETCH, MicroKernel
from codegen.hardware.arch import Arch
from codegen.hardware.cpu import CpuArch
from codegen.hardware.dtypes import DTYPES, DType
from codegen.kernel import CValue, Spec

TILE_REGISTERS = 8
TILE_ROWS = 16
TILE_ROW_BYTES = 64

_CYCLES_TO_FETCH_A_LINE = 16
_AMX_INSTRUCTIONS = {"bf16": "_tile_dpbf16ps", "i8": "_tile_dpbssd"}
_BUILT_IN_AMX_TILES = {"bf16": (32, 32, 1024), "i8": (32, 32, 2048)}
_VNNI_EXTENSIONS = {"bf16": "bf16", "i8": "vnni"}


class WordKernel(MicroKernel):
    """Packs both operands as tiles of 16 x 16 words."""

    kind = "TWK_CPU_TILES"
    functions: ClassVar[tuple[str, ...]] = ("multiply", "pack_left", "pack_right")
    keys = (PREFETCH,)
    compile_seconds = 1.5
    narrow = None

    @property
    def has_unsigned_right(self) -> bool:
        return False

    @property
    def most_prefetches(self) -> int:
        """For one step along K."""
        return max(1, round(self.row_tiles * self.column_tiles * self.cycles_per_multiply / _CYCLES_TO_FETCH_A_LINE))

    @property
    def row_tiles(self) -> int:
        return self.mr // TILE_ROWS

    @property
    def column_tiles(self) -> int:
        return self.nr // TILE_ROWS

    def faults(self) -> Iterator[str]:
        if self.mr % TILE_ROWS or self.nr % TILE_ROWS:
            yield f"a tile of {self.mr}x{self.nr} is not a multiple of {TILE_ROWS}x{TILE_ROWS}"
        else:
            yield from super().faults()

    def needs(self) -> Mapping[str, CValue]:
        dtype = self.spec.dtype
        depth = TILE_ROW_BYTES // dtype.bytes
        return {**super().needs(), "packed_dtype": dtype.constant, "store_dtype": dtype.constant, "k_multiple": depth}


class AmxKernel(WordKernel):
    """Keeps MR x NR sums in tile registers. The others hold the operands of one step along K."""

    family = "amx"
    template = "cpu_contraction/amx.c.j2"
    functions = (*WordKernel.functions, "enter", "leave")
    cycles_per_multiply = TILE_ROWS

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return op == "contraction" and isinstance(arch, CpuArch) and arch.has_tiles and dtype.name in _AMX_INSTRUCTIONS

    @classmethod
    def general_kernels(cls, op: str, arch: Arch) -> Iterator[Self]:
        for name, tile in _BUILT_IN_AMX_TILES.items():
            if cls.serves(op, arch, DTYPES[name]):
                yield cls(Spec(op, arch, DTYPES[name], tile))

    @property
    def holds_routines(self) -> bool:
        return self.prefetch and self.spec.tile == _BUILT_IN_AMX_TILES[self.spec.dtype.name]

    @property
    def instruction(self) -> str:
        return _AMX_INSTRUCTIONS[self.spec.dtype.name]

    def acc_register(self, row: int, column: int) -> int:
        return row * self.column_tiles + column

    def left_register(self, row: int) -> int:
        return self.row_tiles * self.column_tiles + row

    def right_register(self, column: int) -> int:
        return self.left_register(self.row_tiles) + column

    def tile_faults(self) -> Iterator[str]:
        if (needed := self.right_register(self.column_tiles)) > TILE_REGISTERS:
            yield f"needs {needed} tile registers; {self.arch} has {TILE_REGISTERS}"


class VnniKernel(WordKernel):
    """Does a tile's work in vector registers, a few rows at a time, on the AVX-512 processors that can."""

    family = "vnni"
    template = "cpu_contraction/vnni.c.j2"
    general = False
    cycles_per_multiply = TILE_ROWS * TILE_ROWS / 2

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return op == "contraction" and arch.name == "avx512" and dtype.name in _VNNI_EXTENSIONS

    @property
    def has_unsigned_right(self) -> bool:
        return self.spec.dtype.name == "i8"

    @property
    def rows_at_once(self) -> int:
        return 8 if self._registers(8) <= self.arch.registers else 4

    def _registers(self, rows: int) -> int:
        return (rows + 1) * self.column_tiles + 1

    def tile_faults(self) -> Iterator[str]:
        if self.mr > 2 * TILE_ROWS:
            yield f"a tile height of {self.mr} is more than {2 * TILE_ROWS}"
        yield from self.register_faults(self._registers(self.rows_at_once))

    def needs(self) -> Mapping[str, CValue]:
        return {**super().needs(), "extension": f"TWK_CPU_AVX512_{_VNNI_EXTENSIONS[self.spec.dtype.name].upper()}"}

    @property
    def flags(self) -> Sequence[str]:
        return (*super().flags, f"-mavx512{_VNNI_EXTENSIONS[self.spec.dtype.name]}")
