"""Calls whose shapes change: those that share a form, and the small ones that run with no plan."""

import os
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilewright as tw
from tilewright._dispatch import _planner, prepare

SPECS = [
    "mk,kn->mn",
    "bmk,bnk->nbm",
    "...k,...k",
    "iij,jk->ki",
    "a,b->ba",
    "abc->b",
    "abc->cab",
    "ab,bc->",
    "ab,ab->ab",
]


def draw(rng, values, spec, dtype):
    """Operands of lengths from 0 to 20, some broadcast, some with gaps, reversed or in another order."""
    lengths = {letter: rng.choice([0, 1, 1, *range(2, 21), *range(2, 6)]) for letter in sorted(set(spec + "xy"))}
    for term in spec.partition("->")[0].replace("...", "xy").split(","):
        own = {letter: 1 if rng.random() < 0.1 else length for letter, length in lengths.items()}
        order, steps = rng.sample(range(len(term)), len(term)), [rng.choice([1, 1, 1, -1, 2]) for _ in term]
        whole = values(*(own[term[axis]] * abs(steps[axis]) for axis in order), dtype=dtype)
        yield whole.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]


def plans_made():
    return prepare.cache_info().misses


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64, np.complex64])
@pytest.mark.parametrize("spec", SPECS)
def test_every_layout_is_right_with_a_plan_and_without(values, spec, dtype):
    rng = random.Random(spec)
    for _ in range(40):
        operands = list(draw(rng, values, spec, dtype))
        expected = np.asarray(np.einsum(spec, *operands))
        assert_array_equal(tw.einsum(spec, *operands), expected, strict=True)
        assert_array_equal(tw.einsum(spec, *operands, dtype=dtype), expected, strict=True)


def test_only_a_large_plain_product_is_given_a_plan(values, monkeypatch, tmp_path):
    monkeypatch.setenv("TW_CACHE_DIR", str(tmp_path))  # a tuned neighbour would call for a plan
    before = plans_made()
    for m in range(1, 17):
        tw.einsum("uv,vw", values(m, 9), values(9, 7))
    assert plans_made() == before
    tw.einsum("uv,vw", values(256, 256), values(256, 256))
    assert plans_made() == before + 1


def test_shapes_share_a_form_and_each_is_still_checked(values):
    tw.einsum("pq,qr", values(2, 3), values(3, 4), alpha=2)
    before = _planner.cache_info().misses
    assert tw.einsum("pq,qr", values(5, 6), values(6, 7), alpha=2).shape == (5, 7)
    with pytest.raises(tw.ArgumentError, match="mode 'q' has length 6 in a and 3 in b"):
        tw.einsum("pq,qr", values(5, 6), values(3, 7), alpha=2)
    assert _planner.cache_info().misses == before


def test_each_shape_has_the_precision_that_its_sum_needs():
    a = np.full(2**17, -128, np.int8)
    assert tw.einsum("i,i", a[:2], a[:2], dtype=np.float32) == 2**15
    assert tw.einsum("i,i", a, a, dtype=np.float32) == 2**31


def test_a_small_problem_that_was_tuned_gets_a_plan(values, tmp_path, monkeypatch):
    monkeypatch.setenv("TW_CACHE_DIR", str(tmp_path))
    a, b = values(12, 10), values(10, 14)
    tw.einsum("mk,kn", a, b)
    tw.tune(tw.Problem.from_arrays("contraction", "mk,kn", a, b), budget_seconds=0.05)
    assert_array_equal(tw.einsum("mk,kn", a, b), a @ b)
    assert plans_made() == 1
    tw.einsum("mk,kn", a[:2, :2].copy(), b[:2, :2].copy())
    assert plans_made() == 1


def test_a_small_problem_is_logged(values, tmp_path, monkeypatch):
    monkeypatch.setenv("TW_LOG", os.fspath(tmp_path / "log"))
    tw.einsum("xy,yz", values(2, 3), values(3, 4))
    assert tw.read_workload(tmp_path / "log") == ["contraction xy,yz->xz x=2 z=4 y=3 dtype=f32"]


def test_a_quick_plan_runs_without_the_alignment_and_workspace_that_it_expected(values):
    a, b, out = values(40 * 9 * 7 + 1)[1:].reshape(40, 9, 7), values(7, 50), np.empty(50, np.float32)
    plan = tw.Plan(tw.Problem.from_arrays("contraction", "ijk,kn->n", a, b), quick=True)
    assert plan.workspace_size > 0
    plan.launch(a.ctypes.data, b.ctypes.data, out.ctypes.data)
    assert_array_equal(out, a.sum((0, 1)) @ b)


@pytest.mark.parametrize("spec", [spec for spec in SPECS if "," in spec])
def test_small_pytorch_tensors_are_right_with_no_plan(torch, values, spec):
    rng = random.Random(spec)
    for _ in range(30):
        a, b = (
            torch.from_numpy(x[tuple(slice(None, None, -1 if step < 0 else 1) for step in x.strides)])
            for x in draw(rng, values, spec, np.float32)
        )
        assert_array_equal(
            tw.einsum(spec, a, b.double()).numpy(), np.asarray(np.einsum(spec, a, b.double())), strict=True
        )
    before = plans_made()
    assert tw.einsum("uv,v", torch.ones(5, 9).bfloat16(), torch.ones(9)).tolist() == [9] * 5
    assert tw.einsum("u,u", torch.tensor([1j]).conj(), torch.tensor([1j])) == 1
    assert plans_made() == before


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_decoding_is_right_at_every_key_length(torch, torch_device, dtype):
    q = torch.randint(-1, 2, (2, 3, 1, 64), device=torch_device).to(getattr(torch, dtype))
    cache = torch.randint(-1, 2, (2, 3, 150, 64), device=torch_device).to(q.dtype)
    for length in range(151):
        k = cache[:, :, :length]
        scores = tw.einsum("bhqd,bhtd->bhqt", q, k)
        assert torch.equal(scores.double(), q.double() @ k.double().mT)
        assert torch.equal(tw.einsum("bhqt,bhtd->bhqd", scores, k, dtype="f32").double(), scores.double() @ k.double())
