"""The types that arrays can have. Generated from codegen/hardware/dtypes.py."""

# The fields of _dtypes.DType.
ROWS = {
    "f64": (64, "float", 53, 1.7976931348623157e308, "f64", "float64", 2),
    "f32": (32, "float", 24, 3.4028234663852886e38, "f32", "float32", 2),
    "f16": (16, "float", 11, 65504, "f16", "float16", 2),
    "bf16": (16, "float", 8, 3.3895313892515355e38, "bf16", "bfloat16", 4),
    "i8": (8, "integer", 7, 127, "i8", "int8", 0),
    "i32": (32, "integer", 31, 2147483647, "i32", "int32", 0),
    "c64": (64, "complex", 24, 3.4028234663852886e38, "f32", "complex64", 5),
    "c128": (128, "complex", 53, 1.7976931348623157e308, "f64", "complex128", 5),
    "e4m3": (8, "float", 4, 448, "e4m3", "float8_e4m3fn", 10),
    "e5m2": (8, "float", 3, 57344, "e5m2", "float8_e5m2", 12),
    "e4m3fnuz": (8, "float", 4, 240, "e4m3fnuz", "float8_e4m3fnuz", 11),
    "e5m2fnuz": (8, "float", 3, 57344, "e5m2fnuz", "float8_e5m2fnuz", 13),
    "i64": (64, "integer", 63, 9.223372036854776e18, "i64", "int64", 0),
}
