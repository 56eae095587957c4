"""Element types: their names in the array libraries, and how two of them combine."""

from typing import NamedTuple


class DType(NamedTuple):
    size: int
    array_name: str  # in NumPy, ml_dtypes, PyTorch, CuPy and JAX alike
    dlpack_code: int


DTYPES = {
    "f64": DType(8, "float64", 2),
    "f32": DType(4, "float32", 2),
    "f16": DType(2, "float16", 2),
    "bf16": DType(2, "bfloat16", 4),
    "i8": DType(1, "int8", 0),
    "i32": DType(4, "int32", 0),
    "c64": DType(8, "complex64", 5),
    "c128": DType(16, "complex128", 5),
    "e4m3": DType(1, "float8_e4m3fn", 10),
    "e4m3fnuz": DType(1, "float8_e4m3fnuz", 11),
    "e5m2": DType(1, "float8_e5m2", 12),
    "e5m2fnuz": DType(1, "float8_e5m2fnuz", 13),
}
BY_ARRAY_NAME = {dtype.array_name: name for name, dtype in DTYPES.items()}
INTEGERS, COMPLEX = frozenset(("i8", "i32")), frozenset(("c64", "c128"))
REAL_PART = {"c64": "f32", "c128": "f64"}

# The library's names that NumPy reads as another common type: ours, then NumPy's.
NUMPY_HOMONYMS = {"i8": ("int8", "int64"), "float": ("float32", "float64")}

# Each type, narrowest first, with the others whose every value it holds.
_BYTES = {name for name, dtype in DTYPES.items() if dtype.size == 1}
_HOLDS = {
    "i32": {"i8"},
    "f16": _BYTES,
    "bf16": _BYTES,
    "f32": {*_BYTES, "f16", "bf16"},
    "c64": {*_BYTES, "f16", "bf16", "f32"},
    "f64": {*_BYTES, "f16", "bf16", "f32", "i32"},
    "c128": set(DTYPES),
}


def array_name(dtype: object) -> str:
    """The name of a string, a dtype object or a scalar class such as numpy.float32 or float."""
    if dtype is int:
        return "int64"
    if dtype is float or dtype is complex:
        return "float64" if dtype is float else "complex128"
    return str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")


def of_array(dtype: object) -> str:
    name = array_name(dtype)
    if name not in BY_ARRAY_NAME:
        raise TypeError(f"arrays of {name} are not supported; the types are {', '.join(BY_ARRAY_NAME)}")
    return BY_ARRAY_NAME[name]


def promote(first: str, second: str) -> str:
    """The narrowest type that holds both, which is NumPy's rule for the types that it has."""
    if first == second:
        return first
    return next(name for name, held in _HOLDS.items() if {first, second} <= {name, *held})
