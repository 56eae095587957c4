"""Problems that fill several large tiles, and reach each way in which Hopper's kernels load, split and store."""

import pytest

from tests.properties.trial import DEVICE, Trial

pytestmark = pytest.mark.skipif(not DEVICE.startswith("cuda"), reason="TW_TEST_DEVICE is not an NVIDIA GPU")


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
