"""The options that Plan, rank and tune share."""

import logging
from collections.abc import Callable, Generator
from ctypes import c_size_t, pointer
from typing import Any, Literal, TypedDict

from . import _structs as c
from ._errors import ArgumentError
from ._library import check, decode, encode

_FLAGS = {
    "nondeterministic": c.PLAN_NONDETERMINISTIC,
    "exhaustive": c.PLAN_EXHAUSTIVE,
    "verify": c.PLAN_VERIFY,
    "again": c.PLAN_AGAIN,
    "quick": c.PLAN_QUICK,
}


class Options(TypedDict, total=False):
    """The fields of tw_plan_options. None means the default."""

    instance: str | None
    choice: str | None
    workspace_limit: int | None
    alignment: int | None
    threads: int | None
    tuning: Literal["auto", "on", "frozen", "model"] | None
    budget_seconds: float | None
    stream: int | None
    progress: Callable[[float], object] | None  # told the fraction done; returning False stops the timing
    nondeterministic: bool
    exhaustive: bool
    verify: bool
    again: bool
    quick: bool
    batch_invariant: bool  # which is set in the problem


def _reports(
    progress: Callable[[float], object] | None, start: float, share: float, raised: list[BaseException]
) -> Generator[bool, Any, None]:
    """Is sent each tw_progress, and yields whether to go on. Python runs a waiting signal handler as soon as the
    library calls back, and ctypes discards what a callback raises. A function would meet Ctrl-C before its `try`; a
    generator resumes inside it."""
    try:
        go_on = True
        while True:
            state = (yield go_on).contents
            if state.fault and not state.instance:
                logging.getLogger("tilewright").warning("tuning: %s", decode(state.fault))
            go_on = progress is None or progress(start + share * state.fraction) is not False
    except GeneratorExit:
        raise
    except BaseException as error:
        raised.append(error)
    while True:
        yield False


def call_with_options(
    options: Options, call: Callable[[c.PlanOptions], int], start: float = 0, share: float = 1
) -> bool:
    """Makes a call that may be long. What `progress` or a signal handler raises stops it, and is raised again here.
    Progress is told of it as `share` of the work, from `start`. Returns whether it ran to its end."""
    raised: list[BaseException] = []
    reports = _reports(options.get("progress"), start, share, raised)
    next(reports)
    native = _to_native(options)
    native.progress = c.ProgressCallback(reports.send)
    status = call(native)
    if raised:
        raise raised[0]
    if status != c.ERROR_CANCELLED:
        check(status)
    return not status


def _to_native(options: Options) -> c.PlanOptions:
    for name in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    if options.get("tuning") not in c.TUNING:
        raise ArgumentError(f"tuning is {options['tuning']!r}; it must be 'auto', 'on', 'frozen' or 'model'")
    limit = options.get("workspace_limit")
    return c.PlanOptions(
        instance=encode(options.get("instance")),
        choice=encode(options.get("choice")),
        workspace_limit=None if limit is None else pointer(c_size_t(in_range("workspace_limit", limit, 64))),
        alignment=in_range("alignment", options.get("alignment") or 0, 64),
        threads=in_range("threads", options.get("threads") or 0, 31),
        tuning=c.TUNING[options.get("tuning")],
        budget_seconds=options.get("budget_seconds") or 0,
        stream=options.get("stream"),
        flags=sum(flag for name, flag in _FLAGS.items() if options.get(name)),
    )


def in_range(name: str, value: int, bits: int) -> int:
    """ctypes would silently wrap a value that does not fit."""
    if not 0 <= value < 1 << bits:
        raise ArgumentError(f"{name} is {value}, which is out of range")
    return value
