"""Registers the operators torch.ops.tilewright.*. The functions import this module when they need it, so a program
does so itself only before it loads an exported one."""

import functools
import importlib
from collections.abc import Mapping, Sequence
from typing import Any

from ._call import call
from ._dispatch import prepare
from ._errors import ArgumentError
from ._frameworks.batching import batched
from ._frameworks.binding import bind_call
from ._frameworks.derivative import Derivative, needs_result, values_needed
from ._frameworks.framework import Framework, Shaped
from ._frameworks.op import INPUT_NAMES, PRODUCTS, Inputs, Op, listed, named
from ._frameworks.torch_linear import prepare_in_kernel
from ._kinds import kind_of
from ._kinds.torch import KIND, are_eager, autocast_type, example_length
from ._problem import from_desc

__all__: list[str] = []

torch = importlib.import_module("torch")
_forward_ad = torch.autograd.forward_ad

_OPERATORS = {
    "contraction": "einsum",
    "transpose": "transpose",
    "elementwise": "elementwise",
    "reduce": "reduce",
    "grouped_mm": "grouped_mm",
}

# Each tensor is an argument of its own, since is_grads_batched cannot loop over an operator that takes a list.
_SCHEMA = (
    "(str spec, Tensor a, Tensor? b=None, Tensor? d0=None, Tensor? d1=None, Tensor? d2=None, Tensor? d3=None, "
    "Tensor? offs=None, *, str? element_op=None, str? a_op=None, str? b_op=None, str? conjugate=None, str? dtype=None, "
    "str? compute=None, str? scalar_names=None, float[]? scalars=None, bool batch_invariant=False) -> Tensor"
)


@functools.lru_cache(maxsize=1024)
def _keywords(op: Op) -> dict[str, Any]:
    """Lists of names are joined by commas, and each scalar is its real and its imaginary part."""
    keywords = {
        "element_op": op.op,
        **{name: getattr(op, name) for name in ("a_op", "b_op", "dtype", "compute", "batch_invariant")},
        "conjugate": ",".join(op.conjugate),
        "scalar_names": ",".join(name for name, _ in op.scalars),
        "scalars": [float(part) for _, value in op.scalars for part in (value.real, value.imag)],
    }
    return {name: value for name, value in keywords.items() if value}


def _op(operation: str, spec: str, keywords: Mapping[str, Any]) -> Op:
    get = keywords.get
    names, parts = _split(get("scalar_names")), get("scalars") or ()
    values = (complex(real, imag) if imag else real for real, imag in zip(parts[::2], parts[1::2], strict=True))
    scalars = tuple(zip(names, values, strict=True))
    ops = get("element_op"), get("a_op"), get("b_op")
    types = get("dtype"), get("compute")
    return Op(operation, spec, *ops, _split(get("conjugate")), *types, get("batch_invariant", False), scalars)


def _split(names: str | None) -> tuple[str, ...]:
    return tuple(names.split(",")) if names else ()


