"""Contractions whose rows are odd and short, which have routes and stores of their own on GPUs."""

import pytest

from tests.properties.trial import Trial


@pytest.mark.parametrize(
    "problem",
    [
        "dafe,fc->edca a=5 c=9 d=2 e=13 f=11",  # a staged E that has the short side innermost
        "aged,cg->edca a=11 c=9 d=2 e=3 g=9",  # a packed input whose tiles start at odd rows
    ],
)
def test_every_route_is_right_in_16_bits(problem):
    Trial(f"contraction {problem} dtype=f16").check(most=24)


@pytest.mark.parametrize("types", ["dtype=bf16 e.dtype=f32", "dtype=i8 e.dtype=i32"])
@pytest.mark.parametrize("run", [3, 19, 129])
def test_runs_of_k_end_inside_a_tile(run, types):
    Trial(f"contraction amk,nak->mn m=18 n=21 a=11 k={run} {types}", flush=True).check(most=24)
