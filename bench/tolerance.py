"""How far a result may be from the reference."""

import math
import re

from .cases import Case

_EPSILON = {"f64": 2**-52, "c128": 2**-52, "f32": 2**-23, "c64": 2**-23, "tf32": 2**-10, "f16": 2**-10, "bf16": 2**-7}
_EPSILON |= {"e4m3": 2**-3, "e4m3fnuz": 2**-3, "e5m2": 2**-2, "e5m2fnuz": 2**-2, "i8": 0, "i32": 0}
_ROUNDED_INTEGER_EPSILON = {"i8": 2**-6, "i32": 2**-13}  # one unit, for inputs of the range used here
_FP8_SUM_EPSILON = 2**-13  # what Hopper's 8-bit instructions keep

# The types whose stores saturate.
LIMITS = {"i8": (-128, 127), "e4m3": (-448, 448), "e4m3fnuz": (-240, 240), "e5m2": (-57344, 57344)}
LIMITS |= {"e5m2fnuz": (-57344, 57344), "i32": (-(2**31), 2**31 - 1)}

# A peer that does not fuse also rounds its intermediate results.
PEER_ROUNDINGS = 3


def tolerance(case: Case) -> float:
    """As a share of the result's largest magnitude: a unit in E's last place, and a random walk of the sum's."""
    a, e, compute = case.tensors["a"].dtype, case.tensors["e"].dtype, case.problem.compute
    if case.problem.operation == "transpose" and a == e and not case.has_input_ops:
        return 0
    stored = _EPSILON[e] or (0 if _stays_whole(case) else _ROUNDED_INTEGER_EPSILON[e])
    if case.problem.operation != "contraction":
        return 2 * stored
    inputs = _EPSILON[compute] if compute != a or case.has_input_ops else 0
    sums = min(_EPSILON[compute], _EPSILON["f32"]) * (8 + 2 * math.sqrt(case.terms))
    return stored + inputs + sums + (8 * _FP8_SUM_EPSILON if compute[0] == "e" else 0)


def _stays_whole(case: Case) -> bool:
    op = case.key("epilogue") or case.key("op") or ""
    return case.problem.compute[0] == "i" and not re.search("scale|bilinear|divide|gelu|silu", op)


def input_scale(case: Case, name: str) -> float:
    """B is scaled so that the sum is about as large as a D, which a check would otherwise hardly notice."""
    if name != "b" or case.problem.operation != "contraction" or case.tensors[name].dtype[0] in "ei":
        return 1
    return 1 / math.sqrt(max(case.terms, 1))


def is_divisor(case: Case, name: str) -> bool:
    return name == "b" and case.key("op") == "divide"
