"""The CPU maps. Layout belongs to the host's loops, and storage types are run-time values, so there are few."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, cast

from codegen.families.common.map_kernel import E_DTYPE, MAP_OPS, MATHS, MapKernel, Math
from codegen.hardware.arch import Arch
from codegen.hardware.cpu import CpuArch
from codegen.hardware.dtypes import BIGINT, DTYPES, STORED, DType
from codegen.kernel import CValue, Spec, Value

SQUARE_BYTES = 16  # TWK_CPU_MAP_TRANSPOSE_BYTES
BUFFER_BYTES = 64 * 1024  # TWI_MAP_BUFFER_BYTES

# For each arithmetic: the types whose problems use it, and those that get vector loops and transposes.
_SERVED = {
    "f32": ("f32", "f16", "bf16", "i8", "e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz"),
    "f64": ("f64", "f32", "i32", "i8"),
    "i32": ("i32", "i8"),
    "c64": ("c64",),
    "c128": ("c128", "c64"),
}
_VECTORISED = {"f32": ("f32", "f16", "bf16", "i8"), "f64": ("f64", "f32"), "i32": ("i32", "i8")}
_TRANSPOSED_BYTES = {"f32": (2, 4), "f64": (8,), "i32": (4,), "c64": (8,), "c128": (16,)}


@dataclass(frozen=True)
class ElementSize:
    bytes: int

    @property
    def bits(self) -> int:
        return 8 * self.bytes

    @property
    def log2_bytes(self) -> int:
        return self.bytes.bit_length() - 1

    @property
    def lane(self) -> str:
        return f"twk_u{min(self.bits, 64)}"

    @property
    def side(self) -> int:
        """Of a square."""
        return SQUARE_BYTES // self.bytes

    def interleave(self, squares: int, half: int) -> list[int]:
        """The lanes of two vectors that interleave the first or second halves of their rows, square by square."""
        firsts = (square * self.side + half * self.side // 2 for square in range(squares))
        return [
            first + i + other for first in firsts for i in range(self.side // 2) for other in (0, squares * self.side)
        ]


ALL_SIZES = tuple(ElementSize(1 << log2) for log2 in range(5))


class Staged(MapKernel):
    """Plain for one size of element, or computing in one type of arithmetic for every type that it serves."""

    family = "staged"
    template = "cpu_map/kernel.c.j2"
    tile_ranks = (2,)
    yaml_op_roles = ("a_op", "b_op", "e_op")
    keys = (E_DTYPE,)
    compile_seconds = 1.0
    flags = ("-fopenmp-simd", "-fno-trapping-math", "-fno-math-errno")

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return arch.backend == "cpu" and cls.serves_map(op, dtype)

    @property
    def vector_bytes(self) -> int:
        return cast("CpuArch", self.spec.arch).vector_bytes

    @property
    def is_x86(self) -> bool:
        return cast("CpuArch", self.spec.arch).machine == "x86_64"

    @property
    def x86_prefix(self) -> str:
        return f"_mm{8 * self.vector_bytes}"

    @property
    def streams_transposed(self) -> bool:
        """Whether the squares that fill whole lines of E fit in registers."""
        return self.is_plain and self.a_dtype.bytes >= 4

    @property
    def streams_computed(self) -> bool:
        return self.is_elementwise and not self.has_yaml_op and self.math.name in ("f32", "f64")

    @property
    def math(self) -> Math:
        """An elementwise instance stores any type, so its inputs alone decide."""
        return self.math_for(self.a_dtype if self.is_elementwise else self.e_dtype)

    @property
    def maths(self) -> Sequence[Math]:
        return (self.math,)

    @property
    def converted_dtypes(self) -> Sequence[DType]:
        return [DTYPES[name] for name in _VECTORISED.get(self.math.name, ())[1:]]

    @property
    def sizes(self) -> Sequence[ElementSize]:
        return (ElementSize(self.a_dtype.bytes),) if self.is_plain else ALL_SIZES

    @property
    def transposes(self) -> Sequence[ElementSize]:
        return self.sizes if self.is_plain else [ElementSize(size) for size in _TRANSPOSED_BYTES[self.math.name]]

    @property
    def block_heights(self) -> Sequence[int]:
        """In squares, tallest first."""
        return sorted({self.vector_bytes // SQUARE_BYTES, 1}, reverse=True)

    @property
    def dtype_name(self) -> str:
        return super().dtype_name if self.is_plain else self.math.name

    @property
    def dtypes(self) -> Sequence[DType]:
        return super().dtypes if self.is_plain else [DTYPES[name] for name in _SERVED[self.math.name]]

    def faults(self) -> Iterator[str]:
        if (staged := self.volume * self.a_dtype.bytes) > BUFFER_BYTES:
            yield f"needs a buffer of {staged:,} bytes; a thread has {BUFFER_BYTES:,}"
        if self.has_yaml_op and self.math.is_complex:
            yield "a YAML op takes real numbers"

    def parameters(self) -> Mapping[str, Value]:
        return {} if self.is_plain or self.is_elementwise else {"e_dtype": self.math.name}

    def needs(self) -> Mapping[str, CValue]:
        return {
            "types": self.map_types(),
            "vector_bytes": self.vector_bytes,
            "transpose_sizes": sum(size.bytes for size in self.transposes),
            "streams": self.is_x86,
        }

    def map_types(self) -> Mapping[str, CValue]:
        return super().map_types() if self.is_plain else {"math": self.math.dtype.constant}


class General(Staged):
    """Any problem. Every CPU runs the generic arch, which is always built, so no other needs one."""

    family = "general"
    general = True
    is_plain = False
    dtype_name = "any"
    dtypes = (*STORED.values(), BIGINT)
    maths = tuple(MATHS.values())
    converted_dtypes = ()
    transposes = ()
    compile_seconds = 2.0

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return False

    @classmethod
    def general_kernels(cls, op: str, arch: Arch) -> Iterator[Self]:
        if op in MAP_OPS and arch.name == "generic":
            yield cls(Spec(op, arch, DTYPES["f32"], (32, 64)))

    def parameters(self) -> Mapping[str, Value]:
        return {}

    def map_types(self) -> Mapping[str, CValue]:
        return {"math": 0}
