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
