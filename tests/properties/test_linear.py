"""Products with scales, a gate or ids, on every candidate."""

import numpy as np
import pytest

import tilewright as tw
from tests.properties.draw import SEEDS
from tests.properties.linear_case import FORMS, WEIGHTS, Case
from tests.properties.marks import on_cpu, on_gpu
from tests.properties.numpy_model import DTYPES
from tests.properties.trial import DEVICE, EMULATED, MOST_CANDIDATES


def check(case, **options):
    wanted = case.expected().astype(np.float32).astype(DTYPES[case.e_dtype]).astype(float)
    if case.form == "combine" and not case.terms_are_exact:  # kernels differ in whether they round a term
        return check(Case(0, form="combine", weights=case.weights, m=case.m, n=case.n, k=case.k, wide=True), **options)
    plans = list(case.plans(MOST_CANDIDATES, **options))
    assert plans
    for plan in plans:
        np.testing.assert_array_equal(case.run(plan), wanted, str(plan))
    return None


@pytest.mark.parametrize("seed", SEEDS)
def test_random_problems(seed):
    check(Case(seed))


@pytest.mark.parametrize("weights", [None, *WEIGHTS])
def test_a_layer_of_experts_in_each_format(weights):
    shape = {"m": 37, "n": 80, "k": 160, "g": 3, "s": 2, "weights": weights, "dtype": "bf16", "wide": False}
    check(Case(1, form="gather", gate="", **shape))
    check(Case(2, form="combine", gate=None, **shape))


@pytest.mark.parametrize("form", FORMS)
def test_with_no_workspace(form):
    check(Case(3, form=form, m=9, n=32, k=64, wide=True), workspace_limit=0)


@pytest.mark.parametrize("form", ["plain", "offsets", "gather", "combine"])
@pytest.mark.parametrize("weights", [None, "int8", "int4", "fp8_block", "mxfp4"])
def test_a_batch_invariant_row_has_the_same_bits_alone_as_among_others(form, weights):
    shape = {"m": 20 if EMULATED else 150, "n": 48, "k": 416, "g": 3, "s": 2, "dtype": "bf16", "wide": True}
    case = Case(len(form), noisy=True, form=form, weights=weights, gate="", keeps=False, **shape)
    results = [case.run(plan) for plan in case.plans(min(MOST_CANDIDATES, 12))]
    assert all(np.array_equal(result, results[0]) for result in results)
    row = 11
    for name in case.stored.keys() & {"a", "a_scales", "a_zeros", "ids", "weights"}:
        case.stored[name] = case.stored[name][row : row + 1]
    if form == "offsets":
        case.stored["offsets"] = (case.stored["offsets"] > row).astype(np.int32)
    case.text = case.text.replace(f" m={case.m} ", " m=1 ")
    for plan in case.plans(min(MOST_CANDIDATES, 12)):
        np.testing.assert_array_equal(case.run(plan)[0], results[0][row], str(plan))


def with_bad_ids(form):
    case = Case(4, form=form, m=7, n=32, k=64, g=3, s=2, wide=True)
    case.ids[[0, 2, 6], 1] = -1
    case.stored["ids"] = case.ids.copy()
    case.stored["ids"][[0, 2, 6], 1] = 3, -(2**31), 2**31 - 1
    return case


@on_gpu
@pytest.mark.parametrize("form", ["gather", "combine"])
def test_a_gpu_takes_a_bad_id_for_none(form):
    check(with_bad_ids(form))


@on_gpu
@pytest.mark.parametrize("offsets", [[5, 2, 9], [-3, 2**31 - 1, 4], [-(2**31), 49, 50]])
def test_bad_offsets_stay_inside_the_tensors_on_a_gpu(offsets):
    case = Case(5, form="offsets", weights="int4", m=17, n=32, k=128, g=3, keeps=False)
    case.stored["offsets"] = np.array(offsets, np.int32)
    for plan in case.plans(MOST_CANDIDATES):
        assert np.isfinite(case.run(plan)).all()


@on_cpu
def test_the_cpu_refuses_a_bad_id():
    case = with_bad_ids("combine")
    with pytest.raises(tw.ArgumentError, match="id 1 is 3, which is neither -1 nor one of the 3 groups"):
        case.run(tw.Plan(case.text, DEVICE))
