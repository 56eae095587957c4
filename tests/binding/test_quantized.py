import pickle

import ml_dtypes
import numpy as np
import pytest

import tilewright as tw

# The largest error of a format, as a share of its block's largest value: half of its widest step.
ERRORS = {
    "int8": 0.5 / 127,
    "uint8": 1 / 255,
    "int4": 1 / 15,
    "fp8": 16 / 448,
    "fp8_block": 16 / 448,
    "mxfp4": 2 / 8,
    "mxfp8": 32 / 256,
}


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def in_double(operand):
    return operand.dequantize("f64") if isinstance(operand, tw.Quantized) else operand.astype(float)


def assert_product(found, spec, a, b, digits=24):
    """Each product and each sum may round."""
    a, b = in_double(a), in_double(b)
    bound = np.einsum(spec, abs(a), abs(b)) * (max(a.shape) * 2.0**-24 + 3 * 2.0**-digits)
    assert (abs(found.astype(float) - np.einsum(spec, a, b)) <= bound).all()


@pytest.mark.parametrize("format", ERRORS)
def test_values_come_back_within_half_a_step(format):
    w = noise(3, 131, 290)
    w[0, 0] = 0
    quantized = tw.quantize(w, format)
    assert (quantized.format, quantized.shape, quantized.ndim) == (format, w.shape, 3)
    assert quantized.nbytes < w.nbytes * (0.15 if "4" in format else 0.27)
    found, (height, depth) = quantized.dequantize(), quantized.blocks
    assert found.dtype == np.float32
    for n in range(0, 131, height):
        for k in range(0, 290, depth):
            own, back = (x[:, n : n + height, k : k + depth] for x in (w, found))
            scale_rounding = 1 + 2**-7
            assert (abs(back - own).max((1, 2)) <= ERRORS[format] * scale_rounding * abs(own).max((1, 2))).all()


def test_deepseeks_rule_for_activations():
    x = tw.quantize(np.array([[7, -1, 0.3]], np.float32), "fp8", 128)
    assert (x.scales.tolist(), x.codes.tolist()) == ([[1 / 64]], [[0x7E, 0xE8, 0x5A]])


def test_ocps_rule_for_mxfp4():
    w = tw.quantize(np.array([[7, -1.25, 0.75, 2.5]], np.float32), "mxfp4")
    assert (w.scales.tolist(), w.dequantize().tolist()) == ([[127]], [[6, -1, 1, 2]])


@pytest.mark.parametrize("format", ERRORS)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_value_that_is_not_finite_does_not_come_back_finite(format, bad):
    w = noise(256, 64)
    w[200, 3] = bad
    found = tw.quantize(w, format).dequantize()
    assert np.isfinite(found[:128]).all() and not np.isfinite(found[200, 3])


@pytest.mark.parametrize("format", ERRORS)
@pytest.mark.parametrize("rows", [1, 70])
@pytest.mark.parametrize(("dtype", "digits"), [(np.float32, 24), (np.float16, 11), (ml_dtypes.bfloat16, 8)])
def test_it_stands_as_b(format, rows, dtype, digits):
    x, w = noise(2, rows, 288).astype(dtype), tw.quantize(noise(45, 288), format)
    found = tw.einsum("btk,nk->btn", x, w)
    assert found.dtype == dtype
    assert_product(found, "btk,nk->btn", x, w, digits)


@pytest.mark.parametrize(
    ("of_a", "group", "of_b"),
    [("int8", None, "int8"), ("uint8", None, "int8"), ("fp8", 128, "fp8_block"), ("mxfp8", None, "mxfp4")],
)
def test_activations_may_be_quantised_too(of_a, group, of_b):
    x, w = tw.quantize(noise(9, 288), of_a, group), tw.quantize(noise(140, 288), of_b)
    assert_product(tw.einsum("mk,nk->mn", x, w), "mk,nk->mn", x, w)


def test_other_axes_and_transposes():
    x, w = noise(5, 64), tw.quantize(noise(64, 7), "int4", 32, axis=0)
    assert (w.shape, w.T.shape, w.codes.shape) == ((64, 7), (7, 64), (7, 32))
    assert np.array_equal(w.T.dequantize(), w.dequantize().T)
    assert_product(tw.einsum("mk,kn", x, w), "mk,kn", x, w)
    assert_product(tw.einsum("nk,mk->nm", w.T, x), "nk,mk->nm", w.T, x)
    assert_product(tw.einsum("mn,kn->mk", x[:, :7], w), "mn,kn->mk", x[:, :7], w)


def test_an_epilogue_and_out(values):
    x, codes, bias = values(3, 32), values(4, 32, dtype=np.int8), values(4)
    w, out = tw.Quantized.from_int8(codes, np.full(4, 0.5, np.float32)), np.ones((3, 4), np.float32)
    product = x @ codes.T / 2
    assert np.array_equal(tw.einsum("mk,nk->mn", x, w, d=bias, epilogue="add_relu"), np.maximum(product + bias, 0))
    assert tw.einsum("mk,nk->mn", x, w, out=out, alpha=2, beta=3) is out
    assert np.array_equal(out, 2 * product + 3)


