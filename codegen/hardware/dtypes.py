"""The one table of element types. `python3 -m codegen.dtype_views` writes its C, device and Python views."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class DType:
    name: str
    code: int  # its value in tw_dtype
    bits: int
    kind: Literal["float", "integer", "complex"]
    digits: int  # of its significand, in binary
    largest: float  # finite value, as the nearest f64
    accumulator_name: str
    array_name: str = ""  # in NumPy, ml_dtypes, PyTorch, CuPy and JAX alike; none if nothing is stored as it
    dlpack_code: int = 0
    aliases: tuple[str, ...] = ()
    c_type: str = ""  # for a type that arithmetic is done in

    @property
    def bytes(self) -> int:
        return self.bits // 8

    @property
    def is_complex(self) -> bool:
        return self.kind == "complex"

    @property
    def accumulator(self) -> "DType":
        """What products of this type are summed in."""
        return ALL_DTYPES[self.accumulator_name]

    @property
    def real_part(self) -> "DType":
        """The type of a complex type's parts; any other type itself."""
        return DTYPES[f"f{self.bits // 2}"] if self.is_complex else self

    @property
    def constant(self) -> str:
        """Its name in C and in kernels."""
        return f"TWK_{self.name.upper()}"

    def __str__(self) -> str:
        return self.name


_F64_MAX, _F32_MAX, _BF16_MAX = 1.7976931348623157e308, 3.4028234663852886e38, 3.3895313892515355e38

DTYPES = {
    dtype.name: dtype
    for dtype in (
        DType("f64", 1, 64, "float", 53, _F64_MAX, "f64", "float64", 2, ("fp64", "float64", "double"), "double"),
        DType(
            "f32", 2, 32, "float", 24, _F32_MAX, "f32", "float32", 2, ("fp32", "float32", "float", "single"), "float"
        ),
        DType("f16", 3, 16, "float", 11, 65504, "f32", "float16", 2, ("fp16", "float16", "half")),
        DType("bf16", 4, 16, "float", 8, _BF16_MAX, "f32", "bfloat16", 4, ("bfloat16",)),
        DType("i8", 5, 8, "integer", 7, 127, "i32", "int8", 0, ("int8",)),
        DType("i32", 6, 32, "integer", 31, 2**31 - 1, "i32", "int32", 0, ("int32",), "twk_i32"),
        DType("c64", 7, 64, "complex", 24, _F32_MAX, "c64", "complex64", 5, ("complex64",), "twk_c64"),
        DType("c128", 8, 128, "complex", 53, _F64_MAX, "c128", "complex128", 5, ("complex128",), "twk_c128"),
        DType("e4m3", 9, 8, "float", 4, 448, "f32", "float8_e4m3fn", 10, ("fp8",)),
        DType("e5m2", 10, 8, "float", 3, 57344, "f32", "float8_e5m2", 12, ("bf8",)),
        DType("e4m3fnuz", 11, 8, "float", 4, 240, "f32", "float8_e4m3fnuz", 11),
        DType("e5m2fnuz", 12, 8, "float", 3, 57344, "f32", "float8_e5m2fnuz", 13),
        DType("tf32", 13, 32, "float", 11, _F32_MAX, "f32", aliases=("xf32",)),
        DType("i64", 14, 64, "integer", 63, 2.0**63, "bigint", "int64", 0, ("int64",)),
    )
}
STORED = {name: dtype for name, dtype in DTYPES.items() if dtype.array_name}

# Only a quantised tensor, or its scales or zero points, has these. Nothing is computed in them.
CODES = {
    dtype.name: dtype
    for dtype in (
        DType("u8", 15, 8, "integer", 8, 255, "i32", aliases=("uint8",)),
        DType("u4", 16, 4, "integer", 4, 15, "i32", aliases=("uint4",)),
        DType("e2m1", 17, 4, "float", 2, 6, "f32", aliases=("fp4",)),
        DType("e8m0", 18, 8, "float", 1, 2.0**127, "f32"),
    )
}

# The arithmetic of common/bigint.h. No problem or YAML names it.
BIGINT = DType("bigint", len(DTYPES) + len(CODES) + 1, 128, "integer", 64, _F64_MAX, "bigint", c_type="twk_bigint")
ALL_DTYPES = {**DTYPES, BIGINT.name: BIGINT}
