"""New problems of the workloads' kinds, so that a cost model can be judged on shapes that it was not fitted to."""

import itertools
import random
import re
from collections.abc import Iterator, Sequence

import tilewright

from .cases import Case

_SHORTEST_RESCALED = 16  # shorter modes, such as 3 channels or 1 row, are what makes a case its kind


def _rescaled(length: int, chance: random.Random) -> int:
    """From 0.6 to 1.4 times as long, and as aligned as it was, up to 8 elements."""
    if length < _SHORTEST_RESCALED:
        return length
    return round(length * chance.uniform(0.6, 1.4)) // 8 * 8 + length % 8


def _reshaped(case: Case, chance: random.Random) -> tilewright.Problem:
    text = str(case.problem)
    if ".strides=" in text or ".." in text:
        return case.problem
    return tilewright.Problem(re.sub(r"(?<= \w=)\d+", lambda found: str(_rescaled(int(found[0]), chance)), text))


def draw(tables: Sequence[Sequence[Case]], seed: int, most_flops: float, most_bytes: float) -> Iterator[str]:
    """Distinct problems within the limits, from each table in turn, until none is left to find."""
    chance, seen = random.Random(seed), set()
    while tables:
        fruitful = []
        for table in tables:
            problems = (_reshaped(chance.choice(table), chance) for _ in itertools.repeat(None, 200))
            fitting = (str(p) for p in problems if p.flops <= most_flops and p.bytes <= most_bytes)
            if text := next((text for text in fitting if text not in seen), None):
                seen.add(text)
                fruitful.append(table)
                yield text
        tables = fruitful
