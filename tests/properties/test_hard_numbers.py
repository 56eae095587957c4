"""Rounding, saturation and NaN."""

import numpy as np
import pytest

import tilewright as tw
from tests.properties.marks import large, some_dtypes
from tests.properties.trial import DEVICE, Trial

ONES = {"a": 1, "b": 1}


def stored_by_every_operation(values, dtype):
    """Yields f32 values as each candidate of each operation stores them."""
    keys = f"i={len(values)} dtype=f32 e.dtype={dtype}"
    for text in ("transpose i->i {}", "elementwise i,->i {} op=multiply", "contraction i,->i {}"):
        trial = Trial(text.format(keys), values={"a": values, "b": 1}, expected=0)
        for plan in trial.plans():
            yield plan, trial.run(plan)


@pytest.mark.parametrize("dtype", ["f64", "f32", "f16", "bf16", "e4m3", "c64"])
@pytest.mark.parametrize("alias", ["", "d0.alias=e"])
@pytest.mark.parametrize("k", [9, 1100])
def test_a_beta_of_zero_does_not_read_d(k, alias, dtype):
    text = f"contraction mk,kn->mn m=33 n=17 k={k} d0=mn epilogue=bilinear dtype={dtype} {alias}"
    Trial(text, values={"d0": np.nan}, alpha=0.5, beta=0).check()


@some_dtypes
def test_an_elementwise_beta_of_zero_does_not_use_b(dtype):
    text = f"elementwise mn,nm->mn m=33 n=17 op=bilinear dtype={dtype} b.dtype=f32"
    Trial(text, values={"b": np.nan}, alpha=2, beta=0).check()


@pytest.mark.parametrize(("k", "rounded"), [(259, 260), (257, 256)])
def test_bf16_rounds_to_nearest_and_ties_to_even(k, rounded):
    Trial(f"contraction mk,kn->mn m=8 n=8 k={k} dtype=bf16", values=ONES, expected=rounded).check()


def test_every_nan_stays_nan_in_bf16():
    nans = np.array([0x7F800001, 0x7FFFFFFF] * 20, np.uint32).view(np.float32)
    for plan, stored in stored_by_every_operation(nans, "bf16"):
        assert (stored.view(np.uint16) & 0x7FFF > 0x7F80).all(), plan


@pytest.mark.parametrize(
    ("value", "dtype", "total"), [(127, "i32", 16790289), (-128, "i32", 17055744), (127, "i8", 127)]
)
def test_i8_sums_are_exact(value, dtype, total):
    text = f"contraction mk,kn->mn m=8 n=8 k=1041 dtype=i8 e.dtype={dtype}"
    Trial(text, values={"a": value, "b": value}, expected=total).check()


@pytest.mark.parametrize(
    ("dtype", "zeros", "exact", "largest", "nans"),
    [("e4m3fnuz", {0x00}, 0x7D, 0x7F, {0x80}), ("e4m3", {0x00, 0x80}, 0x75, 0x7E, {0x7F, 0xFF})],
)
def test_e4m3_stores(dtype, zeros, exact, largest, nans):
    for plan, stored in stored_by_every_operation([-1e-7, -0.0, 208, 1000, np.nan], dtype):
        codes = stored.view(np.uint8).tolist()
        assert set(codes[:2]) <= zeros and codes[2:4] == [exact, largest] and codes[4] in nans, (plan, codes)


def test_bias_and_activation_apply_once_after_a_split_sum():
    values = {"a": 32, "b": np.repeat([1, -1], 4096), "d0": 1}
    Trial("contraction mk,nk->mn m=4 n=64 k=8192 dtype=f16 d0=n epilogue=add_relu", values=values, expected=1).check()


@large
def test_a_long_fp8_sum_keeps_all_the_bits_of_f32():
    Trial("contraction mk,nk->mn m=64 n=64 k=32768 dtype=fp8 e.dtype=f32", values=ONES, expected=32768).check(most=40)


def test_f16_denormals_count_except_in_the_matrix_instructions_of_gfx90a():
    trial = Trial("contraction mk,kn->mn m=32 n=32 k=16 dtype=f16", values={"a": 2**-20, "b": 1024})
    flushes = any(device.id == DEVICE and device.arch == "gfx90a" for device in tw.devices())
    for plan in trial.plans():
        assert set(trial.run(plan).ravel().tolist()) in ([{2**-6}, {0}] if flushes else [{2**-6}]), plan


@pytest.mark.parametrize("dtype", ["f64", "f32", "f16"])
@pytest.mark.parametrize("activation", ["gelu", "fast_gelu", "silu"])
def test_activations_of_large_values_and_nan(activation, dtype):
    values = {"a": np.array([12, 100, 60000, -12, -100, -60000, np.nan, 0])[:, None], "b": np.arange(16) == 0}
    text = f"contraction mk,nk->mn m=8 n=16 k=16 dtype={dtype} epilogue={activation}"
    Trial(text, values=values).check()


