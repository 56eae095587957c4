import numpy as np
import pytest

import tilewright as tw

A = np.repeat(np.arange(1, 5, dtype=np.float32), 8).reshape(4, 8)
B = np.repeat(np.arange(1, 4, dtype=np.float32), 8 * 5).reshape(3, 8, 5)
OFFS = np.array([2, 2, 3], np.int32)


def test_the_three_forms():
    assert tw.grouped_mm(A, B, OFFS).tolist() == [[row] * 5 for row in (8, 16, 72, 0)]
    assert tw.grouped_mm(A.T, A, OFFS).tolist() == [[[total] * 8] * 8 for total in (5, 0, 9)]
    assert tw.grouped_mm(B.transpose(0, 2, 1), A.T, OFFS).tolist() == [[8, 16, 72, 0]] * 5


def test_two_stacks_need_no_offsets():
    assert tw.grouped_mm(B.transpose(0, 2, 1), B)[:, 0, 0].tolist() == [8, 32, 72]


def test_out_keeps_its_rows_past_the_last_offset():
    out = np.full((4, 5), 7, np.float32)
    assert tw.grouped_mm(A, B, OFFS, out) is out
    assert out[:, 0].tolist() == [8, 16, 72, 7]
    assert tw.grouped_mm(A, B, OFFS, out, alpha=2, beta=-3)[:, 0].tolist() == [-8, -16, -72, 7]


def test_a_bias_for_each_group_and_a_weight_for_each_row():
    bias, weight = np.array([-10, 99, 3], np.float32)[:, None, None], A[:, :1]
    found = tw.grouped_mm(A, B, OFFS, d=(bias, weight), epilogue="add_multiply_relu", dtype="f64")
    assert (found.dtype, found[:, 0].tolist()) == (np.float64, [0, 12, 225, 0])


def test_the_offsets_do_not_change_the_type_of_the_result():
    assert tw.grouped_mm(A.astype(np.float16), B.astype(np.float16), OFFS).dtype == np.float16


def test_the_reference_and_a_plan_take_offsets():
    text = "contraction mk,gkn->mn m=1..9 n=5 g=3 k=8 dtype=f32 offsets=g"
    assert str(tw.Problem(text)) == "contraction mk,gkn->mn m=1..9 n=5 k=8 g=3 dtype=f32 offsets=g"
    assert tw.reference(text, A, B, offs=OFFS)[:, 0].tolist() == [8, 16, 72, 0]
    assert tw.Plan(text, "cpu").run(A, B, offs=OFFS)[:, 0].tolist() == [8, 16, 72, 0]


@pytest.mark.parametrize(
    ("offs", "message"),
    [
        ([2, 1, 3], "offset 1 is 1, so its group ends before it starts, at 2"),
        ([-1, 1, 3], "offset 0 is -1, so its group ends before it starts, at 0"),
        ([2, 4, 5], "offset 2 is 5, past the end of m=4"),
    ],
)
def test_the_cpu_refuses_bad_offsets_before_it_writes(offs, message):
    out = np.full((4, 5), 7, np.float32)
    with pytest.raises(tw.ArgumentError, match=message):
        tw.grouped_mm(A, B, np.array(offs, np.int32), out)
    assert (out == 7).all()


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ((A, B, OFFS.astype(np.int64)), {}, r"offs must be int32 with one dimension, not i64 of shape \(3,\)"),
        ((A, B, OFFS[:2]), {}, "G is 2 in offs, but 3 in b"),
        ((A[:, :1], B, OFFS), {}, "K is 1 in a, but 8 in b"),
        ((A, B), {}, "a has 2 dimensions and b 3, and offs is absent"),
        ((B, B, OFFS), {}, "a has 3 dimensions and b 3, and offs is given"),
        ((A, B, OFFS), {"d": B[:, 0], "epilogue": "add"}, r"a bias for each group is \[G, 1, N\]"),
    ],
)
def test_shapes_that_do_not_fit_are_refused_by_name(arguments, keywords, message):
    with pytest.raises(tw.ArgumentError, match=message):
        tw.grouped_mm(*arguments, **keywords)


def test_it_agrees_with_pytorch(torch, torch_device):
    offs = torch.tensor([16, 16, 56, 64], dtype=torch.int32, device=torch_device)
    generator = torch.Generator().manual_seed(0)
    x, w = (
        torch.randint(-2, 3, shape, generator=generator).to(offs.device).bfloat16() for shape in ((64, 32), (4, 48, 32))
    )
    for a, b in ((x, w.mT), (x.T, x), (w, x.T)):
        assert torch.equal(tw.grouped_mm(a, b, offs), torch._grouped_mm(a, b, offs))


def test_a_captured_graph_replays_with_new_offsets(gpu_torch):
    torch = gpu_torch
    a, b = torch.ones(300, 64).cuda().bfloat16(), torch.arange(1, 4).cuda().bfloat16()[:, None, None].repeat(1, 64, 128)
    offs, graph = torch.zeros(3, dtype=torch.int32, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = tw.grouped_mm(a, b, offs)
    for sizes in ([100, 100, 100], [0, 7, 1], [300, 0, 0]):
        offs.copy_(torch.tensor(sizes).cumsum(0))
        graph.replay()
        rows = np.repeat([64, 128, 192, 0], [*sizes, 300 - sum(sizes)])
        assert found.tolist() == [[row] * 128 for row in rows]
