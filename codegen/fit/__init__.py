"""Fits the library to a workload: the fewest instances that keep every tuned problem nearly as fast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from codegen.diagnostics import InputError, Report, counted
from codegen.fit.cover import smallest_cover
from codegen.fit.timings import Timing
from codegen.instance import Instance


@dataclass(frozen=True)
class Fit:
    instances: list[Instance]  # beside the general ones
    problems: int
    worst_slowdown: float  # as a ratio of times
    is_smallest: bool


def fit(timings: Sequence[Timing], instances: Sequence[Instance], percent: float, report: Report) -> Fit:
    known = {instance.name: instance for instance in instances}
    if strangers := sorted({timing.instance for timing in timings} - known.keys()):
        cause = f"the YAML lacks {counted(len(strangers), 'instance')} that the cache has, such as {strangers[0]!r}"
        if all(timing.instance not in known for timing in timings):
            raise InputError(None, f"{cause}; give the YAML that the tuned library was built from")
        report.warning(None, f"{cause}; those timings are ignored")
    problems: dict[tuple[str, str, str], list[Timing]] = {}
    for timing in sorted(timings, key=lambda timing: timing.seconds):
        if timing.instance in known:
            problems.setdefault((timing.device, timing.problem, timing.options), []).append(timing)

    general = {name for name, instance in known.items() if instance.always_built}
    fast_enough = [
        frozenset(timing.instance for timing in ranking if timing.seconds <= ranking[0].seconds * (1 + percent / 100))
        for ranking in problems.values()
    ]
    chosen, is_smallest = smallest_cover(names for names in fast_enough if names.isdisjoint(general))
    kept = chosen | general
    winners = [
        (next(timing for timing in ranking if timing.instance in kept), ranking[0]) for ranking in problems.values()
    ]
    chosen |= _route_instances([winner for winner, _ in winners], known)
    slowdown = max((winner.seconds / best.seconds for winner, best in winners if best.seconds), default=1.0)
    return Fit([known[name] for name in known if name in chosen], len(problems), slowdown, is_smallest)


def _route_instances(winners: Sequence[Timing], known: Mapping[str, Instance]) -> set[str]:
    """A route repacks operands with transpose instances, which the cache does not name, so it keeps them all."""
    routed = [known[timing.instance] for timing in winners if "route=" in timing.choice]
    arches = {instance.kernel.spec.arch for instance in routed}
    transposes = (instance for instance in known.values() if instance.kernel.spec.op == "transpose")
    return {item.name for item in transposes if item.kernel.spec.arch in arches and not item.always_built}
