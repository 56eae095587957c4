"""Problems that fill several large tiles, and reach each way in which Hopper's kernels load, split and store."""

import pytest

from tests.properties.marks import needs_arch
from tests.properties.trial import Trial


@pytest.fixture(autouse=True)
def hopper():
    needs_arch("sm_90a")


def takes_it_as_it_is(candidate):
    return "route=" not in candidate.choice and "general" not in candidate.instance


@pytest.mark.parametrize("n", [1, 7, 9, 23, 63, 65, 79, 271])
@pytest.mark.parametrize("shift", [0, 3])
def test_rows_of_e_start_at_every_alignment(n, shift):
    text = f"contraction mk,nk->mn m=147 n={n} k=72 dtype=f16 e.strides={n + 2},1"
    Trial(text, shifts={"e": shift}).check(keep=takes_it_as_it_is, most=16)


@pytest.mark.parametrize(
    "problem",
    [
        "mk,nk->mn m=200 n=264 k=2120 dtype=bf16 e.dtype=f32",
        "km,kn->mn m=40 n=168 k=4104 dtype=f16 d0=mn d1=n epilogue=add_add_relu",
        "mk,kn->mn m=260 n=196 k=332 dtype=bf16 d0=m epilogue=multiply",
        "bmk,bkn->bmn b=3 m=197 n=64 k=197 dtype=f16",
        "bmk,hnk->bhmn b=2 m=140 h=7 n=40 k=136 dtype=bf16 d0=hn epilogue=add",
        "bmk,bnk->bmn b=150 m=136 n=136 k=72 dtype=f16",
        "mk,nk->mn m=140 n=268 k=2064 dtype=i8 e.dtype=i32",
        "mk,nk->mn m=140 n=264 k=272 dtype=i8 e.dtype=bf16 d0=m d1=n epilogue=multiply_multiply",
        "mk,nk->mn m=140 n=264 k=1040 dtype=e4m3 e.dtype=f32",
        "mk,nk->mn m=140 n=264 k=272 dtype=e5m2 e.dtype=bf16",
        "mk,nk->mn m=140 n=264 k=268 dtype=f32 compute=tf32",
    ],
)
def test_every_choice_on_several_tiles(problem):
    Trial(f"contraction {problem}").check(keep=takes_it_as_it_is)


def is_direct_wgmma(candidate):
    return "route=" not in candidate.choice and "wgmma" in candidate.instance


@pytest.mark.parametrize("epilogue", ["d0=mn d1=n epilogue=add_add_gelu", "d0=nm d0.dtype=f32 epilogue=multiply"])
def test_the_second_kernel_of_a_split_ends_inside_a_vector(epilogue):
    trial = Trial(f"contraction mk,nk->mn m=21 n=67 k=4104 dtype=bf16 {epilogue}")
    plans = list(trial.plans(keep=lambda candidate: is_direct_wgmma(candidate) and candidate.workspace_size > 0))
    assert plans
    for plan in plans:
        trial.check_plan(plan)


@pytest.mark.parametrize("pad", [0, 1, 4])
def test_whole_tiles_of_unaligned_rows_are_stored_with_their_ends(pad):
    text = f"contraction bmk,bnk->bmn b=2 m=139 n=524 k=40 dtype=bf16 e.strides=80003,{524 + pad},1 d0=n epilogue=add"
    Trial(text, shifts={"e": pad}).check(keep=is_direct_wgmma, most=40)


@pytest.mark.parametrize("shifts", [{}, {"a": 1, "b": 7}])
@pytest.mark.parametrize(
    "problem",
    [
        "mk,nk->mn m=3 n=5 k=7 dtype=f16",
        "mk,nk->mn m=261 n=135 k=141 dtype=bf16 a.strides=147,1 b.strides=144,1",
        "km,kn->mn m=261 n=135 k=141 dtype=f16 a.strides=263,1 b.strides=137,1",
        "bmk,bkn->bmn b=9 m=131 n=40 k=77 dtype=bf16",
        "bmk,bkn->bmn b=3 m=70 n=129 k=1099 dtype=f16 a.strides=-77000,1100,1",
        "mrk,nrk->mn m=70 n=72 r=5 k=67 dtype=bf16 a.strides=71,5003,1",
    ],
)
def test_realigned_rows_leave_out_the_nans_between_them(problem, shifts):
    Trial(f"contraction {problem}", shifts=shifts).check(keep=is_direct_wgmma, most=40)


@pytest.mark.parametrize("layout", ["mk,nk", "km,kn"])
@pytest.mark.parametrize("pitch", [146, 148])
def test_gathered_rows_may_end_inside_a_piece(layout, pitch):
    text = f"contraction {layout}->mn m=141 n=143 k=139 dtype=f16 a.strides={pitch},1 b.strides={pitch},1"
    Trial(text).check(keep=is_direct_wgmma, most=40)


def test_bytes_are_realigned_too():
    Trial("contraction mk,nk->mn m=140 n=136 k=270 dtype=i8 e.dtype=i32").check(keep=is_direct_wgmma)


@pytest.mark.parametrize(
    "problem",
    [
        "mk,nk->mn m=150 n=264 k=1096 dtype=bf16",
        "km,kn->mn m=21 n=136 k=200 dtype=f16 e.strides=144,1 d0=n d1=m epilogue=add_add_gelu",
        "mk,kn->mn m=301 n=72 k=77 dtype=bf16 d0=mn epilogue=bilinear",
        "bmk,hnk->bhmn b=2 m=75 h=7 n=40 k=136 dtype=bf16 d0=hn epilogue=add",
        "bmk,bnk->bmn b=150 m=136 n=136 k=72 dtype=f16",
        "mk,nk->mn m=150 n=264 k=136 dtype=f16 d0=n epilogue=add_relu",
        "mk,nk->mn m=150 n=131 k=72 dtype=bf16",
        "mk,nk->mn m=150 n=136 k=72 dtype=bf16 e.dtype=f32",
    ],
)
def test_instances_that_swap_store_e_the_right_way_round(problem):
    trial = Trial(f"contraction {problem}")
    plans = list(trial.plans(keep=lambda candidate: is_direct_wgmma(candidate) and "swap" in candidate.instance))
    assert plans
    for plan in plans:
        trial.check_plan(plan)


@pytest.mark.parametrize("layout", ["mk,nk", "km,kn"])
@pytest.mark.parametrize(("m", "n"), [(8, 24), (200, 8), (264, 328), (296, 392), (376, 472)])
def test_a_last_tile_may_end_in_any_part_of_a_shared_load(layout, m, n):
    Trial(f"contraction {layout}->mn m={m} n={n} k=200 dtype=bf16").check(keep=is_direct_wgmma)


@pytest.mark.parametrize("epilogue", ["add_gelu", "add_silu"])
def test_the_smallest_tiles_activate_their_accumulators(epilogue):
    trial = Trial(f"contraction mk,nk->mn m=70 n=136 k=72 dtype=bf16 d0=n epilogue={epilogue}")
    trial.check(keep=lambda candidate: is_direct_wgmma(candidate) and "_64x" in candidate.instance)
