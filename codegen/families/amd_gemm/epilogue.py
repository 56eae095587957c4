"""How a block's accumulators reach E: through LDS in passes, and then by rows in vectors."""

from dataclasses import dataclass
from functools import cached_property

from codegen.families.amd_gemm.multiplier import CHUNK_BYTES, Multiplier
from codegen.hardware.dtypes import DTYPES, DType

OFFSET_TABLE_BYTES = 5 * 8  # for each row and column of the tile: an offset in each D and in E


@dataclass(frozen=True)
class WideType:
    """A type of D or E that moves in whole vectors. The others move element by element."""

    dtype: DType
    math: DType  # of the epilogue

    @property
    def ctype(self) -> str:
        """Of an element's bits, or of each part of a complex one."""
        if self.dtype.is_complex:
            return self.dtype.real_part.c_type
        return "double" if self.dtype.name == "f64" else f"twk_u{8 * self.dtype.bytes}"

    def decode(self, bits: str) -> str:
        return self._convert("decode", bits)

    def encode(self, value: str) -> str:
        return self._convert("encode", value)

    def _convert(self, verb: str, argument: str) -> str:
        if self.dtype.name == "f64":
            return argument
        return f"twk_{verb}{'_f64' if self.math.name == 'f64' else ''}({argument}, {self.dtype.constant})"


# By the type of A and B. Sixteen bytes of the first make a vector. Each costs compile time in every kernel.
_WIDE_TYPES = {
    "f64": ("f64",),
    "f32": ("f32",),
    "c64": ("c64",),
    "c128": ("c128",),
    "tf32": ("f32",),
    "f16": ("f16", "f32"),
    "bf16": ("bf16", "f32"),
    "i8": ("i32", "f32", "f16", "bf16", "i8"),
}
_WIDE_TYPES_OF_8_BIT_FLOATS = ("bf16", "f16", "f32")


def _divisors(number: int) -> list[int]:
    return [each for each in range(1, number + 1) if number % each == 0]


@dataclass(frozen=True, kw_only=True)
class Epilogue:
    multiplier: Multiplier
    fragments: tuple[int, int]  # of a wave
    waves: int
    table_bytes: int
    free_bytes: int  # of LDS, that cost no occupancy
    fair_bytes: int  # that leave enough

    @property
    def math(self) -> DType:
        """An f64 holds any i32."""
        return DTYPES["f64"] if self.has_integer_accumulators else self.multiplier.dtype.accumulator

    @property
    def has_integer_accumulators(self) -> bool:
        return self.multiplier.dtype.accumulator_name == "i32"

    @cached_property
    def wide(self) -> tuple[WideType, ...]:
        names = _WIDE_TYPES.get(self.multiplier.dtype.name, _WIDE_TYPES_OF_8_BIT_FLOATS)
        return tuple(WideType(DTYPES[name], self.math) for name in names)

    @property
    def width(self) -> int:
        """Columns that a lane stores at once."""
        return CHUNK_BYTES // self.wide[0].dtype.bytes

    @cached_property
    def _pass_shape(self) -> tuple[int, int]:
        """Long rows make long stores, so they are worth some occupancy. Further rows are not."""
        count_m, count_n = self.fragments
        widths = [n for n in _divisors(count_n) if n * self.multiplier.n % self.width == 0]
        pass_n = max((n for n in widths if self._bytes(1, n) <= self.fair_bytes), default=widths[0])
        pass_m = max((m for m in _divisors(count_m) if self._bytes(m, pass_n) <= self.free_bytes), default=1)
        return pass_m, pass_n

    def _bytes(self, pass_m: int, pass_n: int) -> int:
        pitch = pass_n * self.multiplier.n * self.multiplier.dtype.accumulator.bytes + CHUNK_BYTES
        return self.table_bytes + self.waves * pass_m * self.multiplier.m * pitch

    @property
    def pass_m(self) -> int:
        return self._pass_shape[0]

    @property
    def pass_n(self) -> int:
        return self._pass_shape[1]

    @property
    def passes(self) -> int:
        return self.fragments[0] * self.fragments[1] // (self.pass_m * self.pass_n)

    @property
    def lds_bytes(self) -> int:
        return self._bytes(*self._pass_shape)