@pytest.mark.parametrize("dtype", ["f64", "f32", "f16", "bf16"])
@pytest.mark.parametrize("op", ["divide", "min", "max"])
def test_elementwise_ops_on_zero_infinity_and_nan(op, dtype):
    special = [0, 1, -3, 7, np.inf, -np.inf, np.nan, 0.5]
    Trial(f"elementwise m,n->mn m=8 n=8 op={op} dtype={dtype}", values={"a": special, "b": special}).check()


TOP, BOTTOM = 2**31 - 1, -(2**31)
HUGE = 2**62 + 1  # which f64 cannot hold
DOT, SUM, MAP, COPY = "contraction i,i-> i=2", "contraction i,-> i=2", "elementwise i,i->i i=2", "transpose i->i i=2"


@pytest.mark.parametrize(
    ("text", "a", "b", "expected"),
    [
        (f"{DOT} dtype=i32 e.dtype=f32", 50000, 50000, 5e9),
        (f"{DOT} dtype=i32 e.dtype=i8", 2**16, 2**16, 127),
        (f"{DOT} dtype=i32 e.dtype=f64", [TOP, TOP - 1], [TOP - 2, 1 - TOP], -1),
        (f"{DOT} dtype=i32", 50000, 50000, 5 * 10**9 - 2**32),
        (f"{DOT} dtype=i32 epilogue=relu", 40000, -40000, 0),
        (f"{DOT} dtype=i32 a.op=square", [TOP, 1], [3, 4], 7),
        (f"{DOT} dtype=i8 a.op=abs e.dtype=i32", -128, 1, 256),
        (f"{DOT} dtype=i8 a.op=square e.dtype=i32", [100, 20], 1, 10400),
        (f"{DOT} dtype=f32 e.dtype=f64", 2.0**100, 2.0**100, 2.0**201),
        (f"{DOT} dtype=f32 a.op=square", 2.0**70, 2.0**-70, 2.0**71),
        (f"{DOT} dtype=f16 e.dtype=i32", [4096, 1], [8192, 1], 2**25 + 1),
        (f"{SUM} dtype=f16 a.op=square e.dtype=f32", [300, 1], 1, 90001),
        (f"{SUM} dtype=f16 a.op=square e.dtype=f32 compute=f16", [300, 1], 1, np.inf),
        (f"{SUM} dtype=bf16 a.op=square e.dtype=f32", [255, 1], 1, 65026),
        (f"{SUM} dtype=e4m3 a.op=square e.dtype=f32", [448, 1], 1, 200705),
        (f"{SUM} dtype=c64 b.dtype=f32", [complex(np.inf, 1), 1 + 1j], 1, complex(np.inf, 2)),
        (f"{MAP} dtype=i32 op=add e.dtype=f64", TOP, TOP, 2 * TOP),
        (f"{MAP} dtype=i32 op=multiply e.dtype=i8", 2**16, 2**16, 127),
        (f"{MAP} dtype=i32 op=max a.op=square", [TOP, 2], 5, [1, 5]),
        (f"{MAP} dtype=i32 op=divide", BOTTOM, -1, BOTTOM),
        (f"{MAP} dtype=c64 op=divide", 2.0**127 * (1 + 1j), 2.0**127 * (1 - 1j), 1j),
        (f"{MAP} dtype=c64 b.dtype=f32 op=divide", 1 + 1j, np.inf, 0),
        (f"{COPY} dtype=i32 a.op=negate", [BOTTOM, TOP], None, [BOTTOM, -TOP]),
        (f"{COPY} dtype=i32 a.op=square", [BOTTOM, TOP], None, [0, 1]),
        (f"{DOT} dtype=i64", [HUGE, 1], [1, 2], HUGE + 2),
        (f"{DOT} dtype=i64", [HUGE, 0], HUGE, 1 - 2**63),
        (f"{DOT} dtype=i64 e.dtype=f32", [HUGE, 1 - HUGE], 3, 3),
        (f"{DOT} dtype=i64 e.dtype=i32 a.op=abs", [-HUGE, 2], 1, 3),
        (f"{DOT} dtype=i32 e.dtype=i64", TOP, TOP, 2 * TOP**2),
        (f"{DOT} dtype=i8 e.dtype=i64", -128, 127, -32512),
        (f"{DOT} dtype=i64 b.dtype=f32 e.dtype=f64", [2**53, -1], 1, 2**53 - 1),
        (f"{DOT} dtype=f32 e.dtype=i64", [2.0**40, 1], [2.0**12, 1], 2**52 + 1),
        (f"{MAP} dtype=i64 op=max", [HUGE, HUGE], [HUGE + 1, HUGE - 1], [HUGE + 1, HUGE]),
        (f"{MAP} dtype=i64 op=min", [HUGE, -HUGE], [HUGE + 1, -HUGE - 1], [HUGE, -HUGE - 1]),
        (f"{MAP} dtype=i64 op=subtract e.dtype=i8", HUGE, [HUGE - 5, 0], [5, 127]),
        (f"{MAP} dtype=i32 op=multiply e.dtype=i64", TOP, TOP, TOP**2),
        (f"{COPY} dtype=i64", [HUGE, -(2**63)], None, [HUGE, -(2**63)]),
        (f"{COPY} dtype=i64 a.op=negate", [HUGE, -(2**63)], None, [-HUGE, -(2**63)]),
        (f"{COPY} dtype=i64 a.op=relu e.dtype=i32", [HUGE, -HUGE], None, [1, 0]),
        (f"{COPY} dtype=i32 a.op=square e.dtype=i64", [BOTTOM, TOP], None, [2**62, TOP**2]),
        (f"{COPY} dtype=f64 e.dtype=i64", [2.0**63, 2.0**64 + 2**12], None, [-(2**63), 2**12]),
        (f"{COPY} dtype=f32 e.dtype=i64", [np.inf, -np.inf], None, [2**63 - 1, -(2**63)]),
        (f"{COPY} dtype=f64 e.dtype=i64", [np.nan, -2.5], None, [0, -2]),
    ],
)
def test_a_result_that_e_can_hold_is_right_and_i32_and_i64_wrap(text, a, b, expected):
    trial = Trial(text, values={"a": a, "b": b}, expected=expected)
    wanted = np.broadcast_to(np.asarray(expected).astype(trial.result().dtype), trial.result().shape).tolist()
    for plan in trial.plans():
        assert trial.run(plan).tolist() == wanted, plan
    assert trial.device != "cpu" or trial.run_reference().tolist() == wanted


