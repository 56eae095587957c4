"""A matrix times a few vectors, for which GPUs and CPUs have kernels of their own."""

import pytest

from tests.properties.marks import on_cpu
from tests.properties.trial import Trial


def is_direct(candidate):
    return "route=" not in candidate.choice and "general" not in candidate.instance


@pytest.mark.parametrize(
    "problem",
    [
        "k,nk->n n=531 k=2104 dtype=bf16 e.dtype=f32",
        "mk,k->m m=531 k=75 dtype=f16 a.strides=80,1 d0=m epilogue=add_relu",
        "mk,nk->mn m=3 n=70 k=1031 dtype=f32 a.strides=1032,1 b.strides=-1036,1 d0.alias=e epilogue=add",
        "mk,nk->mn m=70 n=5 k=131 dtype=f64 a.strides=132,1 b.strides=134,1 d0=m d1=n epilogue=add_multiply",
        "bhk,bnk->hbn b=3 h=2 n=37 k=64 dtype=f32",
        "bk,bnk->bn b=5 n=33 k=4112 dtype=i8 e.dtype=i32",
    ],
)
def test_both_are_contiguous_along_k(problem):
    Trial(f"contraction {problem}").check(keep=is_direct, most=24)


@pytest.mark.parametrize("m", [1, 2])
@pytest.mark.parametrize("types", ["dtype=f32", "dtype=f64", "dtype=bf16 e.dtype=f32", "dtype=i8 e.dtype=i32"])
def test_the_matrix_is_contiguous_along_its_other_side(m, types):
    Trial(f"contraction mk,kn->mn m={m} n=1101 k=299 {types}").check(keep=is_direct, most=24)


@on_cpu
@pytest.mark.parametrize(
    "rest",
    [
        "e.dtype=f32 d0=n d1=m epilogue=add_relu_multiply",
        "e.strides=140,2 d0.alias=e epilogue=bilinear",
        "a.strides=1,-20",
    ],
)
def test_a_few_rows_run_as_a_linear_problem(rest):
    Trial(f"contraction mk,nk->mn m=19 n=70 k=96 dtype=bf16 {rest}").check(keep=lambda one: "as_linear" in one.choice)
