"""The words and bytes here are worked from each format's definition."""

import ml_dtypes
import numpy as np
import pytest

import tilewright as tw

Q = tw.Quantized
HALF = np.float16(0.5)


def words(word, *shape):
    return np.full(shape, word, np.uint32).view(np.int32)


def pack(nibbles, axis):
    """Eight to a word, the first in the lowest bits."""
    eights = np.moveaxis(nibbles, axis, -1).astype(np.uint32)
    eights = eights.reshape(*eights.shape[:-1], -1, 8) << np.arange(0, 32, 4, dtype=np.uint32)
    return np.ascontiguousarray(np.moveaxis(eights.sum(-1, np.uint32), -1, axis)).view(np.int32)


@pytest.fixture(params=["numpy", "torch", "gpu_torch"])
def made(request):
    """Builds from one library's arrays, and gives the values, once a product has agreed with them."""
    convert, to_numpy = np.asarray, np.asarray
    if request.param != "numpy":
        torch, device = request.getfixturevalue(request.param), "cpu" if request.param == "torch" else "cuda"
        convert, to_numpy = (lambda array: torch.tensor(array, device=device)), (lambda tensor: tensor.cpu().numpy())

    def make(constructor, *arrays, **keywords):
        w = constructor(*map(convert, arrays), **keywords)
        values, term = to_numpy(w.dequantize()), "g" * (w.ndim - 2) + "n"
        product = tw.einsum(f"mk,{term}k->{term}m", convert(np.eye(w.shape[-1], dtype=np.float32)), w)
        assert np.array_equal(to_numpy(product), values)
        return values

    return make


def test_deepseeks_edge_blocks_are_short():
    ones = np.ones((129, 130), ml_dtypes.float8_e4m3fn)
    w = Q.from_fp8_block(ones, np.array([[1, 3], [5, 7]], np.float32))
    x = Q.from_fp8_block(ones[:1], np.array([[1, 2]], np.float32), (1, 128))
    assert tw.einsum("mk,nk->mn", x, w).tolist() == [[140] * 128 + [668]]


def test_gpt_oss(made):
    values = made(Q.from_mxfp4, np.full((2, 3, 2, 16), 0xF1, np.uint8), np.full((2, 3, 2), [128, 126], np.uint8))
    assert values.tolist() == [[[1, -12] * 16 + [0.25, -3] * 16] * 3] * 2


def test_gptq_stores_a_zero_point_less_one(made):
    arrays = words(0x76543210, 4, 8), words(0x77777777, 1, 1), np.full((1, 8), HALF)
    assert made(Q.from_gptq, *arrays).tolist() == [[-4, -3.5, -3, -2.5, -2, -1.5, -1, -0.5] * 4] * 8
    assert made(Q.from_gptq, *arrays, v2=True)[0, 0] == -3.5


def test_awq_shuffles_its_columns(made):
    values = made(Q.from_awq, words(0x75316420, 32, 1), words(0x33333333, 1, 1), np.full((1, 8), HALF))
    assert values.T.tolist() == [[-1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2]] * 32


def test_compressed_tensors_are_symmetric_with_no_zero_points(made):
    values = made(Q.from_compressed_tensors, words(0x76543210, 3, 4), np.full((3, 1), HALF))
    assert values.tolist() == [[-4, -3.5, -3, -2.5, -2, -1.5, -1, -0.5] * 4] * 3


def test_gguf(made):
    values = made(Q.from_q4_0, np.array([[0x00, 0x38, 0xF1] + [0x88] * 15], np.uint8))
    assert values.tolist() == [[-3.5] + [0] * 15 + [3.5] + [0] * 15]
    values = made(Q.from_q8_0, np.array(([0x00, 0xB8, 0xFD] + [0] * 31) * 4, np.uint8), shape=(2, 64))
    assert values.tolist() == [([1.5] + [0] * 31) * 2] * 2


@pytest.mark.parametrize("is_in_act_order", [False, True])
def test_one_matrix_in_each_integer_format(made, is_in_act_order):
    random = np.random.default_rng(0)
    codes, zeros = random.integers(0, 16, (16, 96)), random.integers(1, 16, (16, 3))
    scales, groups = (random.integers(-9, 9, (16, 3)) / 4).astype(np.float16), np.arange(96, dtype=np.int32) // 32
    groups = random.permutation(groups) if is_in_act_order else groups
    wanted = (codes - zeros[:, groups]) * scales[:, groups]
    assert np.array_equal(made(Q.from_gptq, pack(codes.T, 0), pack(zeros.T - 1, 1), scales.T, groups), wanted)
    assert np.array_equal(made(Q.from_compressed_tensors, pack(codes, 1), scales, pack(zeros, 0), groups), wanted)
    if not is_in_act_order:
        order = np.arange(16).reshape(2, 8)[:, [0, 2, 4, 6, 1, 3, 5, 7]].ravel()
        assert np.array_equal(made(Q.from_awq, pack(codes[order].T, 1), pack(zeros[order].T, 1), scales.T), wanted)


def test_what_the_kernels_can_read_is_not_copied():
    blocks = np.zeros((4, 2, 16), np.uint8)
    assert np.shares_memory(Q.from_mxfp4(blocks, np.zeros((4, 2), np.uint8)).codes, blocks)


@pytest.mark.parametrize(
    ("constructor", "arrays", "message"),
    [
        (
            Q.from_int8,
            [np.ones((4, 8), np.int8), np.ones(8, np.float32)],
            r"scales has shape \(8, 1\), but .* \(4, 1\)",
        ),
        (
            Q.from_fp8_block,
            [np.ones((129, 128), np.uint8), np.ones((1, 1), np.float32)],
            r"weight_scale_inv .* \(2, 1\)",
        ),
        (
            Q.from_fp8_block,
            [np.ones((4, 8), np.float32), np.ones((1, 1), np.float32)],
            "weight is float32, and must be",
        ),
        (Q.from_mxfp4, [np.ones((4, 2, 16), np.uint8), np.ones((4, 3), np.uint8)], r"scales has shape \(4, 3\)"),
        (Q.from_gptq, [words(0, 4, 8), words(0, 1, 2), np.ones((1, 8), np.float16)], r"qzeros has shape \(1, 2\)"),
        (
            Q.from_gptq,
            [words(0, 4, 8), words(0, 2, 1), np.ones((2, 8), np.float16), words(0, 32)],
            "g_idx does not give 16",
        ),
        (Q.from_awq, [words(0, 32, 1), words(0, 1, 1), np.ones((1, 4), np.float16)], r"scales has shape \(1, 4\)"),
        (Q.from_compressed_tensors, [words(0, 4, 4), np.ones((4, 3), np.float16)], "weight_scale has 3 groups"),
        (Q.from_q4_0, [np.ones((2, 20), np.uint8)], r"data has shape \(2, 20\)"),
    ],
)
def test_tensors_that_do_not_fit_are_refused_by_name(constructor, arrays, message):
    with pytest.raises(tw.ArgumentError, match=message):
        constructor(*arrays)
