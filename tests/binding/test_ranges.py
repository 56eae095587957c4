"""Problems with several ranges, and pickled plans."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilewright as tw

THREE_RANGES = "contraction bmk,bnk->bmn m=0..70 b=1..3 k=5..40 n=6"


def test_a_problem_keeps_its_ranges_in_its_text():
    problem = tw.Problem(str(tw.Problem(THREE_RANGES)))
    assert list(problem.ranges.items()) == [("b", range(1, 4)), ("k", range(5, 41)), ("m", range(71))]


def test_a_plan_takes_each_length_from_the_arrays(values):
    plan = tw.Plan(THREE_RANGES, "cpu")
    for g, m, k in itertools.product([1, 2, 3], [0, 1, 3, 32, 33, 70], [5, 8, 31, 40]):
        a, b = values(g, m, k), values(g, 6, k)
        assert_array_equal(plan.run(a, b), a @ b.transpose(0, 2, 1))
    with pytest.raises(tw.ArgumentError, match=r"k=4 is outside the range 5\.\.40"):
        plan.run(values(1, 1, 4), values(1, 6, 4))


def test_a_launch_names_each_length(values):
    plan, a, b, out = tw.Plan(THREE_RANGES, "cpu"), values(2, 9, 7), values(2, 6, 7), np.empty((2, 9, 6), np.float32)
    addresses = [array.ctypes.data for array in (a, b, out)]
    plan.launch(*addresses, length={"m": 9, "k": 7, "b": 2})
    assert_array_equal(out, a @ b.transpose(0, 2, 1))
    for length in (9, {"m": 9, "k": 7}):
        with pytest.raises(tw.ArgumentError, match=r"each of the ranges \['b', 'k', 'm'\]"):
            plan.launch(*addresses, length=length)


def test_many_long_ranges_take_longer_steps(values):
    plan = tw.Plan("transpose abcdefgh->hgfedcba " + " ".join(f"{mode}=1..100" for mode in "abcdefgh"), "cpu")
    a = values(2, 1, 3, 100, 1, 2, 5, 1)
    assert_array_equal(plan.run(a), a.T)


def test_tuning_covers_every_combination_of_buckets(tmp_path, monkeypatch):
    monkeypatch.setenv("TW_CACHE_DIR", str(tmp_path))
    tw.tune("transpose ab->ba a=8..16 b=30..48", "cpu", threads=1)
    timed = {
        (a, b)
        for a, b in itertools.product([8, 12, 16], [30, 32, 48])
        if tw.rank(f"transpose ab->ba a={a} b={b}", "cpu", threads=1, tuning="frozen")[0].measured_seconds
    }
    assert timed == {(8, 32), (8, 48), (16, 32), (16, 48)}


def test_a_pickled_plan_runs_in_the_same_way(values):
    a, b, bias = values(9, 40), values(7, 40), values(7)
    problem = tw.Problem.from_arrays("contraction", "mk,nk->mn", a, b, d=bias, op="add")
    last = tw.rank(problem, threads=1)[-1]
    plan = tw.Plan(problem, instance=last.instance, choice=last.choice, threads=1, progress=lambda done: None)
    del plan._options["instance"], plan._options["choice"]  # as if tuning had picked it
    again = pickle.loads(pickle.dumps(plan))
    assert (again.instance, again.choice, again.device) == (last.instance, last.choice, "cpu")
    assert_array_equal(again.run(a, b, d=bias), a @ b.T + bias)
    assert pickle.loads(pickle.dumps(problem))._device == "cpu"


def test_a_pickled_plan_picks_again_where_its_instance_is_missing(values):
    plan = tw.Plan("transpose ab->ba a=3 b=4", "cpu")
    elsewhere = pickle.dumps(plan).replace(plan.instance.encode(), b"x" * len(plan.instance))
    assert pickle.loads(elsewhere).instance == plan.instance
    ranged, a = pickle.loads(pickle.dumps(tw.Plan("transpose ab->ba a=1..3 b=1..4", "cpu"))), values(2, 3)
    assert_array_equal(ranged.run(a), a.T)
