"""Element types: their names in the array libraries, and how two of them combine."""

from typing import NamedTuple

from ._dtype_table import ROWS


class DType(NamedTuple):
    bits: int
    kind: str
    digits: int  # of its significand, in binary
    largest: float
    real_part: str
    array_name: str  # in NumPy, ml_dtypes, PyTorch, CuPy and JAX alike
    dlpack_code: int

    @property
    def size(self) -> int:
        return self.bits // 8


DTYPES = {name: DType(*row) for name, row in ROWS.items()}
BY_ARRAY_NAME = {dtype.array_name: name for name, dtype in DTYPES.items()}
INTEGERS = frozenset(name for name, dtype in DTYPES.items() if dtype.kind == "integer")
REAL_PART = {name: dtype.real_part for name, dtype in DTYPES.items() if dtype.kind == "complex"}
COMPLEX = frozenset(REAL_PART)

# The library's names that NumPy reads as another common type: ours, then NumPy's.
NUMPY_HOMONYMS = {"i8": ("int8", "int64"), "float": ("float32", "float64")}

# Narrowest first. Two types are never promoted to an 8-bit one.
_PROMOTIONS = sorted(
    (name for name, dtype in DTYPES.items() if dtype.bits > 8),
    key=lambda name: (DTYPES[name].bits, DTYPES[name].largest),
)


def _holds(wide: str, narrow: str) -> bool:
    """As in NumPy, f64 counts as holding i64."""
    kinds, x, y = ("integer", "float", "complex"), DTYPES[wide], DTYPES[narrow]
    digits = min(y.digits, DTYPES["f64"].digits)
    return kinds.index(x.kind) >= kinds.index(y.kind) and x.digits >= digits and x.largest >= y.largest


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
    return next(name for name in _PROMOTIONS if _holds(name, first) and _holds(name, second))
