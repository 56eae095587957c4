"""The random einsums of `bench cliffs`, and its verdict on them."""

import itertools

import tilewright
from bench import cliffs, results
from tests.benchmarks.test_bench import bench


def drawn(seed, count=300):
    return list(itertools.islice(cliffs.draw(list(tilewright.DTYPES), seed, 2e11, 5e8), count))


def test_the_draws_repeat_for_a_seed_and_cover_every_kind():
    cases = drawn(1)
    assert [str(case.problem) for case in cases[:20]] == [str(case.problem) for case in drawn(1, 20)]
    assert str(cases[0].problem) != str(drawn(2, 1)[0].problem)
    assert all(case.problem.flops <= 2e11 and case.problem.bytes <= 5e8 for case in cases)
    assert {len(case.tensors["a"].modes) for case in cases} == set(range(1, 9))
    assert {case.dtype for case in cases} == set(tilewright.DTYPES)
    lengths = {length for case in cases for length in case.lengths.values()}
    assert min(lengths) == 1 and max(lengths) > 2e6
    assert {"b" in case.tensors for case in cases} == {".strides" in str(c.problem) for c in cases} == {True, False}


def test_a_launch_is_allowed_for_and_a_failure_is_the_worst():
    times = [{"seconds": 10e-6}, {"seconds": 5e-6}, {"error": "wrong"}]
    records = [{"number": n, "problem": "p", "roofline_seconds": 1e-6, "tilewright": t} for n, t in enumerate(times)]
    _, failed, slow, verdict, _ = cliffs.summary(records, 2e-6, worst=2)
    assert failed.split()[:3] == ["2", "FAILED", "0.00"]
    assert slow.split()[:3] == ["0", "10.0", "0.30"]
    assert verdict.startswith("1 of 3 draws")


def test_the_command_runs_and_checks_its_draws(tmp_path):
    file = tmp_path / "r.jsonl"
    run = bench("cliffs", "--device", "cpu", "--dtype", "f32", "--count", 4, "--max-mb", 1, "--results", file)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "of 4 draws" in run.stdout
    assert all(record["tilewright"]["seconds"] > 0 for record in results.read([file]))
