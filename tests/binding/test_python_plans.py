"""Problem, Plan, the reference, the registry and tuning, from Python."""

import ctypes
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilewright as tw
from tilewright import _library, _structs

INCLUDE = Path(__file__).parents[2] / "include"
GEMM = "contraction mk,kn->mn m=20 n=30 k=40"


def test_each_struct_is_laid_out_as_in_the_headers(tmp_path):
    structs = {
        "tw_device_info": _structs.DeviceInfo,
        "tw_tensor_desc": _structs.TensorDesc,
        "tw_problem_desc": _structs.ProblemDesc,
        "tw_problem_info": _structs.ProblemInfo,
        "tw_tensor_info": _structs.TensorInfo,
        "tw_instance_filter": _structs.InstanceFilter,
        "tw_progress": _structs.Progress,
        "tw_plan_options": _structs.PlanOptions,
        "tw_candidate": _structs.Candidate,
        "tw_named_scalar": _structs.NamedScalar,
        "tw_run_args": _structs.RunArgs,
    }
    facts = [f"sizeof({name}) == {ctypes.sizeof(struct)}" for name, struct in structs.items()]
    facts.append("offsetof(tw_scalar, imag) == sizeof(double)")
    for name, struct in structs.items():
        for field, _ in struct._fields_:
            member = f"d[{field[1]}]" if field in ("d0", "d1", "d2", "d3") else field
            facts.append(f"offsetof({name}, {member}) == {getattr(struct, field).offset}")
    source = tmp_path / "layout.c"
    source.write_text("#include <tilewright/tilewright.h>\n" + "".join(f'_Static_assert({f}, "");\n' for f in facts))
    subprocess.run(["cc", "-fsyntax-only", "-I", INCLUDE, source], check=True)


def test_the_version_is_the_librarys():
    assert tw.__version__ == _library.lib.tw_version().decode()


def test_a_problem_describes_itself():
    problem = tw.Problem("contraction mk,kn->mn m=2 n=3 k=4 a.strides=-8,1 d0=n epilogue=add", "f16")
    assert (problem.operation, problem.compute, problem.flops) == ("contraction", "f16", 48)
    assert list(problem.tensors) == ["a", "b", "d0", "e"]
    assert problem.tensors["a"] == tw.Tensor("f16", "mk", (2, 4), (-8, 1), False, False, 24, 16)
    assert str(pickle.loads(pickle.dumps(problem))) == str(problem)


def test_a_problem_from_arrays_has_their_layouts(values):
    a, b = values(4, 2).T, values(4, 3, dtype=np.float64)
    problem = tw.Problem.from_arrays("contraction", "mk,kn", a, b, op="relu")
    assert (
        str(problem)
        == "contraction mk,kn->mn m=2 n=3 k=4 dtype=f32 a.strides=1,2 b.dtype=f64 e.dtype=f64 epilogue=relu"
    )
    assert_array_equal(tw.Plan(problem).run(a, b), np.maximum(a @ b, 0), strict=True)


def test_bad_text_raises_with_the_status():
    with pytest.raises(tw.ArgumentError, match="k") as raised:
        tw.Problem("contraction mk,kn->mn m=2 n=3")
    assert raised.value.status == "TW_ERROR_PROBLEM"


def test_every_candidate_can_be_planned_by_name(values):
    a, b = values(20, 40), values(40, 30)
    candidates = tw.rank(GEMM, "cpu", tuning="model")
    assert candidates[0].instance == tw.Plan(GEMM, "cpu", tuning="model").instance
    for candidate in candidates:
        plan = tw.Plan(GEMM, "cpu", instance=candidate.instance, choice=candidate.choice)
        assert (plan.instance, plan.choice, candidate.measured_seconds) == (candidate.instance, candidate.choice, None)
        assert_array_equal(plan.run(a, b), a @ b)


def test_a_workspace_limit_of_zero_is_kept(values):
    a, b = values(200, 300), values(300, 100)
    plan = tw.Plan("contraction mk,kn->mn m=200 n=100 k=300", "cpu", workspace_limit=0, threads=1)
    assert plan.workspace_size == 0
    assert_array_equal(plan.run(a, b), a @ b)
    plan.verify()


def test_a_range_takes_its_length_from_the_arrays(values):
    plan, b = tw.Plan("contraction km,kn->mn m=1..50 n=3 k=4", "cpu"), values(4, 3)
    for length in (1, 7, 50):
        a = values(4, length)
        assert_array_equal(plan.run(a, b), a.T @ b, strict=True)
    with pytest.raises(tw.ArgumentError, match="m=51 is outside the range"):
        plan.run(values(4, 51), b)


def test_raw_addresses_with_d_scalars_and_a_length(values):
    plan = tw.Plan("contraction mk,kn->mn m=1..9 n=3 k=4 d0=n epilogue=bilinear", "cpu")
    a, b, d, e = values(9, 4), values(4, 3), values(3), np.full((9, 3), np.nan, np.float32)
    plan.launch(a.ctypes.data, b.ctypes.data, e.ctypes.data, d=[d.ctypes.data], length=5, alpha=2, beta=3)
    assert_array_equal(e[:5], 2 * a[:5] @ b + 3 * d)
    assert np.isnan(e[5:]).all()


