"""Seeded random einsums, to find the problems that run furthest from the roofline."""

import math
import random
import string
from collections.abc import Iterator, Mapping, Sequence
from statistics import geometric_mean

import tilewright

from . import report
from .cases import Case, make_case
from .race import OURS
from .results import Record

GOAL = 0.35  # of the roofline
LAUNCH = "transpose a->a a=1"  # its time is that of a launch

_MOST_MODES = 8
_SIZE_RANGE = 256  # the largest draw over the smallest
_HOMES = {"abe": 3, "ae": 5, "be": 4, "ab": 5, "a": 0.3, "b": 0.3}  # the tensors that have a mode, and how often
_ONE_INPUT_HOMES = {"ae": 1, "a": 1}


def _draw_modes(chance: random.Random) -> dict[str, str]:
    """Each tensor's modes, in an order of its own half of the time."""
    homes = _ONE_INPUT_HOMES if chance.random() < 0.15 else _HOMES
    while True:
        drawn = chance.choices(list(homes), list(homes.values()), k=round(chance.triangular(1, 12, 2)))
        modes = {
            name: [letter for letter, home in zip(string.ascii_lowercase, drawn, strict=False) if name in home]
            for name in sorted(set("".join(homes)))
        }
        if all((letters or name == "e") and len(letters) <= _MOST_MODES for name, letters in modes.items()):
            break
    return {
        name: "".join(chance.sample(letters, len(letters)) if chance.random() < 0.5 else letters)
        for name, letters in modes.items()
    }


def _draw_lengths(modes: Mapping[str, str], elements: float, products: float, chance: random.Random) -> dict[str, int]:
    """A quarter of the modes are tiny. The rest grow, each at its own pace, until one of the two limits is met."""
    letters = sorted(set("".join(modes.values())))
    tiny = {letter: chance.randint(1, 5) for letter in letters[1:] if chance.random() < 0.25}
    paces = {letter: chance.uniform(0.15, 1) for letter in letters if letter not in tiny}
    limits = [(own, elements) for own in modes.values()] + [("".join(letters), products)]
    growth = min(
        math.log(limit / math.prod(tiny.get(letter, 1) for letter in own)) / pace
        for own, limit in limits
        if (pace := sum(paces.get(letter, 0) for letter in own))
    )
    lengths = {letter: max(1, round(math.exp(growth * pace))) for letter, pace in paces.items()}
    return tiny | {letter: n - n % 8 if n > 8 and chance.random() < 0.4 else n for letter, n in lengths.items()}


def _slice_strides(shape: Sequence[int], chance: random.Random) -> list[int]:
    """Of a slice of a larger array: along one mode, a part of it or every second index."""
    strides, span, cut = [], 1, chance.randrange(len(shape))
    for axis, length in reversed(list(enumerate(shape))):
        step = 2 if axis == cut and chance.random() < 0.3 else 1
        strides.append(span * step)
        span *= length * step + (chance.randint(1, 1 + length // 4) if axis == cut and step == 1 else 0)
    return strides[::-1]


def draw(dtypes: Sequence[str], seed: int, most_flops: float, most_bytes: float) -> Iterator[Case]:
    chance, number = random.Random(seed), 0
    while True:
        dtype, modes = chance.choice(dtypes), _draw_modes(chance)
        elements = most_bytes / _SIZE_RANGE ** chance.random() / 2 / tilewright.DTYPES[dtype.partition(":")[0]].size
        lengths = _draw_lengths(modes, max(elements, 1), most_flops / (8 if dtype[0] == "c" else 2), chance)
        words = [f"contraction {','.join(modes[name] for name in modes if name != 'e')}->{modes['e']}"]
        words += [f"{letter}={length}" for letter, length in sorted(lengths.items())]
        for name, letters in modes.items():
            if name != "e" and chance.random() < 0.2:
                strides = _slice_strides([lengths[letter] for letter in letters], chance)
                words.append(f"{name}.strides={','.join(map(str, strides))}")
        case = make_case(" ".join(words), dtype, "cliffs", number + 1)
        if case.problem.flops <= most_flops and case.problem.bytes <= most_bytes:
            number += 1
            yield case


def summary(records: Sequence[Record], launch_seconds: float, worst: int) -> Iterator[str]:
    """A draw that failed has a share of 0."""

    def share(record: Record) -> float:
        return float((record["roofline_seconds"] + launch_seconds) / record[OURS].get("seconds", math.inf))

    yield f"{'draw':>4} {'µs':>10} {'share':>6}  problem, and pick"
    for record in sorted(records, key=share)[:worst]:
        time, pick = report.time_and_pick(record)
        yield f"{record['number']:4} {time} {share(record):6.2f}  {record['problem']}  [{pick}]"
    shares = list(map(share, records))
    reached = sum(value >= GOAL for value in shares)
    yield f"{reached} of {len(shares)} draws ({reached / len(shares):.0%}) reach {GOAL} of the roofline"
    mean = geometric_mean(filter(None, shares))
    yield f"Geometric mean {mean:.2f}, allowing {launch_seconds * 1e6:.1f} µs for a launch"