def test_a_yaml_op_on_integers_keeps_its_fractions():
    Trial(f"{SUM} dtype=i8 a.op=clamp e.dtype=f32", values={"a": 5, "b": 1}, expected=0.5, high=0.25).check()


@large
@pytest.mark.parametrize(("dtype", "total"), [("f32", 2**31), ("i8", 127), ("i32", BOTTOM)])
def test_a_long_sum_of_i8_wraps_only_in_an_i32_e(dtype, total):
    text = f"contraction mk,nk->mn m=2 n=2 k={2**17} dtype=i8 e.dtype={dtype}"
    Trial(text, values={"a": -128, "b": -128}, expected=total).check(most=12)


@large
def test_a_sum_of_more_ones_than_f32_counts_one_by_one():
    trial = Trial(f"contraction i,-> i={2**25} a.strides=0 dtype=f32", values=ONES, expected=2**25)
    trial.check_plan(trial.plan())


def test_e5m2_keeps_infinities_and_saturates_the_rest():
    for plan, stored in stored_by_every_operation([np.inf, -np.inf, 1e30, -1e30], "e5m2"):
        assert stored.view(np.uint8).tolist() == [0x7C, 0xFC, 0x7B, 0xFB], plan


@pytest.mark.parametrize("alpha", [2.0**-100, 2.0**-100 * 1j])
def test_a_small_alpha_does_not_flush_a_complex_input(alpha):
    text = "contraction mk,nk->mn m=16 n=16 k=16 dtype=c64 epilogue=scale"
    Trial(text, values={"a": 2.0**80, "b": 2.0**-80}, expected=16 * alpha, alpha=alpha).check()


def test_a_scalar_past_the_range_of_the_arithmetic_is_refused():
    values = {"a": 2.0**-30, "b": 2.0**-30}
    with pytest.raises(tw.ArgumentError, match="past the range of this problem's arithmetic"):
        Trial(f"{DOT} dtype=f32 epilogue=scale", values=values, alpha=2.0**130).check()
    Trial(f"{DOT} dtype=f32 epilogue=scale compute=f64", values=values, expected=2.0**71, alpha=2.0**130).check()


@large
@pytest.mark.parametrize(
    "text",
    [
        f"mk,nk->mn m=3 n=5 k={2**17 + 3} d0=n epilogue=bilinear_relu",
        f"km,kn->nm m=3 n=5 k={2**18} a.strides=-3,1",
        "bpmk,bnpk->bmn b=2 m=2 n=3 p=700 k=201 d0=bm epilogue=add_leaky",
    ],
)
def test_a_long_sum_of_i8_runs_in_parts_on_the_i8_kernels(text):
    scalars = {"alpha": 0.5, "beta": 2} if "bilinear" in text else {}
    trial = Trial(f"contraction {text} dtype=i8 e.dtype=f32", **scalars)
    trial.check(most=8, keep=lambda candidate: "split_sum" in candidate.choice)