def test_grouped_mm_takes_it():
    x, w, offs = noise(9, 64), tw.quantize(noise(3, 10, 64), "mxfp4"), np.array([2, 2, 7], np.int32)
    found, whole = tw.grouped_mm(x, w.mT, offs), w.dequantize()
    assert_product(found[:2], "mk,nk->mn", x[:2], whole[0])
    assert_product(found[2:7], "mk,nk->mn", x[2:7], whole[2])
    assert not found[7:].any()


def test_a_plan_and_the_reference_take_it(values):
    x, w = values(5, 64), tw.Quantized.from_int8(values(8, 64, dtype=np.int8), np.full(8, 2, np.float32))
    problem, wanted = tw.Problem.from_arrays("contraction", "mk,nk->mn", x, w), x @ w.dequantize().T
    assert np.array_equal(tw.Plan(problem).run(x, w), wanted)
    assert np.array_equal(tw.reference(str(problem), x, w), wanted)
    plan = tw.Plan("contraction mk,nk->mn m=1..9 n=8 k=64 dtype=f32 b.dtype=i8 b_scales=n", "cpu")
    assert np.array_equal(plan.run(x, w.codes, b_scales=w.scales[:, 0]), wanted)
    with pytest.raises(tw.ArgumentError, match=r"b is e4m3 in blocks of \[1, 64\], but the problem's is i8"):
        tw.Plan(problem).run(x, tw.quantize(x[[0] * 8], "fp8"))


def test_it_pickles():
    w = tw.quantize(noise(4, 64), "int4").T
    assert np.array_equal(pickle.loads(pickle.dumps(w)).dequantize(), w.dequantize())


def test_no_rows():
    assert tw.einsum("mk,nk->mn", np.ones((0, 64), np.float32), tw.quantize(noise(4, 64), "int4")).shape == (0, 4)
    assert tw.quantize(np.ones((0, 64), np.float32), "fp8", 128).dequantize().shape == (0, 64)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tw.quantize(noise(4, 8), "int3"), "format is 'int3'; it must be one of 'int8'"),
        (lambda: tw.quantize(noise(4, 7), "int4"), "the quantised axis has the odd length 7"),
        (lambda: tw.quantize(noise(4, 8), "int4", 0), "group is 0"),
        (lambda: tw.quantize(noise(4, 8), "int8", axis=2), r"axis 2 is out of range for shape \(4, 8\)"),
        (lambda: tw.quantize(np.ones((4, 8), np.int32), "int8"), "w is i32; only a real float"),
        (
            lambda: tw.einsum("mk,nk->mn", noise(2, 6), tw.quantize(noise(4, 8), "int8")),
            "mode k has length 8 in B but 6 in A",
        ),
        (lambda: tw.einsum("mk,nk->mn", noise(2, 8), tw.quantize(noise(4, 8), "int8"), a_op="relu"), "takes no a_op"),
        (lambda: tw.einsum("nk->n", tw.quantize(noise(4, 8), "int8")), "needs a product of two"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((tw.ArgumentError, TypeError), match=message):
        call()


@pytest.mark.parametrize("format", ERRORS)
def test_every_device_gives_the_same_codes(torch, torch_device, format):
    w = noise(130, 288)
    found, wanted = tw.quantize(torch.tensor(w, device=torch_device), format), tw.quantize(w, format)
    assert np.array_equal(found.codes.cpu(), wanted.codes)
    assert np.array_equal(found.dequantize().cpu(), wanted.dequantize())
    x = noise(3, 288)
    assert_product(
        tw.einsum("mk,nk->mn", torch.tensor(x, device=torch_device), found).cpu().numpy(), "mk,nk->mn", x, wanted
    )


def test_it_compiles_with_no_break(torch, torch_device):
    w = tw.quantize(torch.randn(64, 256, device=torch_device).bfloat16(), "fp8_block")

    def layer(x, w):
        return tw.einsum("mk,nk->mn", tw.quantize(2 * x, "fp8", 128), w, gate="silu") + 1

    compiled = torch.compile(layer, fullgraph=True, backend="aot_eager", dynamic=True)
    for rows in (3, 20):
        x = torch.randn(rows, 256, device=torch_device).bfloat16()
        assert torch.equal(compiled(x, w), layer(x, w))


def test_a_gradient_is_refused_and_not_lost(torch):
    x, w = torch.ones(2, 32, requires_grad=True), tw.quantize(torch.ones(4, 32, requires_grad=True), "mxfp4")
    with pytest.raises(tw.ArgumentError, match="record no gradient"):
        tw.einsum("mk,nk->mn", x, w)
    with torch.no_grad():
        assert tw.einsum("mk,nk->mn", x, w).tolist() == [[32] * 4] * 2


def test_jax_arrays(jax_device):
    jax, device = jax_device
    x, w = jax.device_put(noise(3, 64), device), tw.quantize(jax.device_put(noise(8, 64), device), "int4")
    assert_product(
        np.asarray(tw.einsum("mk,nk->mn", x, w)), "mk,nk->mn", noise(3, 64), tw.quantize(noise(8, 64), "int4")
    )
    with pytest.raises(tw.ArgumentError, match="do not run under JAX's transformations"):
        jax.jit(lambda x: tw.einsum("mk,nk->mn", x, w))(x)


def test_cupy_arrays(cupy):
    x, w = noise(3, 64), tw.quantize(noise(8, 64), "mxfp4")
    assert_product(tw.einsum("mk,nk->mn", cupy.asarray(x), w.map(cupy.asarray)).get(), "mk,nk->mn", x, w)
