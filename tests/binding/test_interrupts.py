"""What a signal handler or `progress` raises stops the timing, and reaches the caller."""

import ctypes
import operator
import signal
from functools import partial

import numpy as np
import pytest

import tilewright as tw
from tilewright import _dispatch
from tilewright._library import lib, untyped

PROBLEM = "contraction mk,kn->mn m=23 n=33 k=43"
CALLS = {
    "tw_tune": partial(tw.tune, PROBLEM, "cpu"),
    "tw_rank": partial(tw.rank, PROBLEM, "cpu"),
    "tw_plan_create": partial(tw.Plan, PROBLEM, "cpu"),
}


@pytest.fixture(autouse=True)
def tuning_is_on(tmp_path, monkeypatch):
    monkeypatch.setenv("TW_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TW_TUNE", "on")


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    """A shell starts background jobs with SIGINT ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def after_ctrl_c(function):
    """No Python code runs between the two, so Python's handler is still waiting while the library works."""
    send = partial(ctypes.CDLL(None)["raise"], int(signal.SIGINT))
    return lambda *given: list(map(operator.call, [send, partial(function, *given)]))[1]


@pytest.fixture
def press_ctrl_c_in(monkeypatch):
    return lambda name: monkeypatch.setattr(lib, name, after_ctrl_c(getattr(lib, name)))


def timed(problem):
    return sum(candidate.measured_seconds is not None for candidate in tw.rank(problem, "cpu", tuning="auto"))


@pytest.mark.parametrize("name", CALLS)
def test_ctrl_c_is_not_swallowed_by_progress(press_ctrl_c_in, name):
    fractions = []
    press_ctrl_c_in(name)
    with pytest.raises(KeyboardInterrupt):
        CALLS[name](progress=fractions.append, again=True)
    assert fractions == []


def test_ctrl_c_stops_the_timing_of_a_first_call(monkeypatch):
    def interrupted(name, *arguments, **options):
        function = untyped(name, *arguments, **options)
        return after_ctrl_c(function) if name == "tw_plan_create_like" else function

    a = np.ones((47, 47), np.float32)
    problem = tw.Problem.from_arrays("contraction", "mk,kn", a, a)
    monkeypatch.setattr(_dispatch, "untyped", interrupted)
    monkeypatch.setattr(_dispatch, "_planner", _dispatch._planner.__wrapped__)
    with pytest.raises(KeyboardInterrupt):
        tw.einsum("mk,kn", a, a)
    assert timed(problem) <= 1 < len(tw.rank(problem, tuning="model"))


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_what_progress_raises_is_raised(call):
    fractions = []

    def fail(fraction):
        fractions.append(fraction)
        raise StopIteration

    with pytest.raises(StopIteration):
        call(progress=fail, again=True)
    assert len(fractions) == 1


def test_an_interrupted_tuning_keeps_its_timings():
    def interrupt(fraction):
        if fraction > 0.3:
            signal.raise_signal(signal.SIGINT)

    problem = "contraction mk,kn->mn m=24 n=34 k=44"
    with pytest.raises(KeyboardInterrupt):
        tw.tune(problem, "cpu", progress=interrupt)
    assert timed(problem) > 0


@pytest.mark.parametrize("rows", [1, 64])
def test_ctrl_c_stops_the_reference_inside_a_sum(press_ctrl_c_in, rows):
    a, out = np.broadcast_to(np.float32(1), (rows, 1 << 24)), np.zeros(rows, np.float32)
    problem = tw.Problem.from_arrays("contraction", "mk,k->m", a, a[0])
    press_ctrl_c_in("tw_reference_run_with_progress")
    with pytest.raises(KeyboardInterrupt):
        tw.reference(problem, a, a[0], out=out)
    assert out[0] == 0


def test_ctrl_c_stops_a_verification(press_ctrl_c_in, monkeypatch):
    plan = tw.Plan("contraction k,k-> k=1000000", "cpu", tuning="model")
    press_ctrl_c_in("tw_plan_verify_with_progress")
    statuses, verify = [], lib.tw_plan_verify_with_progress
    monkeypatch.setattr(lib, "tw_plan_verify_with_progress", lambda *given: statuses.append(verify(*given)))
    with pytest.raises(KeyboardInterrupt):
        plan.verify()
    assert [lib.tw_status_name(status) for status in statuses] == [b"TW_ERROR_CANCELLED"]
