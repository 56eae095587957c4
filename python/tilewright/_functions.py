"""The NumPy-like functions. Each takes NumPy, PyTorch, CuPy, JAX or other DLPack arrays uncopied, works in the current
stream, and returns `out` or else a new packed array of the first operand's kind."""

import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any, Never, overload

from ._arrays import as_arrays
from ._call import Array, d_tensors, too_many_arguments
from ._errors import ArgumentError
from ._frameworks import apply, compilable
from ._kinds import kind_of
from ._ops import blas_epilogue, only_adds
from ._spec import permutation_spec, sums_one_operand, tensordot_spec

Axes = int | Sequence[int]

_ARRAY_LIKES = (list, tuple, int, float, complex)

_permutation_spec = functools.lru_cache(maxsize=1024)(permutation_spec)
_tensordot_spec = functools.lru_cache(maxsize=1024)(tensordot_spec)
_sums_one_operand = functools.lru_cache(maxsize=1024)(sums_one_operand)
_blas_epilogue = functools.lru_cache(maxsize=1024)(blas_epilogue)
_only_adds = functools.lru_cache(maxsize=1024)(only_adds)


def einsum(
    spec: str,
    a: Array,
    b: Any = None,
    *extra: Never,
    out: Any = None,
    d: Any = (),
    epilogue: str | None = None,
    a_op: str | None = None,
    b_op: str | None = None,
    conjugate: Sequence[str] = (),
    dtype: object = None,
    compute: object = None,
    batch_invariant: bool = False,
    **scalars: complex,
) -> Array:
    """numpy.einsum of one or two operands, fused: epilogue(sum of a_op(a) * b_op(b), *d).

    `d` is up to four arrays, which broadcast against the result. `conjugate` names inputs, such as ("a", "d0").
    `dtype` is the result's type and `compute` the products'. `scalars` are alpha, beta, a_scale, b_scale and those of
    ops defined in instances.yaml. With no `d`, alpha and beta give alpha * sum + beta * out, as in BLAS.
    """
    if extra:
        raise too_many_arguments()
    ds = d_tensors(d)
    if scalars:
        epilogue, ds = as_in_blas(epilogue, (a_op, b_op), ds, out, scalars)
    request: tuple[Any, ...]
    if b is None:
        if not (_sums_one_operand(spec) or ds or epilogue or b_op or compute):
            request = ("transpose", spec, None, a_op, None, tuple(conjugate), dtype, None)
            return apply(request, (a,), out, scalars)
        if b_op:
            raise ArgumentError("b_op is given, but there is no b")
    request = ("contraction", spec, epilogue, a_op, b_op, tuple(conjugate), dtype, compute, bool(batch_invariant))
    return apply(request, (a, b, *ds), out, scalars)


def as_in_blas(
    epilogue: str | None, input_ops: tuple[str | None, ...], ds: Sequence[Any], out: Any, scalars: Mapping[str, complex]
) -> tuple[str | None, Sequence[Any]]:
    """The epilogue and the Ds with which alpha scales the sum, and beta adds `out`."""
    adds_out = "beta" in scalars and out is not None
    if adds_out and ds:
        adds_out = False
        _check_beta(epilogue, input_ops, ds, out)
    if scaled := _blas_epilogue(epilogue, input_ops, alpha="alpha" in scalars, adds_out=adds_out):
        return scaled, (out,) if adds_out else ds
    return epilogue, ds


def _check_beta(op: str | None, input_ops: tuple[str | None, ...], added: Sequence[Any], out: Any) -> None:
    """The library takes a beta of 1 for the factor of what is added, but the caller may mean to keep `out`."""
    if _only_adds(op, input_ops) and not any(array is out for array in added):
        raise ArgumentError("beta would not add out here; for that, make out the operand that bilinear scales")


@overload
def transpose(
    spec: str,
    a: Array,
    *extra: Never,
    out: Any = None,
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
    *extra: Never,
    out: Any = None,
    a_op: str | None = None,
    conjugate: Sequence[str] = (),
    dtype: object = None,
    **scalars: complex,
) -> Array: ...


