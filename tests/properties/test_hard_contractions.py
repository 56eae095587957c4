"""Contractions on which other libraries have gone wrong. Padding and E start as NaN, and E's gaps must stay so."""

import itertools

import numpy as np
import pytest

import tilewright as tw
from tests.properties.marks import every_dtype, large, some_dtypes
from tests.properties.trial import DEVICE, Trial

LAYOUTS = ["mk,nk", "mk,kn", "km,nk", "km,kn"]
FAR = 2**30 + 8


@some_dtypes
@pytest.mark.parametrize("k", [131, 1, 3])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_lies_past_k_never_enters_the_sum(layout, k, dtype):
    a, b = ("160,1" if modes.endswith("k") else "144,1" for modes in layout.split(","))
    Trial(f"contraction {layout}->mn m=128 n=128 k={k} dtype={dtype} a.strides={a} b.strides={b}").check(most=12)
    Trial(f"contraction {layout}->mn m=128 n=128 k={k} dtype={dtype}").check(most=12)


@every_dtype
def test_an_empty_sum_is_zero_and_the_epilogue_still_runs(dtype):
    text = f"contraction ipq,jqp->ij i=4 j=6 p=0 q=8 dtype={dtype}"
    Trial(text, expected=0).check()
    Trial(f"{text} d0=j epilogue=add", values={"d0": range(6)}, expected=np.arange(6)).check()


def test_an_empty_output_needs_no_pointers():
    plan = Trial("contraction ipq,jqp->ij i=0 j=6 p=0 q=8").plan()
    plan.launch(None, None, None)
    assert plan.instance is None


@large
@pytest.mark.parametrize("dtype", ["f32", "f16"])
@pytest.mark.parametrize("problem", ["bmk,bkn->bmn b=65537 m=4 n=4 k=8", "mk,kn->mn m=2 n=17000000 k=2"])
def test_no_limit_on_a_grid_drops_work(problem, dtype):
    Trial(f"contraction {problem} dtype={dtype}").check(most=3)


@pytest.mark.parametrize(
    "problem",
    [
        f"m=3 n=16 k=64 a.strides={FAR},1",
        f"m=16 n=3 k=64 b.strides={FAR},1",
        f"m=3 n=16 k=64 d0=mn d0.strides={FAR},1 epilogue=add",
        f"m=3 n=16 k=64 e.strides={FAR},1",
        f"m=3 n=16 k=64 a.strides=-{FAR},1",
        f"m=64 n=16 k=3 a.strides=1,{FAR}",
    ],
)
def test_offsets_past_32_bits(problem):
    Trial(f"contraction mk,nk->mn {problem} dtype=f16").check()


@some_dtypes
@pytest.mark.parametrize("stride", [0, 7])
def test_the_stride_of_a_mode_of_length_one_means_nothing(stride, dtype):
    text = f"contraction mk,kn->mn m=1 n=96 k=64 dtype={dtype}"
    strided = Trial(f"{text} a.strides={stride},1")
    strided.check()
    assert strided.plan().instance == Trial(text).plan().instance


@every_dtype
def test_modes_merge_only_where_they_nest_in_every_tensor(dtype):
    Trial(f"contraction ghmk,ghkn->ghmn g=2 h=3 m=1 n=20 k=8 e.strides=144,24,24,1 dtype={dtype}").check()


@every_dtype
@pytest.mark.parametrize("layout", LAYOUTS)
def test_nothing_is_read_past_the_last_element(layout, dtype):
    Trial(f"contraction {layout}->mn m=3 n=2 k=5 dtype={dtype}", flush=True).check()


@pytest.mark.parametrize("m", range(1, 18))
def test_nothing_is_read_past_the_last_element_at_any_small_size(m):
    """Every size is tried on the CPU, each in one layout and type; elsewhere, one size in seventeen."""
    variants = itertools.cycle(itertools.product(["f32", "f16", "i8", "f64", "bf16"], LAYOUTS))
    for n, k in itertools.product(range(1, 18), repeat=2):
        if DEVICE == "cpu" or (n + k + m) % 17 == 0:
            dtype, layout = next(variants)
            Trial(f"contraction {layout}->mn m={m} n={n} k={k} dtype={dtype}", flush=True).check(most=3)


@every_dtype
def test_a_bias_on_rows_that_are_not_aligned(dtype):
    Trial(f"contraction mk,kn->mn m=6 n=10 k=7 d0=n epilogue=add dtype={dtype}").check()


@some_dtypes
@pytest.mark.parametrize("tensor", ["a", "b", "d0", "e"])
def test_a_plan_takes_a_pointer_moved_by_one_element(tensor, dtype):
    trial = Trial(f"contraction mk,kn->mn m=64 n=64 k=64 d0=n epilogue=add dtype={dtype}", shifts={tensor: 1})
    trial.check_plan(trial.plan())


@some_dtypes
def test_split_k_has_a_short_last_slice_and_garbage_in_the_workspace(dtype):
    Trial(f"contraction bmk,bnk->mbn b=4 m=2 n=128 k=520 dtype={dtype}").check()


@every_dtype
@pytest.mark.parametrize("problem", ["ij,jk->k i=9 j=20 k=7", "iijk,kl->jl i=3 j=10 k=12 l=5"])
def test_a_mode_in_one_input_and_a_diagonal(problem, dtype):
    Trial(f"contraction {problem} dtype={dtype}").check()


def test_a_mode_in_one_input_is_summed_first():
    def estimate(spec):
        return tw.rank(f"contraction {spec} i=4096 j=4096 k=4096", DEVICE, tuning="model")[0].estimated_seconds

    assert estimate("ij,jk->k") < estimate("ij,jk->ik") / 10


@every_dtype
@pytest.mark.parametrize(
    "problem",
    ["bmk,bkn->bmn b=3 m=4 n=6 k=5 e.strides=1,3,12", "mk,kn->mn m=5 n=5 k=5 a.strides=-20,-2 e.strides=-20,-2"],
)
def test_fortran_order_and_reversed_views(problem, dtype):
    Trial(f"contraction {problem} dtype={dtype}").check()
