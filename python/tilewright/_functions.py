"""The NumPy-like functions. Each takes NumPy, PyTorch, CuPy, JAX or other DLPack arrays uncopied, works in the current
stream, and returns `out` or else a new packed array of the first operand's kind."""

import functools
import operator
from collections.abc import Sequence
from typing import Any, TypeVar, overload

from ._call import call, d_tensors
from ._dispatch import prepare
from ._errors import ArgumentError
from ._kinds import kind_of
from ._spec import permutation_spec, sums_one_operand, tensordot_spec

Array = TypeVar("Array")
Axes = int | Sequence[int]

_permutation_spec = functools.lru_cache(maxsize=1024)(permutation_spec)
_tensordot_spec = functools.lru_cache(maxsize=1024)(tensordot_spec)
_sums_one_operand = functools.lru_cache(maxsize=1024)(sums_one_operand)


def einsum(
    spec: str,
    a: Array,
    b: Any = None,
    out: Any = None,
    *,
    d: Any = (),
    epilogue: str | None = None,
    a_op: str | None = None,
    b_op: str | None = None,
    conjugate: Sequence[str] = (),
    dtype: object = None,
    compute: object = None,
    **scalars: complex,
) -> Array:
    """numpy.einsum of one or two operands, fused: epilogue(sum of a_op(a) * b_op(b), *d).

    `d` is up to four arrays, which broadcast against the result. `conjugate` names inputs, such as ("a", "d0").
    `dtype` is the result's type and `compute` the products'. `scalars` are alpha, beta, a_scale, b_scale and those of
    ops defined in instances.yaml.
    """
    ds = d_tensors(d)
    result: Array
    request: tuple[Any, ...]
    if b is None:
        if not (_sums_one_operand(spec) or ds or epilogue or b_op or compute):
            request = ("transpose", spec, None, a_op, None, tuple(conjugate), dtype, None)
            result = call(prepare, request, (a,), out, scalars)
            return result
        spec, b = _times_a_scalar(spec), kind_of(a.__class__).one(a)
    request = ("contraction", spec, epilogue, a_op, b_op, tuple(conjugate), dtype, compute)
    result = call(prepare, request, (a, b, *ds), out, scalars)
    return result


def _times_a_scalar(spec: str) -> str:
    term, arrow, output = spec.partition("->")
    return f"{term},{arrow}{output}"


@overload
def transpose(
    spec: str,
    a: Array,
    out: Any = None,
    *,
    a_op: str | None = None,
    conjugate: Sequence[str] = (),
    dtype: object = None,
    **scalars: complex,
) -> Array: ...


@overload
def transpose(
    a: Array,
    /,
    axes: Sequence[int] | None = None,
    out: Any = None,
    *,
    a_op: str | None = None,
    conjugate: Sequence[str] = (),
    dtype: object = None,
    **scalars: complex,
) -> Array: ...


def transpose(  # type: ignore[misc]
    spec: Any = None,
    a: Any = None,
    out: Any = None,
    *,
    axes: Sequence[int] | None = None,
    a_op: str | None = None,
    conjugate: Sequence[str] = (),
    dtype: object = None,
    **scalars: complex,
) -> Any:
    """A permuted copy, as transpose("nchw->nhwc", a) or as NumPy's transpose(a, axes)."""
    if not isinstance(spec, str):
        if spec is not None:
            a, axes = spec, axes if a is None else a
        spec = _permutation_spec(len(_shape(a)), None if axes is None else tuple(axes))
    elif axes is not None:
        raise TypeError("transpose takes a spec or axes, not both")
    return call(prepare, ("transpose", spec, None, a_op, None, tuple(conjugate), dtype, None), (a,), out, scalars)


def elementwise(
    spec: str,
    a: Array,
    b: Any,
    op: str = "add",
    out: Any = None,
    *,
    a_op: str | None = None,
    b_op: str | None = None,
    conjugate: Sequence[str] = (),
    dtype: object = None,
    compute: object = None,
    **scalars: complex,
) -> Array:
    """op(a_op(a), b_op(b)), with each operand broadcast along the modes that it lacks or has with length 1."""
    request = ("elementwise", spec, op, a_op, b_op, tuple(conjugate), dtype, compute)
    result: Array = call(prepare, request, (a, b), out, scalars)
    return result


def tensordot(a: Array, b: Any, axes: int | Sequence[Axes] = 2, out: Any = None) -> Array:
    """numpy.tensordot: sums over the last `axes` modes of a and the first of b, or over a pair of lists of axes."""
    if hasattr(axes, "__len__"):
        a_axes, b_axes = map(_as_axes, axes)  # type: ignore[arg-type]
    elif (count := operator.index(axes)) >= 0:
        a_axes, b_axes = tuple(range(-count, 0)), tuple(range(count))
    else:
        raise ArgumentError(f"axes is {axes}, which is negative")
    return einsum(_tensordot_spec(_shape(a), _shape(b), a_axes, b_axes), a, b, out)


def _as_axes(axes: Any) -> tuple[int, ...]:
    return tuple(axes) if hasattr(axes, "__len__") else (axes,)


def _shape(array: Any) -> tuple[int, ...]:
    if hasattr(array, "shape"):
        return tuple(array.shape)
    kind = kind_of(array.__class__)
    return kind.layout(kind.view(array)[0]).shape
