"""How a block's sums reach E: through LDS in passes, and then by rows in vectors."""

from dataclasses import dataclass
from functools import cached_property

from codegen.families.amd_gemm.multiplier import CHUNK_BYTES, Multiplier
from codegen.hardware.dtypes import DTYPES, DType

OFFSET_TABLE_BYTES = 5 * 8  # for each row and column of the tile: an offset in each D and in E


@dataclass(frozen=True)
class WideType:
    """A type of D or E that moves in whole vectors. The others move element by element."""

    dtype: DType
    ctype: str
    decode: str  # to the epilogue's real type, as a function or a cast
    encode: str


_F64 = WideType(DTYPES["f64"], "double", "", "")
_F32 = WideType(DTYPES["f32"], "float", "", "")
_F16 = WideType(DTYPES["f16"], "twk_u16", "twk_f16_to_f32", "twk_f32_to_f16")
_BF16 = WideType(DTYPES["bf16"], "twk_u16", "twk_bf16_to_f32", "twk_f32_to_bf16")
_I32 = WideType(DTYPES["i32"], "twk_i32", "(real)", "twk_f64_to_i32")

_WIDE_TYPES = {"f64": (_F64,), "f32": (_F32,), "tf32": (_F32,), "f16": (_F16, _F32), "i8": (_I32,)}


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
        return DTYPES["f32" if self.multiplier.dtype.accumulator_name == "f32" else "f64"]

    @property
    def real_ctype(self) -> str:
        return "float" if self.math.name == "f32" else "double"

    @property
    def signed_sums(self) -> str:
        """A cast that gives a vector of sums their sign back."""
        integer = self.multiplier.dtype.accumulator_name == "i32"
        return "(i32_elements)" if integer else ""

    @property
    def wide(self) -> tuple[WideType, ...]:
        return _WIDE_TYPES.get(self.multiplier.dtype.name, (_BF16, _F32))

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
