import numpy as np
import pytest

import tilewright as tw

T, H, WIDTH, E, K = 19, 64, 32, 5, 3


@pytest.fixture
def layer(values):
    random = np.random.default_rng(1)
    ids, weights = random.integers(-1, E, (T, K), np.int32), random.choice([0.25, 0.5, 1], (T, K)).astype(np.float32)
    ids[4] = -1
    return {"x": values(T, H), "w1": values(E, 2 * WIDTH, H), "w2": values(E, H, WIDTH), "ids": ids, "weights": weights}


def plainly(x, w1, w2, ids, weights, bias1=None, bias2=None):
    """With the gate relu."""
    total = np.zeros(x.shape)
    for (token, slot), expert in np.ndenumerate(ids):
        if expert >= 0:
            gate, up = np.split(w1[expert] @ x[token] + (0 if bias1 is None else bias1[expert]), 2)
            term = w2[expert] @ (np.maximum(gate, 0) * up) + (0 if bias2 is None else bias2[expert])
            total[token] += weights[token, slot] * term
    return total


@pytest.mark.parametrize("id_type", [np.int32, np.int64])
def test_it_is_the_weighted_sum_of_the_experts(layer, values, id_type):
    layer["ids"] = layer["ids"].astype(id_type)
    assert np.array_equal(tw.moe(**layer, gate="relu"), plainly(**layer))
    layer |= {"bias1": values(E, 2 * WIDTH), "bias2": values(E, H)}
    out = np.full((T, H), np.nan, np.float32)
    assert tw.moe(**layer, gate="relu", out=out) is out
    assert np.array_equal(out, plainly(**layer))


def test_an_id_of_minus_one_adds_nothing_whatever_its_weight(layer):
    wanted = plainly(**layer)
    layer["weights"][layer["ids"] < 0] = np.nan
    assert np.array_equal(tw.moe(**layer, gate="relu"), wanted)


def test_quantised_experts(layer):
    quantized = {name: tw.quantize(layer[name], "mxfp4") for name in ("w1", "w2")}  # which holds these integers
    assert np.array_equal(tw.moe(**layer | quantized, gate="relu"), plainly(**layer))


def test_quantised_activations_are_quantised_again_between_the_products(layer):
    x, (w1, w2) = tw.quantize(layer["x"], "fp8", 128), (tw.quantize(layer[name], "fp8_block") for name in ("w1", "w2"))
    found, ids = tw.moe(x, w1, w2, layer["ids"][:, :1] * 0, np.ones((T, 1), np.float32)), np.array([T] * E, np.int32)
    hidden = tw.quantize(tw.grouped_mm(x, w1.mT, ids, gate="silu"), "fp8", 128)
    terms = abs(hidden.dequantize()) @ abs(w2.dequantize()[0].T)
    assert (abs(found - tw.grouped_mm(hidden, w2.mT, ids)) <= terms * WIDTH * 2.0**-23).all()


def test_no_tokens(layer):
    assert tw.moe(**layer | {name: layer[name][:0] for name in ("x", "ids", "weights")}).shape == (0, H)


@pytest.mark.parametrize(
    ("name", "shape", "message"),
    [
        ("w1", (E, WIDTH, H), r"w1 has shape \(5, 32, 64\), but must be \[E, 2I, H\] E = 5, 2I = 64, H = 64"),
        ("w2", (E, WIDTH, H), r"w2 has shape \(5, 32, 64\), but must be \[E, H, I\]"),
        ("weights", (T, 2), r"weights has shape \(19, 2\), but must be \[T, k\] T = 19, k = 3"),
        ("bias2", (H,), r"bias2 has shape \(64,\), but must be \[E, H\]"),
    ],
)
def test_shapes_that_do_not_fit_are_refused_by_name(layer, name, shape, message):
    with pytest.raises(tw.ArgumentError, match=message):
        tw.moe(**layer | {name: np.ones(shape, np.float32)})


def noisy_layer(torch, device, tokens):
    torch.manual_seed(0)
    x, w1, w2 = (
        torch.randn(shape, device=device).bfloat16() for shape in ((tokens, 256), (8, 256, 256), (8, 256, 128))
    )
    weights, ids = torch.rand(tokens, 8, device=device).topk(3)
    return x, w1, w2, ids, weights


def test_the_same_bits_on_every_run_and_for_a_token_alone(torch, torch_device):
    x, w1, w2, ids, weights = layer = noisy_layer(torch, torch_device, 300)
    first = tw.moe(*layer)
    assert all(torch.equal(tw.moe(*layer), first) for _ in range(5))
    whole = tw.moe(*layer, batch_invariant=True)
    for rows in (slice(7, 8), slice(100, 140)):
        assert torch.equal(tw.moe(x[rows], w1, w2, ids[rows], weights[rows], batch_invariant=True), whole[rows])


def test_it_compiles_with_no_break(torch, torch_device):
    layer = noisy_layer(torch, torch_device, 9)
    assert torch.equal(torch.compile(tw.moe, fullgraph=True, backend="aot_eager")(*layer), tw.moe(*layer))


@pytest.mark.parametrize("tokens", [2, 300])
def test_a_captured_graph_replays_with_new_ids(gpu_torch, tokens):
    layer, graph = noisy_layer(gpu_torch, "cuda", tokens), gpu_torch.cuda.CUDAGraph()
    with gpu_torch.cuda.graph(graph):
        found = tw.moe(*layer)
    for experts in (8, 1, 0):
        layer[3].random_(-1, experts)
        graph.replay()
        assert gpu_torch.equal(found, tw.moe(*layer))
