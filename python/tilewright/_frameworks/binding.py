"""From a call of a public function to one of a framework's operator, which has no `out` and only constant scalars."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._call import set_scalars
from .._errors import ArgumentError
from .._library import dtype_code, dtype_name
from .._ops import parse_epilogue
from .._structs import RunArgs
from .framework import Framework, arithmetic_type
from .op import D_NAMES, GROUP, PRODUCTS, Inputs, Op, named, terms_of


def bind_call(
    framework: Framework, request: tuple[Any, ...], arrays: Sequence[Any], out: Any, scalars: Mapping[str, Any]
) -> Any:
    if arrays[0] is None or (request[0] != "grouped_mm" and any(d is None for d in arrays[2:])):
        raise TypeError("expected an array, not None")
    inputs: Inputs = {name: framework.asarray(array, out) for name, array in named(arrays).items()}
    op = Op(*request)
    dtype, compute = op.dtype, op.compute
    traceable = _built_in_scalars(op) if scalars and D_NAMES[-1] not in inputs else ()
    scalars = {name: value if name in traceable else framework.specialise(value) for name, value in scalars.items()}
    traced = {name: value for name, value in scalars.items() if framework.is_traced(value)}
    constants = {name: value for name, value in scalars.items() if name not in traced}
    dtype, whole_only = _name(dtype), False
    if out is not None or traced or not framework.autocasts:
        _, layout, whole_only = framework.describe(request, inputs, out)
        is_decided = out is not None or not framework.autocasts
        dtype = layout.dtype if is_decided else dtype
    if constants:
        set_scalars(RunArgs(), constants, whole_only)  # for its checks
    pairs = tuple((name, _number(value)) for name, value in sorted(constants.items()))
    op = op._replace(dtype=dtype, compute=_name(compute), scalars=pairs)
    if traced:
        if whole_only:
            raise ArgumentError("a traced scalar may be a fraction, but out holds integers; pass its type as dtype")
        op, inputs = _without_traced_scalars(framework, op, inputs, traced, layout.dtype)
    result = framework.bind(op, inputs)
    if out is None:
        return result
    if "offs" in inputs and GROUP not in (terms := terms_of(op, inputs))["e"]:
        result = framework.xp.where(framework.in_a_group(terms, inputs["offs"], result), result, out)
    framework.assign(out, result)
    return out


def _name(dtype: object) -> str | None:
    return None if dtype is None else dtype_name(dtype_code(dtype))


def _number(value: Any) -> complex:
    number = complex(value)
    return number if number.imag else number.real


def _built_in_scalars(op: Op) -> list[str]:
    """Those that the call's built-in ops use. An epilogue from the YAML leaves no place for another D."""
    if op.operation not in PRODUCTS:
        first = (op.op or "").lower()
    elif parts := parse_epilogue(op.op):
        first = parts.first[:-1]
    else:
        return []
    scales = [f"{name}_scale" for name in "ab" if op.input_op(name) == "scale"]
    return scales + {"scale": ["alpha"], "bilinear": ["alpha", "beta"]}.get(first, [])


def _without_traced_scalars(
    framework: Framework, op: Op, inputs: Inputs, traced: Mapping[str, Any], dtype: str
) -> tuple[Op, Inputs]:
    """A product takes them as Ds. Any other call has its inputs multiplied first."""
    wide = arithmetic_type(dtype, *map(framework.kind.dtype, inputs.values()))
    parts = parse_epilogue(op.op) if op.operation in PRODUCTS else None
    used = _built_in_scalars(op)
    scalars: dict[str, Any] = {name: op.scalar(name) for name in used}
    for name, value in traced.items():
        if name not in used:
            raise ArgumentError(f"{name} is traced, which only the scalars of built-in ops in the call can be")
        array = framework.scalar_array(value, inputs["a"])
        if any(length != 1 for length in array.shape):
            raise TypeError(f"{name} must be a number, not an array of shape {tuple(array.shape)}")
        if framework.xp.result_type(array, 1j) == array.dtype and arithmetic_type("c64", wide) != wide:
            raise ArgumentError(f"{name} is complex, but the problem is real")
        scalars[name] = framework.astype(array.reshape(()), framework.native_type(wide))
    op = op._replace(scalars=tuple(pair for pair in op.scalars if pair[0] not in used))
    op = op._replace(**{f"{name}_op": None for name in "ab" if op.input_op(name) == "scale"})  # type: ignore[arg-type]
    if not parts:
        return _scale_inputs(framework, op._replace(dtype=dtype), inputs, scalars, wide)

    ds = [(inputs[name], name in op.conjugate) for name in D_NAMES if name in inputs]
    steps = parts.steps
    if "beta" in used:
        d0, is_conjugated = ds[0]
        d0 = framework.xp.conj(d0) if is_conjugated else d0
        ds[0], steps = (_times_beta(framework, framework.cast(d0, wide), scalars["beta"]), False), f"add_{steps}"
    factor = scalars.get("alpha", 1) * scalars.get("a_scale", 1) * scalars.get("b_scale", 1)
    if framework.is_traced(factor):
        ds, steps = [(factor, False), *ds], f"multiply_{steps}"
    elif factor != 1:
        op, steps = op._replace(scalars=(*op.scalars, ("alpha", factor))), f"scale_{steps}"
    if len(ds) > len(D_NAMES):
        raise ArgumentError(f"a traced scalar takes the place of a D, and there are already {len(D_NAMES)}")
    conjugate = [name for name in op.conjugate if name in ("a", "b")]
    conjugate += [name for name, (_, is_conjugated) in zip(D_NAMES, ds, strict=False) if is_conjugated]
    padded = [*(d for d, _ in ds), *[None] * (len(D_NAMES) - len(ds))]
    if framework.kind.dtype(inputs["a"]) != dtype:  # a float D would change the default
        op = op._replace(dtype=dtype)
    op = op._replace(op=(steps + parts.activation + parts.late_steps)[:-1], conjugate=tuple(conjugate))
    return op, named([inputs["a"], inputs.get("b"), *padded, inputs.get("offs")])


def _times_beta(framework: Framework, array: Any, beta: Any) -> Any:
    """With beta = 0 what is not finite is not read. The rest is, since it is beta's gradient."""
    xp = framework.xp
    return xp.where(xp.isfinite(array) | (beta != 0), array, 0) * beta


def _scale_inputs(
    framework: Framework, op: Op, inputs: Inputs, scalars: Mapping[str, Any], wide: str
) -> tuple[Op, Inputs]:
    scaled = {}
    for name, weight in zip(inputs, ("alpha", "beta"), strict=False):
        conjugate = ("a",) if name in op.conjugate else ()
        read = Op("transpose", "...->...", None, op.input_op(name), None, conjugate, wide)
        value = framework.bind(read, {"a": inputs[name]}) * scalars.get(f"{name}_scale", 1)
        factor = scalars.get(weight, 1)
        scaled[name] = _times_beta(framework, value, factor) if weight == "beta" else value * factor
    return op._replace(op="add" if "alpha" in scalars else op.op, a_op=None, b_op=None, conjugate=()), scaled
