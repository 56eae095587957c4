"""Grouped matrix products."""

from collections.abc import Sequence
from typing import Any, Never

from ._call import Array, d_tensors, too_many_arguments, with_sides
from ._coded import Coded
from ._errors import ArgumentError
from ._frameworks import apply, compilable
from ._functions import _shape, as_in_blas, einsum
from ._linear import product

_SPECS = {(2, 3): "mk,gkn->mn", (2, 2): "mk,kn->gmn", (3, 2): "gmk,kn->mn"}


@compilable
def grouped_mm(
    a: Array,
    b: Any,
    offs: Any = None,
    out: Any = None,
    *extra: Never,
    d: Any = (),
    epilogue: str | None = None,
    a_op: str | None = None,
    b_op: str | None = None,
    conjugate: Sequence[str] = (),
    dtype: object = None,
    compute: object = None,
    batch_invariant: bool = False,
    gate: str | None = None,
    interleaved: bool | None = None,
    **scalars: complex,
) -> Array:
    """A matrix product for each of G groups, as in torch.nn.functional.grouped_mm. `offs` is an int32 array, on the
    same device, of where each group ends:

        [M, K] and [G, K, N] give [M, N], and it cuts M
        [M, K] and [K, N] give [G, M, N], and it cuts K
        [G, M, K] and [K, N] give [M, N], and it cuts N
        [G, M, K] and [G, K, N] give [G, M, N], with no `offs`

    Past the last offset a new result is zero, and `out` is left as it was. Each of `d` broadcasts against [G, M, N],
    so a bias for each group is [G, 1, N]. The other keywords are einsum's.
    """
    if extra:
        raise too_many_arguments()
    ranks = _rank(a), _rank(b)
    is_batch, is_linear = (
        ranks == (3, 3) and offs is None,
        gate or interleaved or isinstance(a, Coded) or isinstance(b, Coded),
    )
    if is_batch or is_linear:
        keywords: dict[str, Any] = {"out": out, "d": d, "epilogue": epilogue, "a_op": a_op, "b_op": b_op, **scalars}
        keywords |= {"conjugate": conjugate, "dtype": dtype, "compute": compute, "batch_invariant": batch_invariant}
        if not is_linear:
            return einsum("gmk,gkn->gmn", a, b, **keywords)
        if not is_batch and (ranks != (2, 3) or offs is None):
            raise ArgumentError(
                "with a gate or a quantised operand, b is [G, K, N], and a is [M, K] with offs or else [G, M, K]"
            )
        keywords |= {"gate": gate, "interleaved": interleaved}
        spec, keeps_tail = "gmk,gkn->gmn" if is_batch else _SPECS[2, 3], out is not None and not is_batch
        return product(spec, a, b, keywords, d_modes="gmn", offsets=offs, keeps_tail=keeps_tail)  # type: ignore[no-any-return]
    if ranks not in _SPECS or offs is None:
        raise ArgumentError(
            f"a has {ranks[0]} dimensions and b {ranks[1]}, and offs is {'absent' if offs is None else 'given'}; "
            "grouped_mm takes 2 and 3, 2 and 2, or 3 and 2 with offs, or 3 and 3 without"
        )
    ds = d_tensors(d)
    if scalars:
        epilogue, ds = as_in_blas(epilogue, (a_op, b_op), ds, out, scalars)
    request = (
        "grouped_mm",
        _SPECS[ranks],
        epilogue,
        a_op,
        b_op,
        tuple(conjugate),
        dtype,
        compute,
        bool(batch_invariant),
    )
    return apply(request, with_sides((a, b, *ds), offsets=offs), out, scalars)


def _rank(operand: Any) -> int:
    return len(operand._axes if isinstance(operand, Coded) else _shape(operand))
