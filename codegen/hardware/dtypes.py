"""Element types."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DType:
    name: str
    code: int  # its value in tw_dtype
    bytes: int
    accumulator_name: str
    aliases: tuple[str, ...] = ()

    @property
    def accumulator(self) -> "DType":
        """What products of this type are summed in."""
        return DTYPES[self.accumulator_name]

    @property
    def constant(self) -> str:
        """Its name in common/abi/types.h."""
        return f"TWK_{self.name.upper()}"

    def __str__(self) -> str:
        return self.name


DTYPES = {
    dtype.name: dtype
    for dtype in (
        DType("f64", 1, 8, "f64", ("fp64", "float64", "double")),
        DType("f32", 2, 4, "f32", ("fp32", "float32", "float", "single")),
        DType("f16", 3, 2, "f32", ("fp16", "float16", "half")),
        DType("bf16", 4, 2, "f32", ("bfloat16",)),
        DType("i8", 5, 1, "i32", ("int8",)),
        DType("i32", 6, 4, "i32", ("int32",)),
        DType("c64", 7, 8, "c64", ("complex64",)),
        DType("c128", 8, 16, "c128", ("complex128",)),
        DType("e4m3", 9, 1, "f32", ("fp8",)),
        DType("e5m2", 10, 1, "f32", ("bf8",)),
        DType("e4m3fnuz", 11, 1, "f32"),
        DType("e5m2fnuz", 12, 1, "f32"),
        DType("tf32", 13, 4, "f32", ("xf32",)),
    )
}
