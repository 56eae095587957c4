"""The reduce operation, on values and lengths that are easy to get wrong."""

import numpy as np
import pytest

import tilewright as tw
from tests.properties.trial import Trial


@pytest.mark.parametrize("op", ["max", "min"])
@pytest.mark.parametrize("dtype", ["f64", "f32", "bf16"])
@pytest.mark.parametrize("spec", ["nk->n", "kn->n"])
def test_a_nan_anywhere_in_a_row_is_its_max_and_its_min(spec, dtype, op):
    a = np.where(np.eye(24, 16), np.nan, np.arange(24 * 16).reshape(24, 16) % 29)
    trial = Trial(f"reduce {spec} n=24 k=16 dtype={dtype} op={op}", values={"a": a if spec[0] == "n" else a.T})
    assert np.isnan(trial.exact).sum() == 16
    trial.check()


@pytest.mark.parametrize(
    ("keys", "a", "expected"),
    [
        ("op=max", [-np.inf] * 3, -np.inf),
        ("op=min", [np.inf] * 3, np.inf),
        ("op=max a.op=negate", [4, -2, 9], 2),
        ("op=max dtype=i32", [-(2**31)] * 3, -(2**31)),
        ("op=max dtype=i32", [2**31 - 2, 2**31 - 1, 5], 2**31 - 1),
        ("op=max dtype=i32 a.op=abs e.dtype=f64", [7, -(2**31), 5], 2**31),
        ("op=min dtype=i32 a.op=square", [65536, 3, -65536], 9),
        ("op=max dtype=i8 a.op=abs e.dtype=i32", [127, -128, 0], 128),
        ("op=sum dtype=f16 a.op=square e.dtype=f32", [300, 400, 0], 250000),
    ],
)
def test_values_at_the_ends_of_a_type(keys, a, expected):
    trial = Trial(f"reduce k-> k=3 {keys}", values={"a": a}, expected=expected)
    trial.check()


@pytest.mark.parametrize(("op", "scale", "expected"), [("max", 2, 18), ("max", -2, 4), ("min", -2, -18)])
def test_a_negative_scale_exchanges_the_ends(op, scale, expected):
    Trial(f"reduce k-> k=3 op={op} a.op=scale", values={"a": [4, -2, 9]}, expected=expected, a_scale=scale).check()


def test_integers_past_f64_are_compared_exactly():
    a = np.array([2**62, 2**62 + 1, 2**62 - 1])
    assert (tw.reduce("k->", a, "max"), tw.reduce("k->", a, "min")) == (2**62 + 1, 2**62 - 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("reduce ab->a a=3 b=0 op=max", "mode b may not have length 0: the max of no elements is not defined"),
        ("reduce ab->a a=3 b=0..9 op=min", "mode b may not have length 0: the min of no elements is not defined"),
        ("reduce a-> a=3 dtype=c64 op=max", "max is not defined on complex numbers"),
        ("reduce a-> a=3 op=mean", "'mean' is not a reduction; use sum, max or min"),
        ("reduce a,a-> a=3", "wrong number of inputs; write it like abc->b"),
        ("reduce ab->a a=3 b=2 d0=a", "D0 is given, but reduce problems have no such tensor"),
        ("reduce a->ab a=3 b=2", "mode b of E is in no input"),
    ],
)
def test_what_has_no_meaning_is_refused(text, cause):
    with pytest.raises(tw.Error, match=cause):
        tw.Problem(text)


def test_the_text_form_reads_back():
    for text in ("reduce abc->b b=0..3 a=2 c=4 dtype=f16 a.op=abs op=max", "contraction ab-> a=2 b=3 dtype=f32"):
        assert str(tw.Problem(text)) == text


def test_the_function_gives_norms_and_keeps_the_type_of_a_max():
    a = np.array([[3, -4], [-128, 0]], np.int8)
    assert tw.reduce("nd->n", a, a_op="square").tolist() == [25, 16384]
    assert tw.reduce("nd->n", a, "max", a_op="abs").tolist() == [4, 128]
    largest = tw.reduce("...d->...", a, "max")
    assert (largest.tolist(), largest.dtype) == ([3, 0], np.int8)
    with pytest.raises(tw.ArgumentError, match="lacks '->'"):
        tw.reduce("nd", a)
