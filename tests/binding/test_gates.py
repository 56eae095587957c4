import math

import numpy as np
import pytest

import tilewright as tw

ONE = np.ones((1, 1), np.float32)
HALVES = np.array([[1], [10], [2], [-9]], np.float32)  # the pairs (1, 2) and (10, -9)
SWIGLU, GPT_OSS = [1.462117, -89.99591], [2.537387, -41.99972]
GEGLU = [1 + math.erf(0.5**0.5), -90]


@pytest.mark.parametrize(
    ("gate", "wanted"), [("silu", SWIGLU), ("swiglu", SWIGLU), ("geglu", GEGLU), ("gpt_oss", GPT_OSS)]
)
@pytest.mark.parametrize("interleaved", [False, True])
def test_each_gate(gate, wanted, interleaved):
    w = HALVES[[0, 2, 1, 3]] if interleaved else HALVES
    assert tw.einsum("mk,nk->mn", ONE, w, gate=gate, interleaved=interleaved)[0] == pytest.approx(wanted, rel=1e-6)


def test_only_gpt_oss_is_interleaved_by_default():
    assert tw.einsum("mk,nk->mn", ONE, HALVES[[0, 2, 1, 3]], gate="gpt_oss")[0] == pytest.approx(GPT_OSS, rel=1e-6)
    assert tw.einsum("mk,nk->mn", ONE, HALVES, gate="silu")[0] == pytest.approx(SWIGLU, rel=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_bias_comes_before_the_gate(values, dtype):
    x, w, bias = values(2, 5, 9, dtype=dtype), values(9, 12, dtype=dtype), values(12, dtype=dtype)
    both = x @ w + bias
    found = tw.einsum("btk,kn->btn", x, w, d=bias, epilogue="add", gate="relu")
    assert found.dtype == dtype and np.array_equal(found, np.maximum(both[..., :6], 0) * both[..., 6:])


def test_grouped_mm_takes_a_gate(values):
    x, w, bias, offs = values(6, 8), values(2, 8, 4), values(2, 1, 4), np.array([1, 5], np.int32)
    both = tw.grouped_mm(x, w, offs, d=bias, epilogue="add")
    found = tw.grouped_mm(x, w, offs, d=bias, epilogue="add", gate="relu")
    assert np.array_equal(found, np.maximum(both[:, :2], 0) * both[:, 2:])


def test_a_gate_from_the_yaml(torch, torch_device):
    x, w = (torch.tensor(array, device=torch_device) for array in (ONE, HALVES * [[1], [-1], [1], [1]]))
    found = tw.einsum("mk,nk->mn", x.bfloat16(), w.bfloat16(), gate="add_leaky", dtype="f32")
    assert found[0].tolist() == pytest.approx([3, -1.9], rel=1e-6)


def test_a_step_after_the_activation(values):
    x, w, bias, up = values(5, 9), values(9, 6), values(6), values(5, 6)
    found = tw.einsum("mk,kn->mn", x, w, d=(bias, up), epilogue="add_relu_multiply")
    assert np.array_equal(found, np.maximum(x @ w + bias, 0) * up)
    found = tw.einsum("mk,nk->mn", ONE, HALVES[:2], d=HALVES[2:].T, epilogue="silu_multiply")
    assert found[0] == pytest.approx(SWIGLU, rel=1e-6)


@pytest.mark.parametrize(
    ("w", "keywords", "message"),
    [
        (HALVES[:3], {"gate": "silu"}, "a gate needs mode n twice as long in B as in E, and it is 3 in B"),
        (HALVES, {"gate": "swish"}, "swish"),
        (HALVES, {"gate": "silu", "epilogue": "relu"}, "a gate takes the place of the epilogue's activation"),
        (HALVES, {"interleaved": True}, "gate"),
    ],
)
def test_refusals(w, keywords, message):
    with pytest.raises(tw.Error, match=message):
        tw.einsum("mk,nk->mn", ONE, w, **keywords)
