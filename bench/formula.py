"""A case written in an array library's own operations: what its users would write, and what results are checked by."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .cases import SCALARS, Case

Function = Callable[..., Any]


class Declined(Exception):
    """A peer has no way to run the case."""


@dataclass(frozen=True)
class Library:
    """`module` has einsum, matmul and the ufuncs under NumPy's names."""

    module: Any
    permute: Function
    activations: dict[str, Function]


def activations(module: Any, erf: Function) -> dict[str, Function]:
    return {
        "relu": lambda x: module.maximum(x, 0),
        "gelu": lambda x: 0.5 * x * (1 + erf(x / math.sqrt(2))),
        "fast_gelu": lambda x: 0.5 * x * (1 + module.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
        "silu": lambda x: 0.5 * x * (1 + module.tanh(x / 2)),
    }


def epilogue_parts(case: Case) -> tuple[list[str], str | None]:
    """The steps that come before the activation, and the activation."""
    words = (case.key("epilogue") or "").replace("fast_gelu", "fast-gelu").split("_")
    steps = [word.replace("-", "_") for word in words if word]
    activation = steps.pop() if steps and steps[-1] in ("relu", "gelu", "fast_gelu", "silu") else None
    if not set(steps) <= {"add", "multiply", "bilinear", "scale"}:
        raise Declined(f"the peers have no formula for the epilogue {case.key('epilogue')}")
    return steps, activation


def aligner(library: Library, modes: str, wanted: str) -> Function:
    """Views a tensor with its modes in the wanted order, and with length 1 in those that it lacks."""
    order = tuple(modes.index(mode) for mode in wanted if mode in modes)
    index = tuple(slice(None) if mode in modes else None for mode in wanted[len(wanted) - _depth(modes, wanted) :])
    permute = library.permute
    if order == tuple(range(len(order))):
        return (lambda x: x[index]) if None in index else (lambda x: x)
    return lambda x: permute(x, order)[index]


def _depth(modes: str, wanted: str) -> int:
    """How many of the wanted modes, counted from the last, take in all of the tensor's."""
    return len(wanted) - min((wanted.index(mode) for mode in modes), default=len(wanted))


def matrix_modes(case: Case) -> str | None:
    """The letters of M, K and N, if the case is a product of two matrices."""
    if not case.is_product:
        return None
    a, b, e = (case.tensors[name].modes for name in "abe")
    summed = set(a) & set(b) - set(e)
    if len(set(a)) == len(set(b)) == len(a) == len(b) == len(e) == 2 and len(summed) == 1 and e[0] in a and e[1] in b:
        return e[0] + summed.pop() + e[1]
    return None


def matrix_product(case: Case, library: Library, multiply: Function) -> Function:
    if (letters := matrix_modes(case)) is None:
        raise Declined("it is not a product of two matrices")
    left = aligner(library, case.tensors["a"].modes, letters[:2])
    right = aligner(library, case.tensors["b"].modes, letters[1:])
    return lambda a, b: multiply(left(a), right(b))


def reduction(case: Case, library: Library, modes: str) -> Function:
    """Reduces an array with these modes to those of E, in E's order."""
    e = case.tensors["e"].modes
    axes = tuple(axis for axis, mode in enumerate(modes) if mode not in e)
    name = {"max": "amax", "min": "amin"}.get(case.key("op") or "", "sum")
    reduce, order = getattr(library.module, name), aligner(library, "".join(m for m in modes if m in e), e)
    return (lambda x: order(reduce(x, axes))) if axes else order


def broadcast_product(case: Case, library: Library, most_growth: float) -> Function | None:
    """The product as a multiplication and a sum, unless that has too many more elements than the largest tensor."""
    tensors = case.tensors
    largest = max((tensors[name] for name in "eab"), key=lambda tensor: math.prod(tensor.shape))
    has_diagonal = any(len(set(tensors[name].modes)) < len(tensors[name].modes) for name in "ab")
    if has_diagonal or math.prod(case.lengths.values()) > most_growth * math.prod(largest.shape):
        return None
    modes = "".join(dict.fromkeys(largest.modes + "".join(case.lengths)))
    left, right = (aligner(library, tensors[name].modes, modes) for name in "ab")
    reduce = reduction(case, library, modes)
    return lambda a, b: reduce(left(a) * right(b))


def epilogue(case: Case, library: Library, done: int = 0) -> Function:
    """A function of the product and every D, which leaves out the first `done` steps."""
    steps, activation = epilogue_parts(case)
    ds = [aligner(library, case.tensors[name].modes, case.tensors["e"].modes) for name in case.d_names]
    indices = [sum(step != "scale" for step in steps[:count]) for count in range(len(steps))]
    work = list(zip(steps, indices, strict=True))[done:]
    activate = library.activations[activation] if activation else None
    alpha, beta = SCALARS["alpha"], SCALARS["beta"]

    def apply(x: Any, *d: Any) -> Any:
        for step, index in work:
            if step == "scale":
                x = alpha * x
            elif step == "bilinear":
                x = alpha * x + beta * ds[index](d[index])
            else:
                x = x + ds[index](d[index]) if step == "add" else x * ds[index](d[index])
        return x if activate is None else activate(x)

    return apply


def binary_op(case: Case, library: Library) -> Function:
    name = case.key("op") or "add"
    if name == "bilinear":
        alpha, beta = SCALARS["alpha"], SCALARS["beta"]
        return lambda a, b: alpha * a + beta * b
    if name not in ("add", "subtract", "multiply", "divide", "min", "max"):
        raise Declined(f"the op {name} is not a built-in one")
    function: Function = getattr(library.module, {"min": "minimum", "max": "maximum"}.get(name, name))
    return function


def _input(case: Case, name: str, library: Library) -> Function:
    ops: dict[str, Function] = {
        "abs": library.module.abs,
        "square": lambda x: x * x,
        "negate": lambda x: -x,
        "scale": lambda x: x,
    }
    ops["relu"] = library.activations["relu"]
    op = ops.get(case.key(f"{name}.op") or "scale")
    if op is None:
        raise Declined(f"the op {case.key(f'{name}.op')} is not a built-in one")
    return (lambda x: op(x.conj())) if case.tensors[name].conjugate else op


def formula(case: Case, library: Library, product: Function | None = None) -> Function:
    """A function from the inputs to the result, which may be a view. `product` replaces einsum."""
    body = _body(case, library, product)
    if not case.has_input_ops:
        return body
    reads = [_input(case, name, library) for name in case.input_names]
    return lambda *inputs: body(*[reads[index](x) for index, x in enumerate(inputs)])


def _body(case: Case, library: Library, product: Function | None) -> Function:
    if case.is_product:
        spec, einsum, finish = case.spec, library.module.einsum, epilogue(case, library)
        multiply = product or (lambda a, b: einsum(spec, a, b))
        return lambda a, b, *d: finish(multiply(a, b), *d)
    if case.is_sum:
        reduce, finish = reduction(case, library, case.tensors["a"].modes), epilogue(case, library)
        return lambda a, *d: finish(reduce(a), *d)
    views = [aligner(library, case.tensors[name].modes, case.tensors["e"].modes) for name in case.input_names]
    if case.problem.operation == "transpose":
        return views[0]
    op, (left, right) = binary_op(case, library), views
    return lambda a, b: op(left(a), right(b))
