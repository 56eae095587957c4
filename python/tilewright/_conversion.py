"""The types that numpy.einsum takes and the library does not, which are more integers and bool; NumPy's `casting`; and
an `out` that the library cannot write."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from . import _functions
from ._arrays import as_type, available, is_usable, library_of, numpy_module, overlaps, type_name, usable
from ._call import BUILT_IN_SCALARS, d_tensors
from ._dtypes import BY_ARRAY_NAME, COMPLEX, DTYPES, INTEGERS, REAL_PART, array_name, of_array
from ._errors import ArgumentError, UsageError
from ._kinds import kind_of
from ._library import dtype_code, dtype_name
from ._result_type import check_unambiguous

# The types that the library lacks: the integer that stands for each, and the one that NumPy's promotion treats alike.
_STAND_INS = {
    "bool": ("int8", "int8"),
    "uint8": ("int32", "float16"),
    "int16": ("int32", "float32"),
    "uint16": ("int32", "float32"),
    "uint32": ("int64", "float64"),
    "uint64": ("int64", "float64"),
}
_CASTINGS = ("no", "equiv", "safe", "same_kind", "unsafe")
_DONE = "done"  # in place of a casting that has been applied to the operands
_OPS = ("epilogue", "a_op", "b_op")


def check_casting(casting: Any) -> None:
    if casting is not None and casting not in _CASTINGS:
        raise ArgumentError(f"casting is {casting!r}; it must be one of {', '.join(map(repr, _CASTINGS))}")


def _read_dtype(dtype: Any) -> str:
    """One of the library's names, or else one of NumPy's, such as "f8"."""
    name = array_name(dtype)
    if name in ("uint8", "u4", "u8"):  # the library has these only as codes, so they mean what they do in NumPy
        return name if name == "uint8" else str(numpy_module().dtype(name).name)
    try:
        return DTYPES[dtype_name(dtype_code(dtype))].array_name
    except ArgumentError as error:
        try:
            return name if name in _STAND_INS else str(numpy_module().dtype(dtype).name)
        except TypeError:
            raise UsageError(str(error), error.status) from None
    except KeyError:
        raise ArgumentError(f"{name} is not a type that arrays have; pass it as compute") from None


def _is_integer(name: str) -> bool:
    return name in _STAND_INS or of_array(name) in INTEGERS


def _cast(operands: list[Any], out: Any, wanted: str | None, casting: str) -> tuple[list[Any], str | None]:
    """NumPy's rule: the operands are cast to one type, in which the result is made and from which it is cast to out."""
    numpy, outs = numpy_module(), [] if out is None else [type_name(out)]
    names = [type_name(operand) for operand in operands]
    common = wanted or numpy.result_type(*names, *outs).name
    for source, target in (*((name, common) for name in names), *((common, name) for name in outs)):
        if not numpy.can_cast(source, target, casting):
            raise UsageError(f"{source} cannot be cast to {target} by the rule {casting!r}")
    operands = [one if numpy.can_cast(type_name(one), common) else as_type(one, common) for one in operands]
    return operands, common if outs else wanted


def _stand_in(operands: list[Any], wanted: str | None, *, is_plain: bool) -> tuple[list[Any], str | None]:
    """Gives the operands the library's types. Also returns the result's type, where that no longer follows."""
    names = [type_name(operand) for operand in operands]
    if not _STAND_INS.keys() & names:
        return operands, None
    natural = numpy_module().result_type(*names).name if all(map(_is_integer, names)) else None
    natural, widest = natural and available(natural, operands[0]), available("uint64", operands[0])
    if natural and _is_integer(natural) and _is_integer(wanted or natural):
        if widest in names and not is_plain:
            raise UsageError(f"{widest} takes no ops or scalars, since its values may not fit {widest[1:]}")
        column = 0
    else:
        column = widest in names or not (natural or kind_of(type(operands[0])).floats_absorb_integers)
    converted = [
        as_type(one, available(_STAND_INS[name][column], one)) if name in _STAND_INS else one
        for one, name in zip(operands, names, strict=True)
    ]
    return converted, None if natural == "int8" else natural


def _is_plain(keywords: dict[str, Any]) -> bool:
    """Also refuses a keyword that is neither known nor the scalar of some op."""
    scalars = keywords.keys() - {*_OPS, "d", "conjugate", "compute", "batch_invariant"}
    has_ops = any(map(keywords.get, _OPS))
    if not has_ops and (unknown := scalars - BUILT_IN_SCALARS):
        raise UsageError(f"unexpected keyword argument {min(unknown)!r}: no op has a scalar called {min(unknown)!r}")
    return not (has_ops or scalars or d_tensors(keywords.get("d", ())))