class _Torch(Framework):
    xp, kind, autocasts = torch, KIND, True

    def apply(self, request: tuple[Any, ...], arrays: Sequence[Any], out: Any, scalars: Mapping[str, Any]) -> Any:
        if out is None:
            return bind_call(self, request, arrays, None, scalars)
        if not isinstance(out, torch.Tensor):
            raise ArgumentError("out must be a tensor, since PyTorch is recording this call")
        with torch._C._DisableAutocast():  # as for PyTorch's own functions
            return bind_call(self, request, arrays, out, scalars)

    def bind(self, op: Op, inputs: Inputs) -> Any:
        """The dispatcher would double the cost of an eager call."""
        return (_autograd if are_eager(inputs.values()) else _dispatch)(op, inputs)

    def asarray(self, value: Any, out: Any) -> Any:
        """What is about to be overwritten is copied, since the gradient may read it."""
        if not isinstance(value, torch.Tensor):
            kind_of(type(value)).view(value)  # refuses one that is more than its values
            return torch.from_dlpack(value) if not hasattr(value, "__array__") else torch.tensor(value)
        return value.clone() if value is out else value

    def is_traced(self, scalar: Any) -> bool:
        return isinstance(scalar, (torch.Tensor, torch.SymFloat, torch.SymInt))

    def specialise(self, scalar: Any) -> Any:
        return float(scalar) if isinstance(scalar, (torch.SymFloat, torch.SymInt)) else scalar

    def scalar_array(self, scalar: Any, like: Any) -> Any:
        if isinstance(scalar, torch.Tensor):
            return scalar.to(like.device)
        return like.new_ones((), dtype=torch.float64) * scalar  # scalar_tensor would compile again for each value

    def astype(self, array: Any, dtype: Any) -> Any:
        return array.to(dtype)

    def arange(self, length: Any, like: Any) -> Any:
        return torch.arange(length, device=like.device)

    def broadcast(self, array: Any, shape: Sequence[Any]) -> Any:
        return array.expand(shape)

    def to_front(self, array: Any, axis: int) -> Any:
        return array.movedim(axis, 0)

    def times_slope(self, activation: str, at: Any, array: Any) -> Any:
        if activation == "silu":  # silu_backward has no derivative of its own
            sigmoid = torch.sigmoid(at)
            return array * sigmoid * (1 + at * (1 - sigmoid))
        return torch.ops.aten.gelu_backward(array, at, approximate="tanh" if activation == "fast_gelu" else "none")

    def default_float(self) -> str:
        return "f64" if torch.get_default_dtype() is torch.float64 else "f32"

    def example_shapes(self, arrays: Inputs) -> Mapping[str, tuple[int, ...]]:
        """If a length depends on data, only the call itself can check the lengths."""
        lengths = [length for array in arrays.values() for length in array.shape]
        if any(isinstance(length, torch.SymInt) and length.node.hint is None for length in lengths):
            return {name: (1,) * len(array.shape) for name, array in arrays.items()}
        return {name: tuple(map(example_length, array.shape)) for name, array in arrays.items()}

    def is_one(self, length: Any) -> bool:
        if type(length) is int:
            return length == 1
        return bool(torch.fx.experimental.symbolic_shapes.guard_or_false(length == 1))

    def assume_equal(self, first: Any, second: Any) -> None:
        torch._check(first == second)


FRAMEWORK = _Torch()


def _dispatch(op: Op, inputs: Inputs) -> Any:
    return _OVERLOADS[op.operation](op.spec, *listed(inputs), **_keywords(op))


def _run(op: Op, inputs: Inputs) -> Any:
    """`data` has neither a gradient nor a tangent, which were seen to on the way here."""
    arrays = listed({name: array.data for name, array in inputs.items()})
    return call(prepare_in_kernel, op[:-1], arrays, None, dict(op.scalars))


def _fake(op: Op, inputs: Inputs) -> Any:
    a = inputs["a"]
    if other := next((array.device for array in inputs.values() if array.device != a.device), None):
        raise ArgumentError(f"the arrays are on both {a.device} and {other}")
    desc, result, _ = FRAMEWORK.describe(op, inputs)
    from_desc(desc, "cpu")  # for its checks
    return a.new_empty(FRAMEWORK.result_shape(op, inputs), dtype=FRAMEWORK.native_type(result.dtype))


def _autocast(op: Op, inputs: Inputs) -> Any:
    """As for matmul. The Ds keep their types, since they are added before the result is rounded."""
    inputs = dict(inputs)
    for name in inputs.keys() & {"a", "b"}:
        if dtype := autocast_type(inputs[name]):
            inputs[name] = inputs[name].to(dtype)
    with torch._C._DisableAutocast():
        return FRAMEWORK.bind(op, inputs)


def _vmap(operation: str, info: Any, axes: Sequence[int | None], spec: str, *arrays: Any, **keywords: Any) -> Any:
    op, inputs, batch_axes = _op(operation, spec, keywords), named(arrays), named(axes[1:])
    if operation != "grouped_mm":
        return batched(FRAMEWORK, op, inputs, batch_axes), 0
    slices = zip(*(inputs[name].unbind(axis) for name, axis in batch_axes.items()), strict=True)
    return torch.stack([FRAMEWORK.bind(op, inputs | dict(zip(batch_axes, each, strict=True))) for each in slices]), 0


