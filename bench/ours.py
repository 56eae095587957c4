"""Tilewright's own entry in a race."""

import dataclasses
import time
from dataclasses import dataclass
from typing import Any

import tilewright

from .arenas.arena import Call, Tensors
from .trial import Trial, Variant


@dataclass(frozen=True)
class Planning:
    budget_seconds: float  # for tuning one case; 0 takes the cost model's pick
    instance: str | None = None
    choice: str | None = None
    candidates: bool = False  # time and record them all
    verify: bool = False  # check each one that is timed


def _rank(trial: Trial, planning: Planning) -> list[tilewright.Candidate]:
    setting = trial.arena.setting
    options: dict[str, Any] = {"instance": planning.instance, "choice": planning.choice, "threads": setting.threads}
    ranking = tilewright.rank(trial.case.problem, setting.device, tuning="model", **options)
    if planning.candidates:
        options |= {"exhaustive": True}
    elif len(ranking) > 1 and 2 * ranking[0].estimated_seconds < planning.budget_seconds:
        options |= {"budget_seconds": planning.budget_seconds}
    else:
        return ranking
    stream = trial.arena.stream()
    ranking = tilewright.rank(
        trial.case.problem, setting.device, tuning="on", verify=planning.verify, stream=stream, **options
    )
    return ranking if any(c.measured_seconds for c in ranking) else _time_by_laps(trial, planning, ranking)


def _time_by_laps(trial: Trial, planning: Planning, ranking: list[tilewright.Candidate]) -> list[tilewright.Candidate]:
    """For a library that has timed nothing itself."""
    end = time.monotonic() + planning.budget_seconds
    timed: list[tilewright.Candidate] = []
    for candidate in ranking:
        if timed and not planning.candidates and time.monotonic() > end:
            break
        variant = _variant(trial, candidate)
        timed.append(dataclasses.replace(candidate, measured_seconds=variant.make_lap().sample()))
    return sorted(timed, key=lambda candidate: candidate.measured_seconds or 0)


def _variant(trial: Trial, best: tilewright.Candidate) -> Variant:
    arena, case = trial.arena, trial.case
    plan = tilewright.Plan(
        case.problem, arena.setting.device, instance=best.instance, choice=best.choice, threads=arena.setting.threads
    )
    workspace = arena.buffer(plan.workspace_size)

    def bind(tensors: Tensors) -> Call:
        addresses = {name: arena.address(array) for name, array in tensors.items()}
        return plan.bind(
            addresses["a"],
            addresses.get("b"),
            addresses["e"],
            d=[addresses[name] for name in case.input_names[2:]],
            workspace=arena.address(workspace),
            stream=arena.stream(),
            **case.scalars,  # type: ignore[arg-type]
        )

    return trial.variant("tilewright", bind)


def enter(trial: Trial, planning: Planning) -> tuple[Variant, dict[str, Any]]:
    """The tuned plan, and what the record should say about it."""
    ranking = _rank(trial, planning)
    best = ranking[0]
    facts: dict[str, Any] = {
        "instance": best.instance,
        "choice": best.choice,
        "estimated_seconds": best.estimated_seconds,
        "faults": [f"{c.instance} {c.choice}: {c.fault}" for c in ranking if c.fault],
    }
    if planning.candidates:
        facts["candidates"] = [dataclasses.asdict(candidate) for candidate in ranking]
    return _variant(trial, best), facts
