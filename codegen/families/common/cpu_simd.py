"""A CPU arch's vectors of one type: their shuffles and conversions, for the templates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from codegen.hardware.arch import Arch
from codegen.hardware.cpu import CpuArch
from codegen.hardware.dtypes import ALL_DTYPES, DTYPES, DType

ACCUMULATORS = tuple(ALL_DTYPES[name] for name in ("f64", "f32", "i32", "c64", "c128", "bigint"))
REAL_ACCUMULATORS = ACCUMULATORS[:3]
VECTOR_ACCUMULATORS = ACCUMULATORS[:5]

_F64, _F32, _F16, _BF16 = (DTYPES[name] for name in ("f64", "f32", "f16", "bf16"))
_I8, _I32, _I64 = (DTYPES[name] for name in ("i8", "i32", "i64"))
_8_BIT_FLOATS = tuple(dtype for dtype in DTYPES.values() if dtype.kind == "float" and dtype.bytes == 1)
_EXACTNESS_TESTS = {
    "f32": "dtype == TWK_F32 || twk_dtype_bytes(dtype) < 4",
    "f64": "!twk_is_complex(dtype)",
    "i32": "dtype == TWK_I32 || dtype == TWK_I8",
    "c64": "dtype == TWK_C64 || dtype == TWK_F32 || twk_dtype_bytes(dtype) < 4",
    "c128": "dtype != 0",
    "bigint": "dtype != 0",
}
_SHUFFLE_BYTES = 16  # shuffles are cheapest within parts of this size


def accumulators_with_routines(arch: Arch) -> Sequence[DType]:
    """The types for which one of the arch's built-in instances holds a twk_cpu_routines."""
    if not isinstance(arch, CpuArch):
        return ()
    if arch.has_tiles:
        return (_F32, _I32)
    return VECTOR_ACCUMULATORS if arch.machine else ACCUMULATORS


@dataclass(frozen=True)
class Shuffle:
    """Vector `to` takes these lanes of two others, numbered as if they were joined."""

    to: int
    first: int
    second: int
    lanes: Sequence[int]


