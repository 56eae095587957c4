"""What einsum takes because numpy.einsum does. NumPy's own tests, in tests/suites, have the rest."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilewright as tw
from tilewright import _functions

OTHER_INTEGERS = [np.bool_, np.uint8, np.int16, np.uint16, np.uint32, np.uint64]
CHAIN = "ab,bc,cd->ad"


def assert_same(got, expected):
    assert_array_equal(got, np.asarray(expected), strict=True)


@pytest.fixture
def steps(monkeypatch):
    """The spec of each product that runs."""
    specs, einsum = [], _functions.einsum
    monkeypatch.setattr(
        _functions, "einsum", lambda spec, *rest, **named: specs.append(spec) or einsum(spec, *rest, **named)
    )
    return specs


@pytest.mark.parametrize("first", OTHER_INTEGERS)
def test_other_integers_mix_and_wrap_as_in_numpy(first):
    bits = np.random.default_rng(0).integers(-(2**63), 2**63, (2, 3, 3))
    for second in [*OTHER_INTEGERS, np.int32, np.int64]:
        a, b = bits[0].astype(first), bits[1].astype(second)
        if np.result_type(a, b).kind == "f":
            a, b = a % 7, b % 7
        assert_same(tw.einsum("ij,jk", a, b), np.einsum("ij,jk", a, b))
        assert_same(tw.einsum(CHAIN, a, b, a), np.einsum(CHAIN, a, b, a))


@pytest.mark.parametrize(("first", "second"), list(itertools.product(OTHER_INTEGERS, ["f2", "f4", "c8"])))
def test_other_integers_meet_floats_in_numpys_type(first, second):
    a, b = np.array([1, 0, 200]).astype(first), np.array([0.5, 3, 2], second)
    assert_same(tw.einsum("i,i", a, b), np.einsum("i,i", a, b))


def test_unsigned_values_keep_their_size_through_ops_and_floats():
    large = np.array([2**32 - 1], np.uint32)
    assert_same(tw.einsum("i,i", large, np.uint32([1]), epilogue="relu"), large[0])
    assert_same(tw.einsum("i->", large, alpha=0.5), (2**32 - 1) / 2)
    assert_same(tw.einsum("i->", np.uint64([2**63]), dtype=np.float64), 2.0**63)
    with pytest.raises(TypeError, match="uint64 takes no ops"):
        tw.einsum("i->", np.uint64([2**63]), a_op="relu")


def test_a_count_of_true_products_never_wraps_to_false():
    ones = np.ones(2**16, bool)
    assert_same(tw.einsum("a,b,c,d,e->", ones, ones, ones, ones, ones), True)


@pytest.mark.parametrize("dtype", [np.longdouble, np.clongdouble, object, "U1"])
def test_what_would_lose_its_meaning_is_refused(dtype):
    a, ones = np.ones(2, dtype), np.ones(2)
    for arguments, keywords in [((a, ones), {}), ((ones, ones, a), {}), ((ones, ones), {"dtype": dtype})]:
        with pytest.raises(TypeError, match="not supported"):
            tw.einsum(",".join("i" * len(arguments)), *arguments, **keywords)


def test_casting_is_numpys_only_when_it_is_given():
    a, out = np.array([1.75, 2.0]), np.full((), 7)
    assert_same(tw.einsum("i->", a, dtype=int), 4)
    assert_same(tw.einsum("i->", a, dtype=int, casting="unsafe"), 3)
    for keywords in ({"dtype": "f4"}, {"out": out}):
        with pytest.raises(TypeError, match=r"float64 cannot be cast to \w+ by the rule 'safe'"):
            tw.einsum("i->", a, casting="safe", **keywords)
    assert out == 7
    assert tw.einsum("i->", a, out=out, casting="unsafe") is out
    assert out == 3


def test_an_out_that_overlaps_an_operand_still_takes_beta(values):
    a, b = values(3, 3), values(3, 3)
    expected = a @ b + 2 * a
    assert_same(tw.einsum("ij,jk", a, b, out=a, beta=2), expected)


@pytest.mark.parametrize("keywords", [{}, {"d": np.float32([1, 2, 3, 4]), "epilogue": "add"}])
def test_order_f_gives_the_same_values_in_fortrans_order(values, keywords):
    a, b = values(2, 5, 3), values(3, 4)
    got = tw.einsum("...k,kn", a, b, order="F", **keywords)
    assert got.flags.f_contiguous
    assert_same(got, a @ b + keywords.get("d", 0))


def test_opt_einsum_chooses_the_order_unless_a_path_is_given(values, steps):
    operands = values(30, 30), values(30, 30), values(30, 1)
    for optimize, first in [
        (False, "bc,cd->bd"),
        ("optimal", "bc,cd->bd"),
        (["einsum_path", (0, 1), (0, 1)], "ab,bc->ac"),
    ]:
        steps.clear()
        assert_same(tw.einsum(CHAIN, *operands, optimize=optimize), np.einsum(CHAIN, *operands))
        assert (steps[0], len(steps)) == (first, 2)
    with pytest.raises(tw.ArgumentError, match="optimize: Path optimizer 'best' not found"):
        tw.einsum(CHAIN, *operands, optimize="best")


@pytest.mark.parametrize("optimize", [("greedy", 0), [(1, 2, 3, 4), (0, 1)], [(4,), (0, 1, 2, 3, 4)]])
def test_a_step_of_many_operands_is_done_in_pairs(values, optimize):
    spec, operands = "ab,bc,cd,de,eef->fa", [values(2, 3), values(3, 4), values(4, 1), values(5, 2), values(2, 2, 6)]
    assert_same(tw.einsum(spec, *operands, optimize=optimize), np.einsum(spec, *operands))


@pytest.mark.parametrize(
    ("operands", "keywords", "expected"),
    [
        (np.float16([2**10, 2**10, 2**-12]), {}, np.float16(2**8)),
        (np.int32([2**20, 2**20, 3]), {"dtype": np.int64}, 3 * 2**40),
        ([np.int32(2**20), np.int32(2**20), 0.5], {}, 2.0**39),
        (np.int32([2**16, 2**15, 1]), {"epilogue": "relu", "dtype": np.float64}, 2.0**31),
        (np.int8([100, 100, 100]), {}, np.int32(10**6)),
        (np.float32([1 + 2**-23, 1 + 2**-23, 1]), {"dtype": np.float64}, (1 + 2**-23) ** 2),
    ],
)
def test_nothing_that_the_result_can_hold_is_lost_between_products(operands, keywords, expected):
    assert_same(tw.einsum(",,", *operands, optimize=[(0, 1), (0, 1)], **keywords), expected)


def test_the_epilogue_follows_the_last_product_and_input_ops_are_refused(values):
    a, bias = values(3, 3), values(3)
    assert_same(tw.einsum(CHAIN, a, a, a, d=bias, epilogue="add_relu", alpha=2), np.maximum(2 * a @ a @ a + bias, 0))
    with pytest.raises(tw.ArgumentError, match="for one or two operands"):
        tw.einsum(CHAIN, a, a, a, a_op="abs")


def test_the_arguments_keep_their_names(values):
    a = values(3, 3)
    assert_same(tw.einsum(spec="ij,jk", a=a, b=a), a @ a)
    assert_same(tw.einsum("ij->ji", a, None), a.T)


def test_pytorch_converts_its_own_tensors(torch, torch_device):
    a = torch.arange(6, device=torch_device).reshape(2, 3)
    assert tw.einsum(a, [0, 1], [1, 2, 3], [1], 2, []).tolist() == [16, 52]
    assert tw.einsum("ij,->", a.double(), 0.1).item() == pytest.approx(1.5, abs=15 * 2**-52)
    masked = tw.einsum("ij,ij->ij", a.half(), a > 2, order="F")
    assert (masked.dtype, masked.stride(), masked.tolist()) == (torch.half, (1, 2), [[0, 0, 0], [3, 4, 5]])
    small = tw.einsum("ij,ij,ij->", *[a.to(torch.uint8)] * 3)
    assert (small.dtype, small.device, small.item()) == (torch.uint8, a.device, 225)


def test_jax_converts_with_no_64_bit_types(jax):
    x = jax.numpy.arange(6).reshape(2, 3)
    assert_same(tw.einsum("mk,nk", x > 1, x > 3), np.array([[False, True], [False, True]]))
    assert_same(jax.jit(lambda x: tw.einsum("mk,mk,mk->m", x > 3, x > 1, x > 0))(x), np.array([False, True]))
    large = jax.numpy.full(1, 2**32 - 256, "uint32")
    assert_same(tw.einsum("i,i,i", large, large, large), np.uint32(2**32 - 2**24))
    assert_same(tw.einsum("i,", large, 0.5), np.float32([2**31 - 128]))