def test_a_bound_call_outlives_its_plan(values):
    a, e = values(3, 4), values(4, 3)
    call = tw.Plan("transpose hw->wh h=3 w=4", "cpu").bind(a.ctypes.data, out=e.ctypes.data)
    a += 1
    call()
    assert_array_equal(e, a.T)


def test_an_input_that_is_the_output_may_be_left_out(values):
    a, b, e = values(20, 40), values(40, 30), values(20, 30)
    expected = a @ b + e
    tw.Plan(f"{GEMM} d0=mn d0.alias=e epilogue=add", "cpu").run(a, b, out=e)
    assert_array_equal(e, expected)


def test_arrays_that_are_not_the_problems_are_refused(values):
    plan, a, b = tw.Plan(GEMM, "cpu"), values(20, 40), values(40, 30)
    for call, message in [
        (lambda: plan.run(a[:19], b), r"a has shape \(19, 40\)"),
        (lambda: plan.run(np.asfortranarray(a), b), r"strides \(1, 20\)"),
        (lambda: plan.run(a, b.astype(float)), "b is f64, but the problem's is f32"),
        (lambda: plan.run(a, b, out=values(30, 20)), r"e has shape \(30, 20\)"),
        (lambda: plan.run(a), "needs a tensor b"),
        (lambda: plan.run(a, b, d=[a]), "has no tensor d0"),
        (lambda: tw.Plan(f"{GEMM} e.strides=32,1", "cpu").run(a, b), "out must be given"),
        (lambda: plan.launch(a.ctypes.data, None, b.ctypes.data), "the pointer to B is null"),
    ]:
        with pytest.raises(tw.ArgumentError, match=message):
            call()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"instance": "nothing"}, tw.ArgumentError, "nothing"),
        ({"tuning": "always"}, tw.ArgumentError, "tuning is 'always'"),
        ({"workspace_limit": -1}, tw.ArgumentError, "workspace_limit is -1"),
        ({"threads": 2**32 + 1}, tw.ArgumentError, "threads is 4294967297"),
        ({"thread": 1}, TypeError, "unexpected keyword argument 'thread'"),
    ],
)
def test_a_bad_option_is_named(options, error, message):
    with pytest.raises(error, match=message):
        tw.Plan(GEMM, "cpu", **options)


def test_the_reference_rounds_once():
    a = np.array([2**24, 1, 1], np.float32)
    assert tw.reference("contraction k,k-> k=3", a, np.ones(3, np.float32)) == 2**24 + 2


def test_instances_are_filtered():
    found = tw.instances(op="contraction", arch="generic", dtype=np.float32)
    assert 0 < len(found) < len(tw.instances())
    assert {(instance["op"], instance["arch"]) for instance in found} == {("contraction", "generic")}
    assert {"name", "family", "dtype", "tile"} <= found[0].keys()


def test_the_cpu_is_the_first_device():
    cpu = tw.devices()[0]
    assert (cpu.id, cpu.unusable) == ("cpu", None)
    with pytest.raises(tw.Error, match=r"cuda:99|NVIDIA"):
        tw.Plan(GEMM, "cuda:99")


def test_tuning_is_remembered_and_reports_progress(tmp_path, monkeypatch):
    monkeypatch.setenv("TW_CACHE_DIR", str(tmp_path))
    problem, fractions = "contraction mk,kn->mn m=21 n=31 k=41", []
    tw.tune([problem], "cpu", progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[-1] > 0
    best = tw.rank(problem, "cpu")[0]
    assert best.measured_seconds > 0
    assert tw.Plan(problem, "cpu").instance == best.instance


def test_a_workload_is_tuned_with_its_type_and_its_noted_options(tmp_path, monkeypatch):
    monkeypatch.setenv("TW_CACHE_DIR", str(tmp_path))
    text, fractions = "transpose ab->ba a=5 b=7", []
    (path := tmp_path / "log").write_text(f"{text} # tune with --threads 3 --alignment 2\n{text}\n")
    tw.tune(tw.read_workload(path, "f16"), "cpu", progress=fractions.append)
    for options, is_timed in ({"threads": 3, "alignment": 2}, True), ({}, True), ({"alignment": 4}, False):
        assert bool(tw.rank(f"{text} dtype=f16", "cpu", tuning="frozen", **options)[0].measured_seconds) == is_timed
    assert fractions == sorted(fractions) and fractions[-1] == 1


def test_a_result_that_was_not_saved_gets_a_warning(monkeypatch, caplog):
    monkeypatch.setenv("TW_CACHE_DIR", "/dev/null/cache")
    tw.tune("transpose ab->ba a=5 b=9", "cpu")
    assert "the result was not saved" in caplog.text
