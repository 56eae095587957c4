"""Sums along rows, along columns, of everything and into small results, for which there are kernels of their own."""

import numpy as np
import pytest

from tests.properties.marks import large
from tests.properties.trial import Trial

TYPES = ["f32", "f64", "bf16 e.dtype=f32", "f16", "c64", "c128 a.conj=1", "i8 e.dtype=i32", "i32"]
SHAPES = [
    "contraction k,k-> k=9005",
    "contraction nc,nc->n n=1031 c=3",
    "contraction nd,nd->n n=70 d=96 d0=n epilogue=add",
    "contraction nd,nd->d n=150 d=40 d0.alias=e epilogue=add",
    "contraction bchw,bchw->c b=5 c=6 h=4 w=24",
    "contraction mafe,mf->ae m=3 a=7 f=9 e=26",
    "contraction abc->b a=7 b=30 c=16 a.strides=-520,17,1",
    "contraction ij,ij->ij i=33 j=40 d0=ij d1=i epilogue=add_add",
    "contraction ijab,ijba-> i=2 j=3 a=70 b=67",
    "contraction ab,ba->b a=131 b=70 d0=b epilogue=add",
    "contraction na,nb->ab n=3001 a=3 b=3",
    "contraction gan,gbn->gba g=2 n=701 a=10 b=21 d0=a epilogue=add",
]


def is_direct(candidate):
    return "route=" not in candidate.choice and "general" not in candidate.instance


@pytest.mark.parametrize("index", range(len(SHAPES)))
@pytest.mark.parametrize("turn", range(len(TYPES)))
def test_each_shape_in_each_type(index, turn):
    Trial(f"{SHAPES[index]} dtype={TYPES[turn]}").check(keep=is_direct, most=8)


@pytest.mark.parametrize(
    "types", ["e4m3 e.dtype=f32", "e5m2fnuz e.dtype=f32", "f32 e.dtype=f64", "i32 e.dtype=i64", "i64"]
)
@pytest.mark.parametrize("shape", SHAPES[:4])
def test_sums_that_are_wider_than_their_terms(shape, types):
    Trial(f"{shape} dtype={types}").check(keep=is_direct, most=4)


@pytest.mark.parametrize("dtype", ["f32", "f64", "bf16", "i8", "i64"])
@pytest.mark.parametrize("keys", ["op=max", "op=min a.op=abs", "op=max a.op=relu", "op=min a.op=square e.dtype=f32"])
@pytest.mark.parametrize("spec", ["nk->n n=5 k=1003 a.strides=1008,1", "kn->n n=24 k=301"])
def test_a_max_or_a_min_is_found_wherever_it_lies(spec, keys, dtype):
    shape = (5, 1003) if spec.startswith("nk") else (301, 24)
    values = np.random.default_rng(0).integers(-90, -30, shape)
    winners = np.arange(min(shape))
    places = np.linspace(0, max(shape) - 1, min(shape)).astype(int)
    values[(winners, places) if spec.startswith("nk") else (places, winners)] = winners - 3
    Trial(f"reduce {spec} dtype={dtype} {keys}", values={"a": values}).check(keep=is_direct, most=8)


@large
@pytest.mark.parametrize("with_workspace", [True, False])
@pytest.mark.parametrize("text", ["reduce k-> k=4000001", "contraction k,k-> k=4000001"])
def test_a_long_f32_sum_is_as_accurate_as_a_pairwise_one(text, with_workspace):
    """Equal terms are the worst case for a running sum. NumPy adds 16 in a row, and then pairs for 15 more levels."""
    tenth = np.float32(0.1)
    trial = Trial(text, values={"a": tenth, "b": 1})
    error = trial.run(trial.plan(), with_workspace=with_workspace) / (4000001 * float(tenth)) - 1
    assert abs(error) <= (16 + 15) * 2.0**-24
