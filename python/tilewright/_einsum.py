"""einsum as NumPy takes it. Each call comes down to some of _functions.einsum, which takes one or two arrays."""

import importlib
from collections.abc import Sequence
from typing import Any, overload

from . import _functions
from ._arrays import as_arrays, is_fortran_ordered, permute
from ._call import Array
from ._coded import Coded
from ._conversion import check_casting, contract
from ._errors import ArgumentError
from ._frameworks import as_one_step, is_compiling
from ._kinds import kind_of
from ._linear import product
from ._paths import contract_many
from ._spec import read_sublists, resolve

_ABSENT: Any = object()
_SHORTCUT_MODULES = {("numpy", "ndarray"): "._small", ("torch", "Tensor"): "._small_torch"}

# By the type of the first operand: what may run a plain call with no plan, or None.
_shortcuts: dict[type, Any] = {}


@overload
def einsum(spec: str, a: Array, b: Any = None, *more: Any, **keywords: Any) -> Array: ...


@overload
def einsum(operand: Any, sublist: Sequence[Any], /, *more: Any, **keywords: Any) -> Any: ...


def einsum(spec: Any = _ABSENT, a: Any = _ABSENT, b: Any = None, *more: Any, **keywords: Any) -> Any:
    """numpy.einsum, fused: epilogue(sum of a_op(a) * b_op(b) * ..., *d).

    It takes NumPy's forms, and its keywords out, dtype, order, casting and optimize. `d` is up to four arrays, which
    broadcast against the result. `conjugate` names inputs, such as ("a", "d0"). `compute` is the products' type. With
    `batch_invariant`, a row has the same bits in a batch of any size. Other keywords are scalars: alpha, beta, a_scale,
    b_scale and those of ops defined in instances.yaml. With no `d`, alpha and beta give alpha * sum + beta * out, as in
    BLAS.

    Either of two operands may be a Quantized. With `gate`, b's N has the gates and then the ups, or both `interleaved`,
    and the result's is half as long.
    """
    if is_compiling():  # as `compilable` would, in less time
        return as_one_step(einsum, (spec, a, b, *more), keywords)
    if type(spec) is str and not more:
        if not keywords:
            shortcut = _shortcuts.get(type(a), _find_shortcut)
            if shortcut and (result := shortcut(spec, a, b)) is not None:
                return result
        if "gate" in keywords or isinstance(b, Coded) or isinstance(a, Coded) or "interleaved" in keywords:
            if keywords.get("gate") or keywords.get("interleaved") or isinstance(b, Coded) or isinstance(a, Coded):
                return product(spec, a, b, keywords)
            keywords = {name: value for name, value in keywords.items() if name not in ("gate", "interleaved")}
        if not ("order" in keywords or "casting" in keywords):
            keywords.pop("optimize", None)
            try:
                return _functions.einsum(spec, a, b, **keywords)
            except (TypeError, ArgumentError):
                pass  # nothing was written, and what follows either converts the cause or raises it again
    given = [spec, a, b, *more] if more or b is not None else [one for one in (spec, a) if one is not _ABSENT]
    return _einsum(*_read_arguments(given), **keywords)


def _find_shortcut(spec: str, a: Any, b: Any) -> Any:
    module = _SHORTCUT_MODULES.get((type(a).__module__, type(a).__name__))
    shortcut = _shortcuts[type(a)] = module and importlib.import_module(module, __package__).einsum
    return shortcut(spec, a, b) if shortcut else None


def _read_arguments(given: list[Any]) -> tuple[str, list[Any]]:
    if len(given) < 2:
        raise ArgumentError("einsum takes a spec and operands, or each operand followed by its sublist")
    if isinstance(given[0], str | bytes):
        spec, operands = given[0].decode("latin-1") if isinstance(given[0], bytes) else str(given[0]), given[1:]
    else:
        spec, operands = read_sublists(given[1::2], given[-1] if len(given) % 2 else None), given[:-1:2]
    if any(isinstance(operand, Coded) for operand in operands):
        raise ArgumentError("a Quantized is one of two operands, which follow a spec; dequantize() gives an array")
    return spec, as_arrays(operands)


def _einsum(
    spec: str, operands: list[Any], /, *, order: str | None = None, optimize: Any = False, **keywords: Any
) -> Any:
    check_casting(keywords.get("casting"))
    if order not in (None, *"CFAKcfak"):
        raise ArgumentError(f"order is {order!r}; it must be 'C', 'F', 'A' or 'K'")
    order = (order or "C").upper()
    is_fortran = order == "F" or (order != "C" and all(map(is_fortran_ordered, operands)))
    if not is_fortran or keywords.get("out") is not None:
        return _contract(spec, operands, optimize, keywords)
    if "d" in keywords:  # which lines up with the modes in their own order
        return permute(_functions.transpose(_contract(spec, operands, optimize, keywords)))
    labels = resolve(spec, [kind_of(type(operand)).shape(operand) for operand in operands], sums=True)
    return permute(_contract(f"{','.join(labels.inputs)}->{labels.output[::-1]}", operands, optimize, keywords))


def _contract(spec: str, operands: list[Any], optimize: Any, keywords: dict[str, Any]) -> Any:
    if len(operands) > 2:
        return contract_many(spec, operands, optimize, **keywords)
    return contract(spec, operands, **keywords)