@compilable  # type: ignore[misc]
def transpose(
    spec: Any = None,
    a: Any = None,
    *extra: Never,
    out: Any = None,
    axes: Sequence[int] | None = None,
    a_op: str | None = None,
    conjugate: Sequence[str] = (),
    dtype: object = None,
    **scalars: complex,
) -> Any:
    """A permuted copy, as transpose("nchw->nhwc", a) or as NumPy's transpose(a, axes)."""
    if extra:
        raise too_many_arguments()
    if not isinstance(spec, str):
        if spec is not None:
            a, axes = spec, axes if a is None else a
        spec = _permutation_spec(len(_shape(a)), None if axes is None else tuple(axes))
    elif axes is not None:
        raise TypeError("transpose takes a spec or axes, not both")
    if ("alpha" in scalars or "beta" in scalars) and not _sums_one_operand(spec):
        keywords: dict[str, Any] = {"a_op": a_op, "conjugate": conjugate, "dtype": dtype, **scalars}
        return einsum(spec, a, out=out, **keywords)
    return apply(("transpose", spec, None, a_op, None, tuple(conjugate), dtype, None), (a,), out, scalars)


@compilable
def elementwise(
    spec: str,
    a: Array,
    b: Any,
    op: str = "add",
    *extra: Never,
    out: Any = None,
    a_op: str | None = None,
    b_op: str | None = None,
    conjugate: Sequence[str] = (),
    dtype: object = None,
    compute: object = None,
    **scalars: complex,
) -> Array:
    """op(a_op(a), b_op(b)), with each operand broadcast along the modes that it lacks or has with length 1."""
    if extra or hasattr(op, "__dlpack__"):
        raise too_many_arguments()
    if "beta" in scalars and out is not None:
        _check_beta(op or "add", (a_op, b_op), (a, b), out)
    request = ("elementwise", spec, op, a_op, b_op, tuple(conjugate), dtype, compute)
    return apply(request, (a, b), out, scalars)


@compilable
def reduce(
    spec: str,
    a: Array,
    op: str = "sum",
    *extra: Never,
    out: Any = None,
    a_op: str | None = None,
    conjugate: Sequence[str] = (),
    dtype: object = None,
    compute: object = None,
    batch_invariant: bool = False,
    **scalars: complex,
) -> Array:
    """The "sum", "max" or "min" of a_op(a) over the modes that the output lacks, as in reduce("abc->b", a, "max")."""
    if extra or hasattr(op, "__dlpack__"):
        raise too_many_arguments()
    request = ("reduce", spec, op, a_op, None, tuple(conjugate), dtype, compute, bool(batch_invariant))
    return apply(request, (a,), out, scalars)


@compilable
def tensordot(a: Array, b: Any, axes: int | Sequence[Axes] = 2, *extra: Never, **keywords: Any) -> Array:
    """numpy.tensordot: sums over the last `axes` modes of a and the first of b, or over a pair of lists of axes.
    The keywords are einsum's."""
    if extra:
        raise too_many_arguments()
    if hasattr(axes, "__len__"):
        a_axes, b_axes = map(_as_axes, axes)  # type: ignore[arg-type]
    elif (count := operator.index(axes)) >= 0:
        a_axes, b_axes = tuple(range(-count, 0)), tuple(range(count))
    else:
        raise ArgumentError(f"axes is {axes}, which is negative")
    if isinstance(a, _ARRAY_LIKES) or isinstance(b, _ARRAY_LIKES):
        a, b = as_arrays((a, b))
    return einsum(_tensordot_spec(_shape(a), _shape(b), a_axes, b_axes), a, b, **keywords)


def _as_axes(axes: Any) -> tuple[int, ...]:
    return tuple(axes) if hasattr(axes, "__len__") else (axes,)


def _shape(array: Any) -> tuple[int, ...]:
    return kind_of(array.__class__).shape(array)
