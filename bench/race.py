"""One case: each contender is checked, then they are timed in turns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from . import ours
from .arenas.arena import Arena, Lap
from .cases import Case
from .formula import Declined
from .peers import COPY, PEERS
from .tolerance import PEER_ROUNDINGS, tolerance
from .trial import Trial, Variant

OURS = "tilewright"
_LONG_CALL_SECONDS = 0.2  # is timed well enough by the run that is checked
_CASE_SECONDS = 1.5  # after which no more rounds start, unless many were asked for
_ROUND_SECONDS = 0.3


class WrongResult(Exception):
    pass


@dataclass(frozen=True)
class Heat:
    """What to race. Each peer comes with the variant that is known to be its best, if one is."""

    case: Case
    peers: Mapping[str, str | None]
    planning: ours.Planning | None  # None leaves Tilewright out
    least_seconds: float
    rounds: int


@dataclass
class _Runner:
    variant: Variant
    lap: Lap
    first_seconds: float
    samples: list[float] = field(default_factory=list)


def describe(error: Exception) -> str:
    text = " ".join(str(error).split())[:300]
    return f"declined: {text}" if isinstance(error, Declined) else f"{type(error).__name__}: {text}"


def race(heat: Heat, arena: Arena, announce: Callable[[str | None], None]) -> dict[str, dict[str, Any]]:
    """Each contender's "seconds" and "variant", or its "error". `announce` is told whose code is about to run."""
    if any(tensor.is_output for tensor in heat.case.tensors.values()):
        raise Declined("an update in place cannot be repeated")
    sets = [arena.tensors(heat.case, seed) for seed in range(arena.set_count(heat.case))]
    trial, error_of = Trial(heat.case, arena, sets, heat.least_seconds), arena.checker(heat.case, sets[0])
    runners: dict[str, _Runner] = {}
    results: dict[str, dict[str, Any]] = {}
    for name in [*heat.peers, *([OURS] if heat.planning else [])]:
        announce(name)
        results[name] = {}
        try:
            runners[name] = _qualify(name, _variants(name, heat, trial, results[name]), trial, error_of)
        except Exception as error:
            results[name]["error"] = describe(error)
        arena.settle()
    announce(None)
    _take_turns(list(runners.values()), heat.rounds)
    for name, runner in runners.items():
        results[name] |= {"seconds": arena.best(runner.samples), "variant": runner.variant.name}
    return results


def _variants(name: str, heat: Heat, trial: Trial, facts: dict[str, Any]) -> list[Variant]:
    if heat.planning and name == OURS:
        variant, found = ours.enter(trial, heat.planning)
        facts |= found
        return [variant]
    variants = list(PEERS[name].variants(trial))
    return [variant for variant in variants if variant.name == heat.peers[name]] or variants


def _qualify(name: str, variants: Iterable[Variant], trial: Trial, error_of: Callable[[Any], float]) -> _Runner:
    """The fastest variant whose result is right."""
    best: _Runner | None = None
    failure: Exception = Declined("it has no algorithm for the case")
    for variant in variants:
        try:
            lap = variant.make_lap()
            trial.arena.poison(trial.sets[0]["e"])
            runner = _Runner(variant, lap, lap.sample())
            if best is None or runner.first_seconds < best.first_seconds:
                _check(name, runner, trial, error_of)
                best = runner
        except Exception as error:
            failure = error.with_traceback(None)
    if best is None:
        raise failure
    return best


def _check(name: str, runner: _Runner, trial: Trial, error_of: Callable[[Any], float]) -> None:
    if name == COPY:
        return
    error = error_of(trial.sets[0]["e"] if runner.variant.writes_e else runner.lap.result())
    allowed = tolerance(trial.case) * (1 if name == OURS else PEER_ROUNDINGS)
    if not error <= allowed:
        raise WrongResult(f"off by {error:.2g} of the largest value, where {allowed:.2g} is allowed")


def _take_turns(runners: list[_Runner], rounds: int) -> None:
    """The order rotates, so that no contender always inherits the same one's heat and caches."""
    for runner in runners:
        if runner.first_seconds > _LONG_CALL_SECONDS:
            runner.samples.append(runner.first_seconds)
    spent = sum(runner.first_seconds for runner in runners)
    allowed = max(_CASE_SECONDS, rounds * _ROUND_SECONDS)
    for turn in range(rounds):
        for runner in runners[turn % max(len(runners), 1) :] + runners[: turn % max(len(runners), 1)]:
            if not runner.samples or spent * (turn + 1) < allowed:
                runner.samples.append(runner.lap.sample())
