"""A mixture of experts."""

from typing import Any

from ._errors import ArgumentError
from ._frameworks import compilable
from ._kinds import kind_of
from ._linear import product
from ._quantized import Quantized, quantize_as


@compilable
def moe(
    x: Any,
    w1: Any,
    w2: Any,
    ids: Any,
    weights: Any,
    gate: str = "silu",
    *,
    bias1: Any = None,
    bias2: Any = None,
    interleaved: bool | None = None,
    out: Any = None,
    dtype: object = None,
    compute: object = None,
    batch_invariant: bool = False,
) -> Any:
    """For each token, the sum over its slots of weight * (gate(x @ w1[id].T + bias1[id]) @ w2[id].T + bias2[id]).

        x [T, H]    w1 [E, 2I, H]    w2 [E, H, I]    ids and weights [T, k]    bias1 [E, 2I]    bias2 [E, H]

    An id of -1 contributes nothing. w1 has all of its gates and then its ups, unless it is `interleaved`, which is the
    default only for "gpt_oss". x, w1 and w2 may be Quantized; if x is, the gates' results are quantised like it.
    """
    _check_shapes(x=x, w1=w1, w2=w2, ids=ids, weights=weights, bias1=bias1, bias2=bias2)
    if not gate:
        raise ArgumentError("moe needs a gate, such as 'silu'")
    shared = {"compute": compute, "batch_invariant": batch_invariant}
    first = {**shared, **_bias(bias1), "gate": gate, "interleaved": interleaved}
    hidden = product("tk,gnk->tsn", x, w1, first, d_modes="gn", ids=ids, keeps_tail=True)
    if isinstance(x, Quantized):
        hidden = quantize_as(hidden, x.format, (1, x._coding.blocks[1]), (0, 1, 2))
    second = {**shared, **_bias(bias2), "out": out, "dtype": dtype}
    return product("tsk,gnk->tn", hidden, w2, second, d_modes="gn", ids=ids, weights=weights)


def _bias(bias: Any) -> dict[str, Any]:
    return {} if bias is None else {"d": (bias,), "epilogue": "add"}


_AXES = {
    "x": ("T", "H"),
    "w2": ("E", "H", "I"),
    "w1": ("E", "2I", "H"),
    "ids": ("T", "k"),
    "weights": ("T", "k"),
    "bias1": ("E", "2I"),
    "bias2": ("E", "H"),
}


def _check_shapes(**arrays: Any) -> None:
    known: dict[str, Any] = {}
    for name, axes in _AXES.items():
        array = arrays[name]
        if array is None and name.startswith("bias"):
            continue
        shape = array.shape if hasattr(array, "shape") else kind_of(type(array)).shape(array)
        if len(shape) != len(axes) or any(known.setdefault(*pair) != pair[1] for pair in zip(axes, shape, strict=True)):
            lengths = ", ".join(f"{axis} = {known[axis]}" for axis in axes if axis in known)
            raise ArgumentError(f"{name} has shape {tuple(shape)}, but must be [{', '.join(axes)}] {lengths}".strip())
        if name == "w2":
            known["2I"] = 2 * known["I"]