@dataclass(frozen=True)
class Simd:
    arch: CpuArch
    dtype: DType  # an accumulator type
    is_scalar: bool = False  # a vector is then one number of two parts

    @property
    def is_pair(self) -> bool:
        """A complex number or a bigint has two parts."""
        return self.dtype.is_complex or self.dtype.name == "bigint"

    @property
    def is_float(self) -> bool:
        return self.dtype.name in ("f32", "f64")

    @property
    def is_x86(self) -> bool:
        return self.arch.machine == "x86_64"

    @property
    def bytes(self) -> int:
        return self.dtype.bytes if self.is_scalar else self.arch.vector_bytes

    @property
    def lanes(self) -> int:
        return self.bytes // self.dtype.bytes

    @property
    def element(self) -> str:
        """The C type of a lane. Integers are unsigned, so that their sums wrap."""
        return f"twk_u{self.dtype.bits}" if self.dtype in (_I32, _I64) else self.dtype.c_type

    @property
    def part(self) -> str:
        """The C type that a vector is made of: a complex lane is two of them."""
        return self.dtype.real_part.c_type if self.dtype.is_complex else self.element

    @property
    def registers_for_sums(self) -> int:
        """For each vector of results, and likewise for a factor."""
        return 2 if self.dtype.is_complex and not self.is_scalar else 1

    @property
    def cycles_per_multiply(self) -> float:
        """Two units, each of which takes one fused multiply-add, or its two halves, in a cycle."""
        if self.is_scalar or self.dtype == _I64:
            return 3.0
        return self.registers_for_sums * (1.0 if self.dtype == _I32 or not self.arch.has_fma else 0.5)

    @property
    def routines(self) -> Mapping[DType, str]:
        """The object for this type, and for each that an epilogue may use: this arch's, or the portable one."""
        needed = REAL_ACCUMULATORS if self.dtype == _I32 else (self.dtype,)
        own = accumulators_with_routines(self.arch)
        return {dtype: f"twk_routines_{self.arch if dtype in own else 'generic'}_{dtype}" for dtype in needed}

    def parts_of(self, lanes: Sequence[int]) -> Sequence[int]:
        """A shuffle of lanes, as one of parts."""
        return [2 * lane + part for lane in lanes for part in (0, 1)] if self.dtype.is_complex else lanes

    def part_shuffle(self, real: int, imaginary: int) -> Sequence[int]:
        """Each complex lane takes these of its own two parts."""
        return [2 * lane + part for lane in range(self.lanes) for part in (real, imaginary)]

    @property
    def instruction_set(self) -> str:
        """The template that loads and stores part of a vector."""
        return {32: "avx2", 64: "avx512"}[self.bytes] if self.is_x86 else "portable"

    @property
    def exactness_test(self) -> str:
        """Whether a lane holds every value of `dtype`, in C."""
        return _EXACTNESS_TESTS[self.dtype.name]

    @property
    def common_dtypes(self) -> Sequence[DType]:
        """The tensor types that get copying loops of their own."""
        return {_F32: (_F32, _F16, _BF16), _F64: (_F64, _F32), _I32: (_I32, _I8)}.get(self.dtype, (self.dtype,))

    @property
    def byte_floats(self) -> Sequence[DType]:
        """Those whose long runs are converted a vector at a time."""
        return _8_BIT_FLOATS if self.dtype == _F32 and self.arch.machine else ()

    @property
    def likely_integers(self) -> Sequence[DType]:
        """Likewise the inputs of integer sums that are done in f64."""
        return (_I8, _I32) if self.dtype == _F64 and self.arch.machine else ()

    @property
    def byte_widening(self) -> str:
        """On x86, an expression that loads a vector of words from signed bytes at `from`."""
        quarter = "_mm_loadu_si128(from)" if self.bytes == 64 else "_mm_loadl_epi64(from)"
        return f"_mm{8 * self.bytes}_cvtepi8_epi32({quarter})"

    @property
    def widenings(self) -> Mapping[DType, str]:
        """Expressions that load a vector from narrower elements at `from`, where plain C would be slower."""
        if not self.is_x86:
            return {}
        mm = f"_mm{8 * self.bytes}"
        half = "_mm256_loadu_si256(from)" if self.bytes == 64 else "_mm_loadu_si128(from)"
        floats = {_F16: f"{mm}_cvtph_ps({half})", _BF16: f"{mm}_slli_epi32({mm}_cvtepu16_epi32({half}), 16)"}
        doubles = {_F32: f"{mm}_cvtps_pd((__m{4 * self.bytes}){half})"}
        return {_F32: floats, _F64: doubles, _I32: {_I8: self.byte_widening}}.get(self.dtype, {})

    @property
    def narrowings(self) -> Mapping[DType, str]:
        """Likewise, statements that store the vector `x` at `to`."""
        if not self.is_x86 or self.dtype != _F32:
            return {}
        store = "_mm256_storeu_si256" if self.bytes == 64 else "_mm_storeu_si128"
        return {_F16: f"{store}(to, _mm{8 * self.bytes}_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT))"}

    @property
    def folding_rounds(self) -> Iterator[Sequence[int]]:
        """Adding each of these shuffles of a vector to it leaves its total in every lane."""
        for distance in reversed(_powers_of_two_below(self.lanes)):
            yield [lane ^ distance for lane in range(self.lanes)]

    @property
    def square_side(self) -> int:
        """The lanes in 16 bytes."""
        return max(1, _SHUFFLE_BYTES // self.dtype.bytes) if self.lanes > 1 else 1

    @property
    def square_rounds(self) -> Sequence[Sequence[Shuffle]]:
        """Transposes the squares that lie side by side in `square_side` vectors."""
        side = self.square_side
        return [[self._zip(row, side) for row in range(side)] for _ in _powers_of_two_below(side)]

    @property
    def transpose_rounds(self) -> Iterator[Sequence[Shuffle]]:
        """Transposes the squares within 16-byte parts by zipping, then the parts themselves by unzipping."""
        side = self.square_side
        for _ in _powers_of_two_below(side):
            yield [self._zip(row, side) for row in range(self.lanes)]
        for _ in _powers_of_two_below(self.lanes // side):
            yield [self._unzip(row, side) for row in range(self.lanes)]

    def _zip(self, row: int, side: int) -> Shuffle:
        square, place = divmod(row, side)
        first = square * side + place // 2
        start = place % 2 * side // 2
        lanes = [lane // side * side + start + lane % side // 2 + lane % 2 * self.lanes for lane in range(self.lanes)]
        return Shuffle(row, first, first + side // 2, lanes)

    def _unzip(self, row: int, side: int) -> Shuffle:
        part, place = divmod(row, side)
        is_odd, pair = divmod(part, self.lanes // side // 2)
        first = 2 * pair * side + place
        lanes = [(2 * (lane // side) + is_odd) * side + lane % side for lane in range(self.lanes)]
        return Shuffle(row, first, first + side, lanes)


def _powers_of_two_below(limit: int) -> list[int]:
    return [1 << exponent for exponent in range(limit.bit_length() - 1)]
