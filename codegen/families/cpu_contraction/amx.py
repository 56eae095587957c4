"""Micro-kernels on Intel's tile registers."""

from collections.abc import Iterator, Mapping
from typing import Self

from codegen.families.cpu_contraction.micro_kernel import PREFETCH, MicroKernel
from codegen.hardware.arch import Arch
from codegen.hardware.cpu import CpuArch
from codegen.hardware.dtypes import DTYPES, DType
from codegen.kernel import CValue, Spec

TILE_REGISTERS = 8
TILE_ROWS = 16
TILE_ROW_BYTES = 64

_INSTRUCTIONS = {"bf16": "_tile_dpbf16ps", "i8": "_tile_dpbssd"}
_BUILT_IN_TILES = {"bf16": (32, 32, 1024), "i8": (32, 32, 2048)}


class AmxKernel(MicroKernel):
    """Keeps MR x NR sums in tiles of 16 x 16. The other tile registers hold the operands of one step along K."""

    family = "amx"
    template = "cpu_contraction/amx.c.j2"
    kind = "TWK_CPU_TILES"
    functions = ("multiply", "pack_left", "pack_right", "enter", "leave")
    keys = (PREFETCH,)
    compile_seconds = 1.5

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return op == "contraction" and isinstance(arch, CpuArch) and arch.has_tiles and dtype.name in _INSTRUCTIONS

    @classmethod
    def general_kernels(cls, op: str, arch: Arch) -> Iterator[Self]:
        for name, tile in _BUILT_IN_TILES.items():
            if cls.serves(op, arch, DTYPES[name]):
                yield cls(Spec(op, arch, DTYPES[name], tile))

    @property
    def holds_tools(self) -> bool:
        return self.prefetch and self.spec.tile == _BUILT_IN_TILES[self.spec.dtype.name]

    @property
    def narrow(self) -> DType | None:
        return None

    @property
    def instruction(self) -> str:
        return _INSTRUCTIONS[self.spec.dtype.name]

    @property
    def row_tiles(self) -> int:
        return self.mr // TILE_ROWS

    @property
    def column_tiles(self) -> int:
        return self.nr // TILE_ROWS

    @property
    def cycles_per_multiply(self) -> float:
        return TILE_ROWS

    def sums_register(self, row: int, column: int) -> int:
        return row * self.column_tiles + column

    def left_register(self, row: int) -> int:
        return self.row_tiles * self.column_tiles + row

    def right_register(self, column: int) -> int:
        return self.left_register(self.row_tiles) + column

    def tile_faults(self) -> Iterator[str]:
        if self.mr % TILE_ROWS or self.nr % TILE_ROWS:
            yield f"a tile of {self.mr}x{self.nr} is not a multiple of {TILE_ROWS}x{TILE_ROWS}"
        elif (needed := self.right_register(self.column_tiles)) > TILE_REGISTERS:
            yield f"needs {needed} tile registers; {self.arch} has {TILE_REGISTERS}"

    def needs(self) -> Mapping[str, CValue]:
        dtype = self.spec.dtype
        own = {
            "packed_dtype": dtype.constant,
            "store_dtype": dtype.constant,
            "k_multiple": TILE_ROW_BYTES // dtype.bytes,
        }
        return {**super().needs(), **own}
