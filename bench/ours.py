"""Tilewright's own entry in a race."""

import dataclasses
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
    options |= {"tuning": "on", "verify": planning.verify, "stream": trial.arena.stream()}
    return tilewright.rank(trial.case.problem, setting.device, **options)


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
            d=[addresses[name] for name in case.d_names],
            offs=addresses.get("offsets"),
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
    if timed := [candidate for candidate in ranking if planning.candidates or candidate.measured_seconds]:
        facts["candidates"] = list(map(dataclasses.asdict, timed))
    return _variant(trial, best), facts
