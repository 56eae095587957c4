"""The fewest names that include one from each of several sets."""

from collections import Counter
from collections.abc import Iterable, Sequence

_MAX_WORK = 3_000_000  # sets looked at, which takes a few seconds


def smallest_cover(sets: Iterable[frozenset[str]]) -> tuple[set[str], bool]:
    """Also says whether the search ran to its end, which proves that no smaller answer exists."""
    wanted = sorted(set(sets), key=lambda names: (len(names), sorted(names)))
    best = _greedy(wanted)
    pending: list[tuple[tuple[str, ...], Sequence[frozenset[str]]]] = [((), wanted)]
    work = 0
    while pending and work < _MAX_WORK:
        chosen, unmet = pending.pop()
        unmet = [names for names in unmet if names.isdisjoint(chosen[-1:])]
        work += len(unmet) + 1
        if len(chosen) + _lower_bound(unmet) >= len(best):
            continue
        if unmet:
            pending += [((*chosen, name), unmet) for name in sorted(unmet[0], reverse=True)]
        else:
            best = set(chosen)
    return best, not pending


def _greedy(unmet: Sequence[frozenset[str]]) -> set[str]:
    chosen = set()
    while unmet:
        counts = Counter(name for names in unmet for name in names)
        _, commonest = min((-count, name) for name, count in counts.items())
        chosen.add(commonest)
        unmet = [names for names in unmet if commonest not in names]
    return chosen


def _lower_bound(unmet: Sequence[frozenset[str]]) -> int:
    """Sets that share no name need one each."""
    seen: set[str] = set()
    count = 0
    for names in unmet:
        if seen.isdisjoint(names):
            seen |= names
            count += 1
    return count
