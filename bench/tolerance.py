"""How far a result may be from the reference."""

import math
import re

import tilewright

from .cases import Case

_EPSILON = {name: 0 if row.kind == "integer" else 2.0 ** (1 - row.digits) for name, row in tilewright.DTYPES.items()}
_EPSILON["tf32"] = 2**-10
_ROUNDED_INTEGER_EPSILON = {"i8": 2**-6, "i32": 2**-13}  # one unit, for inputs of the range used here
_FP8_SUM_EPSILON = 2**-13  # what Hopper's 8-bit instructions keep

# The types whose stores saturate.
LIMITS = {
    name: (-row.largest - (name == "i8"), row.largest) for name, row in tilewright.DTYPES.items() if row.bits == 8
}

# A peer that does not fuse also rounds its intermediate results.
PEER_ROUNDINGS = 3


def tolerance(case: Case) -> float:
    """As a share of the result's largest magnitude: a unit in E's last place, and a random walk of the sum's."""
    a, e, compute = case.tensors["a"].dtype, case.tensors["e"].dtype, case.problem.compute
    if case.problem.operation == "transpose" and a == e and not case.has_input_ops:
        return 0
    stored = _EPSILON[e] or (0 if _stays_whole(case) else _ROUNDED_INTEGER_EPSILON[e])
    if not case.is_sum:
        return 2 * stored
    inputs = _EPSILON[compute] if compute != a or case.has_input_ops else 0
    sums = min(_EPSILON[compute], _EPSILON["f32"]) * (8 + 2 * math.sqrt(case.terms))
    return stored + inputs + sums + (8 * _FP8_SUM_EPSILON if compute[0] == "e" else 0)


def _stays_whole(case: Case) -> bool:
    op = case.key("epilogue") or case.key("op") or ""
    return case.problem.compute[0] == "i" and not re.search("scale|bilinear|divide|gelu|silu", op)


def input_scale(case: Case, name: str) -> float:
    """B is scaled so that the sum is about as large as a D, which a check would otherwise hardly notice."""
    if name != "b" or not case.is_product or case.tensors[name].dtype[0] in "ei":
        return 1
    return 1 / math.sqrt(max(case.terms, 1))


def is_divisor(case: Case, name: str) -> bool:
    return name == "b" and case.key("op") == "divide"
