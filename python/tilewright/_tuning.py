"""Ranking and timing the candidates for a problem."""

from collections.abc import Iterable
from ctypes import c_void_p
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

from . import _structs as c
from ._devices import open_device
from ._dispatch import prepare
from ._library import Handle, check, decode, lib
from ._options import Options, call_with_options
from ._problem import Problem, as_problem
from ._registry import instance_name


@dataclass(frozen=True)
class Candidate:
    """One way to run a problem. Plan takes its `instance` and `choice`."""

    instance: str
    choice: str
    workspace_size: int
    estimated_seconds: float
    measured_seconds: float | None
    fault: str | None


def rank(problem: Problem | str, device: str | None = None, **options: Unpack[Options]) -> list[Candidate]:
    """Every candidate, best first. tuning="on" times them. `device` may also be a built arch, such as "gfx942"."""
    problem = as_problem(problem, batch_invariant=options.get("batch_invariant", False))
    handles = open_device(device or problem._device), problem._handle
    ranking = Handle(lib.tw_ranking_destroy)
    call_with_options(options, lambda native: lib.tw_rank(*handles, native, ranking))
    return [_candidate(ranking, index) for index in range(lib.tw_ranking_count(ranking) if ranking else 0)]


def _candidate(ranking: Handle, index: int) -> Candidate:
    found = c.Candidate()
    check(lib.tw_ranking_get(ranking, index, found))
    return Candidate(
        instance=instance_name(found.instance),
        choice=decode(found.choice),
        workspace_size=found.workspace_size,
        estimated_seconds=found.estimated_seconds,
        measured_seconds=found.measured_seconds or None,
        fault=decode(found.fault) or None,
    )


def tune(
    problems: Problem | str | Iterable[Problem | str], device: str | None = None, **options: Unpack[Options]
) -> None:
    """Times the problems that the tuning cache has no answer for, within one budget, and remembers the results."""
    batches: dict[tuple[Any, ...], list[Problem]] = {}
    for problem in [problems] if isinstance(problems, Problem | str) else problems:
        batch = batches.setdefault(tuple(getattr(problem, "options", {}).items()), [])
        batch.append(as_problem(problem, batch_invariant=options.get("batch_invariant", False)))
    given = {name: value for name, value in options.items() if value is not None}
    budget = options.get("budget_seconds") or 0
    count, done = sum(map(len, batches.values())), 0
    try:
        for noted, batch in batches.items():
            own: Any = {**dict(noted), **given, "budget_seconds": budget * len(batch) / count}
            opened = open_device(device or ("cpu" if dict(noted).get("threads") else batch[0]._device))
            handles = (c_void_p * len(batch))(*(problem._handle.value for problem in batch))
            call = partial(lib.tw_tune, opened, handles, len(batch))
            if not call_with_options(own, call, done / count, len(batch) / count):
                break
            done += len(batch)
    finally:
        prepare.cache_clear()  # so that the functions plan again, with what was learnt