class _Recorded(torch.autograd.function._SingleLevelFunction):  # type: ignore[misc, name-defined]
    """Does what the autograd kernel of one of PyTorch's own operators does, and so serves each level of torch.func."""

    @staticmethod
    def forward(context: Any, head: tuple[Op, bool, bool], *arrays: Any) -> Any:
        """Both modes are off here, and the levels outside this one need them as the caller had them."""
        (op, reverse, forward), inputs = head, named(arrays)
        if (result := _run_if_plain(op, inputs)) is None:
            with torch.set_grad_enabled(reverse), _forward_ad._set_fwd_grad_enabled(forward):
                result = _below_autograd(op, inputs)
        context.op, context.shaped = op, {name: Shaped(x.shape, x.dtype) for name, x in {**inputs, "e": result}.items()}
        needed = values_needed(op, [name for name, array in inputs.items() if array.requires_grad])
        saved = {name: array for name, array in inputs.items() if needed is None or name in needed}
        if needs_result(op):
            saved["e"] = result
        context.saved_names, context.input_names = list(saved), list(inputs)
        context.save_for_backward(*saved.values())
        context.save_for_forward(*inputs.values(), result)
        context.set_materialize_grads(False)
        return result

    @staticmethod
    def backward(context: Any, gradient: Any) -> tuple[Any, ...]:
        """PyTorch's gradient is the conjugate of a cotangent."""
        if gradient is None:
            return (None,) * len(context.needs_input_grad)
        inputs = context.shaped | dict(zip(context.saved_names, context.saved_tensors, strict=True))
        result = inputs.pop("e")
        names = INPUT_NAMES[: len(context.needs_input_grad) - 1]
        wanted = [name for name, is_wanted in zip(names, context.needs_input_grad[1:], strict=True) if is_wanted]
        with torch._C._DisableAutocast():
            found = Derivative(FRAMEWORK, context.op, inputs, result).pull(gradient.conj(), wanted)
        return None, *(found[name].conj().resolve_conj() if name in found else None for name in names)

    @staticmethod
    def jvp(context: Any, _: None, *tangents: Any) -> Any:
        """Forward mode is off here, which would make the derivatives of the levels outside zero."""
        *arrays, result = context.saved_tensors
        if not (result.is_floating_point() or result.is_complex()):
            return None
        with _forward_ad._set_fwd_grad_enabled(True), torch._C._DisableAutocast():
            primals = (_forward_ad.unpack_dual(array, level=0).primal for array in arrays)
            inputs = dict(zip(context.input_names, primals, strict=True))
            tangent = Derivative(FRAMEWORK, context.op, inputs, result).push(named(tangents))
            return tangent.clone(memory_format=torch.contiguous_format)  # it may be an input's


def _run_if_plain(op: Op, inputs: Inputs) -> Any:
    """None if the call has a gradient, is being traced, or has a fault."""
    try:
        return call(prepare, op[:-1], listed(inputs), None, dict(op.scalars))
    except (ArgumentError, TypeError):
        return None


def _below_autograd(op: Op, inputs: Inputs) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return _dispatch(op, inputs)


def _record(op: Op, inputs: Inputs) -> Any:
    return _Recorded.apply((op, torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()), *listed(inputs))


def _autograd(op: Op, inputs: Inputs) -> Any:
    if torch._C._are_functorch_transforms_active():
        with torch._functorch.utils.enable_single_level_autograd_function():
            return _record(op, inputs)
    has_gradient = torch.is_grad_enabled() and any(array.requires_grad for array in inputs.values())
    if has_gradient or (result := _run_if_plain(op, inputs)) is None:
        return _record(op, inputs)
    return result


def _kernel(function: Any, operation: str) -> Any:
    return lambda spec, *arrays, **keywords: function(_op(operation, spec, keywords), named(arrays))


def _register(operation: str, name: str) -> Any:
    _LIBRARY.define(name + _SCHEMA, tags=(torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout))
    kernels = {"CompositeExplicitAutograd": _run, "Autograd": _autograd}
    if operation in PRODUCTS:
        kernels |= {"AutocastCPU": _autocast, "AutocastCUDA": _autocast}
    for key, function in kernels.items():
        _LIBRARY.impl(name, _kernel(function, operation), key)
    torch.library.register_fake(f"tilewright::{name}", _kernel(_fake, operation), lib=_LIBRARY)
    torch.library.register_vmap(f"tilewright::{name}", functools.partial(_vmap, operation), lib=_LIBRARY)
    return getattr(torch.ops.tilewright, name).default


_LIBRARY = torch.library.Library("tilewright", "FRAGMENT")
_OVERLOADS = {operation: _register(operation, name) for operation, name in _OPERATORS.items()}
