"""What the names of element ops say. A name that is not built in is that of an op from the YAML."""

import re
from typing import NamedTuple

_NOTHING = ("", "none", "identity")
_INPUT_OPS = (*_NOTHING, "scale", "negate", "abs", "square", "relu")
_STEPS = "((?:add_|bias_|residual_|multiply_)*)"
_EPILOGUE = re.compile(f"(scale_|bilinear_)?{_STEPS}(?:(relu_|gelu_|fast_gelu_|silu_){_STEPS})?")

# What an op can make of integers, from the least demanding up.
SELECTS, GROWS, SCALES, DIVIDES, ANYTHING = range(5)
_EFFECTS = {
    **dict.fromkeys((*_NOTHING, "relu", "min", "max"), SELECTS),
    **dict.fromkeys(("negate", "abs", "square", "sum", "add", "subtract", "multiply"), GROWS),
    **dict.fromkeys(("scale", "bilinear"), SCALES),
    "divide": DIVIDES,
}


class Epilogue(NamedTuple):
    """The parts of a built-in epilogue's name, each empty or ending in "_"."""

    first: str
    steps: str
    activation: str
    late_steps: str


def _name(op: str | None) -> str:
    if not isinstance(op, str | None):
        raise TypeError(f"the name of an op must be a string, not {type(op).__name__}")
    return (op or "").lower()


def parse_epilogue(op: str | None) -> Epilogue | None:
    """None unless it is built in."""
    found = _EPILOGUE.fullmatch("" if _name(op) in _NOTHING else f"{_name(op)}_")
    return Epilogue(*found.groups("")) if found else None


def effect(op: str | None) -> int:
    """Of an input op or an elementwise op."""
    return _EFFECTS.get(_name(op), ANYTHING)


def epilogue_effect(op: str | None) -> int:
    """Together with that of the sum before it."""
    parts = parse_epilogue(op)
    if not parts or parts.activation not in ("", "relu_"):
        return ANYTHING
    return SCALES if parts.first else GROWS


def only_adds(op: str | None, input_ops: tuple[str | None, ...]) -> bool:
    """Whether the op starts by adding its next operand as it is, and no op from the YAML may have a beta."""
    parts = parse_epilogue(op)
    if not parts or any(_name(input_op) not in _INPUT_OPS for input_op in input_ops):
        return False
    return parts.first != "bilinear_" and parts.steps.startswith(("add_", "bias_", "residual_"))


def blas_epilogue(op: str | None, input_ops: tuple[str | None, ...], *, alpha: bool, adds_out: bool) -> str | None:
    """The epilogue that also multiplies by alpha and, if asked, adds beta times a new D0. None where alpha and beta may
    be the scalars of an op from the YAML, or where there is nothing to do."""
    parts = parse_epilogue(op)
    if not parts or any(_name(input_op) not in _INPUT_OPS for input_op in input_ops):
        return None
    if not adds_out and (parts.first or not alpha):
        return None
    return "".join(parts._replace(first="bilinear_" if adds_out else "scale_"))[:-1]
