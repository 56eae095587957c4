"""batch_invariant= reaches the library from every function, and through the frameworks."""

import pickle

import numpy as np
import pytest

import tilewright as tw

RANDOM = np.random.default_rng(0)
X, W = RANDOM.normal(size=(150, 700)).astype(np.float32), RANDOM.normal(size=(90, 700)).astype(np.float32)

FUNCTIONS = {
    "einsum": lambda x, w, **keywords: tw.einsum("mk,nk->mn", x, w, **keywords),
    "three operands": lambda x, w, **keywords: tw.einsum("mk,nk,nj->mj", x, w, w[:, :60], **keywords),
    "tensordot": lambda x, w, **keywords: tw.tensordot(x, w, ([1], [1]), **keywords),
    "reduce": lambda x, _, **keywords: tw.reduce("mk->m", x, a_op="square", **keywords),
    "batched": lambda x, w, **keywords: tw.grouped_mm(x[None], w.T[None], **keywords)[0],
    "grouped": lambda x, w, **keywords: tw.grouped_mm(x, w.T[None], np.array([len(x)], np.int32), **keywords),
}


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_a_row_alone_has_the_bits_that_it_has_in_a_batch(function):
    whole = function(X, W, batch_invariant=True)
    for rows in slice(0, 1), slice(77, 78), slice(100, 103), slice(10, 50):
        assert np.array_equal(function(X[rows], W, batch_invariant=True), whole[rows])


def test_terms_are_added_one_by_one_from_the_first():
    x = np.zeros((70, 4), np.float32) + np.array([2**24, 1, 1, -(2**24)], np.float32)
    for m in 1, 2, 70:
        assert not tw.einsum("mk,nk->mn", x[:m], np.ones((33, 4), np.float32), batch_invariant=True).any()


def test_it_is_part_of_the_problem():
    text = "contraction mk,nk->mn m=150 n=90 k=700 dtype=f32"
    plan = tw.Plan(text, "cpu", batch_invariant=True)
    assert str(plan.problem) == str(pickle.loads(pickle.dumps(plan)).problem) == f"{text} batch_invariant=1"
    assert str(tw.Problem(f"{text} batch_invariant=0")) == text
    assert str(tw.Problem.from_arrays("contraction", "mk,nk->mn", X, W, batch_invariant=True)).endswith("invariant=1")
    assert np.array_equal(plan.run(X, W), tw.einsum("mk,nk->mn", X, W, batch_invariant=True))


def test_tuning_changes_no_bit(tmp_path, monkeypatch):
    monkeypatch.setenv("TW_CACHE_DIR", str(tmp_path))
    problem, whole = "contraction mk,nk->mn m=1 n=90 k=700", tw.einsum("mk,nk->mn", X, W, batch_invariant=True)
    tw.tune(problem, "cpu", budget_seconds=0.05)
    tw.tune(problem, "cpu", budget_seconds=0.05, batch_invariant=True)
    assert any(one.measured_seconds for one in tw.rank(problem, "cpu", batch_invariant=True))
    assert np.array_equal(tw.Plan(problem, "cpu", batch_invariant=True).run(X[:1], W), whole[:1])


def test_an_instance_with_another_order_says_so():
    problem = "contraction mk,nk->mn m=1 n=90 k=700"
    thin = next(one.instance for one in tw.rank(problem, "cpu") if "_thin_" in one.instance)
    with pytest.raises(tw.Error, match="does not add in the order that batch_invariant keeps"):
        tw.Plan(problem, "cpu", instance=thin, batch_invariant=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("transpose mn->nm m=2 n=2 batch_invariant=1", "this transpose has none"),
        ("contraction k,k-> k=2 batch_invariant=yes", "batch_invariant=yes must be 0 or 1"),
    ],
)
def test_bad_text_is_refused(text, cause):
    with pytest.raises(tw.Error, match=cause):
        tw.Problem(text)


def test_pytorch_keeps_it_in_gradients_and_compiled_graphs():
    torch = pytest.importorskip("torch")
    w = torch.from_numpy(W)

    def forward_and_back(function, rows):
        x = torch.from_numpy(X[rows]).requires_grad_()
        y = function(x)
        return y.detach(), torch.autograd.grad(y, x, y.detach())[0]

    def linear(x):
        return tw.einsum("mk,nk->mn", x, w, batch_invariant=True)

    whole = forward_and_back(linear, slice(None))
    alone = forward_and_back(torch.compile(linear, backend="aot_eager", fullgraph=True), slice(7, 8))
    assert all(torch.equal(one, batch[7:8]) for one, batch in zip(alone, whole, strict=True))


def test_jax_keeps_it_under_jit():
    jax = pytest.importorskip("jax")
    with jax.default_device(jax.devices("cpu")[0]):
        row = jax.jit(lambda x, w: tw.einsum("mk,nk->mn", x, w, batch_invariant=True))(X[7:8], W)
    assert np.array_equal(row, tw.einsum("mk,nk->mn", X, W, batch_invariant=True)[7:8])