def _prepare(operands: list[Any], out: Any, dtype: Any, casting: str | None, *, is_plain: bool) -> Any:
    """The operands as the library takes them, and the result's type as it was named and as `_stand_in` gives it."""
    check_unambiguous(kind_of(type(operands[0])), "dtype", dtype)
    wanted = None if dtype is None else _read_dtype(dtype)
    if casting in _CASTINGS:
        operands, wanted = _cast(operands, out, wanted, casting)
    elif not casting and wanted and out is not None and type_name(out) != wanted:
        names = (BY_ARRAY_NAME.get(name, name) for name in (type_name(out), wanted))
        raise ArgumentError("out is {}, but dtype is {}; to cast the result, pass casting".format(*names))
    if wanted:
        _is_integer(wanted)  # refuses long double and the like
    operands, natural = _stand_in(operands, wanted or (None if out is None else type_name(out)), is_plain=is_plain)
    return [usable(operand) for operand in operands], wanted, natural


def _carrier(name: str) -> str:
    """The library's type from which a result can be cast to this one. A count of true products must not wrap."""
    return "int64" if name == "bool" else _STAND_INS.get(name, (name,))[0]


def _named_carrier(name: str, like: Any) -> str:
    """A type that the caller named and the library has is never replaced."""
    return available(_carrier(name), like) if name in _STAND_INS else name


def contract(
    spec: str, operands: list[Any], *, out: Any = None, dtype: Any = None, casting: str | None = None, **keywords: Any
) -> Any:
    """Of one or two arrays."""
    is_plain = _is_plain(keywords)
    operands, wanted, natural = _prepare(operands, out, dtype, casting, is_plain=is_plain)
    if out is not None:
        return _contract_into(out, spec, operands, wanted, keywords)
    named = wanted or (natural if is_plain else None)
    result = _functions.einsum(spec, *operands, dtype=named and _named_carrier(named, operands[0]), **keywords)
    final = wanted or (natural if is_plain or (natural != "bool" and _is_integer(type_name(result))) else None)
    return as_type(result, final) if final else result


def _contract_into(out: Any, spec: str, operands: list[Any], wanted: str | None, keywords: dict[str, Any]) -> Any:
    carrier = _carrier(wanted or type_name(out))
    if carrier == type_name(out) and is_usable(out) and not overlaps(out, operands):
        return _functions.einsum(spec, *operands, out=out, dtype=wanted and carrier, **keywords)
    kind_of(type(out)).output_view(out)  # refuses one that cannot be written
    if library_of(out) != "NumPy":
        staged = as_type(out, carrier)
    elif "beta" in keywords or "d" in keywords:
        staged = out.astype(carrier, order="C")
    else:
        staged = numpy_module().empty(out.shape, carrier)
    if "d" in keywords:
        keywords = {**keywords, "d": [staged if d is out else d for d in d_tensors(keywords["d"])]}
    _functions.einsum(spec, *operands, out=staged, dtype=wanted and carrier, **keywords)
    out[...] = as_type(staged, wanted or type_name(out))
    return out


def types_of_steps(
    operands: list[Any], *, out: Any = None, dtype: Any = None, casting: str | None = None, **keywords: Any
) -> tuple[list[Any], Callable[[Sequence[Any]], str | None], dict[str, Any]]:
    """For many operands: those as the library takes them, the type in which to keep a product of some, and the keywords
    for the last product. Nothing is lost on the way that the result's type could have held."""
    is_plain = _is_plain(keywords)
    operands, wanted, natural = _prepare(operands, out, dtype, casting, is_plain=is_plain)
    kind = kind_of(type(operands[0]))
    common = reduce(kind.promote, (of_array(type_name(operand)) for operand in operands))
    result = wanted or (natural if out is None else type_name(out))
    final = of_array(_carrier(result)) if result else common
    working = (
        kind.promote(common, final) if final not in INTEGERS or common in INTEGERS else kind.promote(common, "f64")
    )
    if working in INTEGERS:
        working = "i32" if is_plain and (final == "i32" or (common == "i8" and not result)) else "i64"
    elif DTYPES[working].bits < 32:
        working = "f32"

    def type_of(taken: Sequence[Any]) -> str | None:
        if result == "bool" and working in INTEGERS and natural == "bool":
            return "bool"
        names = {of_array(_carrier(type_name(one))) for one in taken}
        name = working if COMPLEX & names else REAL_PART.get(working, working)
        return None if names == {name} else available(DTYPES[name].array_name, taken[0])

    if out is None and not wanted:
        wanted = natural if is_plain else None
        wanted = wanted or (DTYPES[common].array_name if DTYPES[common].bits == 16 else None)
    return operands, type_of, {**keywords, "out": out, "dtype": wanted, "casting": casting and _DONE}
