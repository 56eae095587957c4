"""Runs calls with scales, a gate or ids, which record no gradient."""

from collections.abc import Mapping, Sequence
from sys import modules
from typing import Any

from ._arrays import take
from ._call import call, d_tensors
from ._coded import Coded
from ._describe_linear import Linear, product_request
from ._dispatch import prepare
from ._errors import ArgumentError, TracedError
from ._frameworks import framework_module
from ._functions import as_in_blas
from ._spec import resolve

_OPTIONS = ("gate", "interleaved", "dtype", "compute", "batch_invariant")


def run(request: Linear, inputs: Sequence[Any], out: Any, scalars: Mapping[str, Any]) -> Any:
    try:
        return call(prepare, request, inputs, out, scalars)
    except TracedError as error:
        return operators(error, inputs).linear(request, inputs, out, scalars)


def operators(error: TracedError, inputs: Sequence[Any]) -> Any:
    """PyTorch's, for a call that it is tracing."""
    if error.framework != "torch":
        raise ArgumentError("quantised tensors, gates and moe do not run under JAX's transformations") from None
    if modules["torch"].is_grad_enabled() and any(getattr(array, "requires_grad", False) for array in inputs):
        raise ArgumentError("quantised tensors, gates and moe record no gradient; use no_grad() or detach()") from None
    return framework_module("_frameworks.torch_linear")


def product(spec: str, a: Any, b: Any, keywords: Mapping[str, Any], **own: Any) -> Any:
    """`keywords` are those of einsum, and `own` those of product_request."""
    scalars = dict(keywords)
    out, epilogue, ds = scalars.pop("out", None), scalars.pop("epilogue", None), d_tensors(scalars.pop("d", ()))
    options = {name: scalars.pop(name) for name in _OPTIONS if name in scalars}
    for name in ("a_op", "b_op", "conjugate", "order", "casting") if scalars else ():
        if scalars.pop(name, None):
            raise ArgumentError(f"a product with a gate or a quantised operand takes no {name}")
    scalars.pop("optimize", None)
    if scalars:
        epilogue, ds = as_in_blas(epilogue, (), ds, out, scalars)
    if (torch := modules.get("torch")) and torch._C._is_any_autocast_enabled() and out is None:
        a, b = (_autocast(operand) for operand in (a, b))
    a, b = _in_one_order(spec, a, b)
    return run(*product_request(spec, a, b, ds, epilogue=epilogue, **options, **own), out, scalars)


def _autocast(operand: Any) -> Any:
    dtype = framework_module("_kinds.torch").autocast_type(operand)
    return operand.to(dtype) if dtype else operand


def _in_one_order(spec: str, a: Any, b: Any) -> tuple[Any, Any]:
    """A checkpoint's act-order sorts K by group, so A's columns are gathered to match."""
    if isinstance(a, Coded) and a._order is not None:
        raise ArgumentError("weights in act-order must be the second operand")
    if not isinstance(b, Coded) or b._order is None:
        return a, b
    if isinstance(a, Coded):
        raise ArgumentError("weights in act-order take activations that are not quantised")
    labels = resolve(spec, [tuple(a.shape), b.shape], sums=True)  # type: ignore[attr-defined]
    letter = labels.inputs[1][b._axes.index(len(b._axes) - 1)]
    if letter in labels.output or letter not in labels.inputs[0]:
        raise ArgumentError(f"weights in act-order must be summed along K, which is {letter!r} in {spec!r}")
    return take(a, b._order, labels.inputs[0].index(letter)), b
