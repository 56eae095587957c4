"""With batch_invariant, an element's bits follow from its own inputs alone. The values here are not exact in any
order, so a sum in another order shows."""

import numpy as np
import pytest

import tilewright as tw
from tests.properties.draw import SEEDS, Draw
from tests.properties.memory import Placed, garbage_workspace
from tests.properties.numpy_model import COMPLEX, DTYPES
from tests.properties.trial import DEVICE, EMULATED, MOST_CANDIDATES, Trial, spread

MOST = min(MOST_CANDIDATES, 12 if DEVICE == "cpu" else 40)
ROWS, COLUMNS = (40, 24) if EMULATED else (300, 136)
SCALARS = {"alpha": 0.3, "beta": 1.7}


def noise(dtype, *shape):
    random = np.random.default_rng(shape)
    values = random.normal(size=shape) + (1j * random.normal(size=shape) if dtype in COMPLEX else 0)
    return (30 * values if dtype == "i8" else values).astype(DTYPES[dtype])


def run(plan, problem, values, shift=0, **arguments):
    """Returns E's elements as bytes, along a last axis."""
    placed = {name: Placed(DEVICE, tensor, shift=shift * (name == "a")) for name, tensor in problem.tensors.items()}
    for name, tensor in placed.items():
        tensor.write(tensor.image(values.get(name)))
    address = {name: tensor.address for name, tensor in placed.items()}
    workspace = garbage_workspace(DEVICE, plan.workspace_size)
    arguments |= {"d": [address["d0"]], **SCALARS} if "d0" in address else {}
    plan.launch(
        address["a"],
        address.get("b"),
        address["e"],
        offs=address.get("offsets"),
        workspace=workspace.address,
        **arguments,
    )
    e = placed["e"]
    return np.array(e.elements(e.read(e.image())), order="C")[..., None].view(np.uint8)


def results(text, values, shift=0, **options):
    """One for each of many candidates, with its name."""
    problem = tw.Problem(f"contraction {text} batch_invariant=1")
    options |= {"tuning": "model", "alignment": DTYPES[problem.tensors["a"].dtype].itemsize if shift else 16}
    for one in spread(tw.rank(problem, DEVICE, **options), MOST):
        plan = tw.Plan(problem, DEVICE, instance=one.instance, choice=one.choice, **options)
        yield run(plan, problem, values, shift), f"{problem}: {one.instance} {one.choice}"


def first_result(text, values):
    problem = tw.Problem(f"contraction {text} batch_invariant=1")
    plan = tw.Plan(problem, DEVICE, tuning="model")
    plan.verify()
    return run(plan, problem, values)


def check(expected, text, values, **options):
    for result, name in results(text, values, **options):
        assert np.array_equal(result, expected), name


TYPES = {
    "bf16": "dtype=bf16 e.dtype=f32",
    "f16": "dtype=f16",
    "f32": "dtype=f32",
    "tf32": "dtype=f32 compute=tf32",
    "f64": "dtype=f64",
    "e4m3": "dtype=e4m3 e.dtype=f32",
    "c64": "dtype=c64",
}


def stored(name):
    return "f32" if name == "tf32" else name


@pytest.mark.parametrize("k", [5, 203, 1312])
@pytest.mark.parametrize("dtype", TYPES)
def test_a_row_is_the_same_in_any_batch_place_and_layout(dtype, k):
    a, b = noise(stored(dtype), ROWS, k), noise(stored(dtype), COLUMNS, k)
    rest = f"n={COLUMNS} k={k} {TYPES[dtype]}"
    whole = first_result(f"mk,nk->mn m={ROWS} {rest}", {"a": a, "b": b})
    check(whole, f"mk,nk->mn m={ROWS} {rest}", {"a": a, "b": b})
    check(whole[7:8], f"mk,nk->mn m=1 {rest}", {"a": a[7:8], "b": b}, shift=1)
    check(whole[9:11], f"mk,kn->mn m=2 {rest}", {"a": a[9:11], "b": b.T})
    check(whole[5:24].swapaxes(0, 1), f"km,kn->nm m=19 {rest}", {"a": a[5:24].T, "b": b.T}, threads=3)
    check(whole[:16], f"km,kn->mn m=16 {rest}", {"a": a[:16].T, "b": b.T})
    check(whole[3, 4], f"k,k-> k={k} {TYPES[dtype]}", {"a": a[3], "b": b[4]})


@pytest.mark.parametrize("epilogue", ["bilinear", "scale_add_gelu", "scale_multiply_silu"])
@pytest.mark.parametrize("dtype", ["bf16", "f32", "i8"])
def test_the_epilogue_rounds_alike(dtype, epilogue, monkeypatch):
    if epilogue != "bilinear":
        monkeypatch.delitem(SCALARS, "beta")
    d_dtype = "f32" if dtype == "f32" else "bf16"
    a, b, d = noise(dtype, ROWS, 96), noise(dtype, COLUMNS, 96), noise(d_dtype, ROWS, COLUMNS)
    rest = f"n={COLUMNS} k=96 dtype={dtype} e.dtype=f32 d0=mn d0.dtype={d_dtype} epilogue={epilogue}"
    whole = first_result(f"mk,nk->mn m={ROWS} {rest}", {"a": a, "b": b, "d0": d})
    for rows in slice(0, ROWS), slice(7, 8), slice(20, 23):
        check(whole[rows], f"mk,nk->mn m={len(a[rows])} {rest}", {"a": a[rows], "b": b, "d0": d[rows]})


@pytest.mark.parametrize("m", [1, 19])
@pytest.mark.parametrize("epilogue", ["e.dtype=f32", "e.dtype=bf16", "e.dtype=f32 d0=mn epilogue=bilinear"])
def test_a_few_rows_keep_the_order_as_a_linear_problem(m, epilogue):
    rest = f"n=70 k=3210 dtype=bf16 {epilogue}"
    problem = tw.Problem(f"contraction mk,nk->mn m={m} {rest} batch_invariant=1")
    ranking = tw.rank(problem, DEVICE, tuning="model")
    if not any("_vnni_" in one.instance for one in ranking):
        pytest.skip("needs a CPU with AVX-512's bf16 and no AMX")
    candidates = [one for one in ranking if "as_linear" in one.choice]
    assert candidates
    d = noise(problem.tensors["d0"].dtype if "d0" in epilogue else "f32", ROWS, 70)
    values = {"a": noise("bf16", ROWS, 3210), "b": noise("bf16", 70, 3210), "d0": d}
    whole = first_result(f"mk,nk->mn m={ROWS} {rest}", values)
    for one in candidates:
        plan = tw.Plan(problem, DEVICE, instance=one.instance, choice=one.choice)
        assert np.array_equal(run(plan, problem, {**values, "a": values["a"][:m], "d0": d[:m]}), whole[:m]), one


@pytest.mark.parametrize("dtype", ["bf16", "f32"])
def test_summed_modes_keep_their_order_whichever_input_is_larger(dtype):
    a, b = noise(dtype, ROWS, 13, 24), noise(dtype, 24, 16, 13)
    rest = f"n=16 h=13 d=24 {TYPES[dtype]}"
    whole = first_result(f"mhd,dnh->mn m={ROWS} {rest}", {"a": a, "b": b})
    for rows in slice(0, ROWS), slice(7, 8), slice(20, 23):
        check(whole[rows], f"mhd,dnh->mn m={len(a[rows])} {rest}", {"a": a[rows], "b": b})
    flat = {"a": a.reshape(ROWS, -1), "b": b.transpose(1, 2, 0).reshape(16, -1)}
    check(whole, f"mk,nk->mn m={ROWS} n=16 k=312 {TYPES[dtype]}", flat)


@pytest.mark.parametrize("dtype", ["bf16", "f32"])
def test_a_sum_of_one_input(dtype):
    a = noise(dtype, ROWS, 1000)
    rest = f"k=1000 {TYPES[dtype]} a.op=square"
    whole = first_result(f"mk->m m={ROWS} {rest}", {"a": a})
    check(whole[7:8], f"mk->m m=1 {rest}", {"a": a[7:8]})
    check(whole[:9], f"km->m m=9 {rest}", {"a": a[:9].T})


@pytest.mark.parametrize("dtype", ["bf16", "f32"])
def test_a_row_is_the_same_in_a_group_of_any_size(dtype):
    a, weights = noise(dtype, ROWS, 600), noise(dtype, 600, COLUMNS)
    b, rest = np.stack([weights] * 3), f"g=3 n={COLUMNS} k=600 offsets=g {TYPES[dtype]}"
    whole = first_result(f"mk,gkn->mn m={ROWS} {rest}", {"a": a, "b": b, "offsets": [ROWS] * 3})
    check(whole, f"mk,gkn->mn m={ROWS} {rest}", {"a": a, "b": b, "offsets": [1, 20, ROWS]})
    check(whole[5:8], f"mk,gkn->mn m=3 {rest}", {"a": a[5:8], "b": b, "offsets": [0, 1, 3]})


@pytest.mark.parametrize("layout", ["mk", "km"])
def test_one_plan_for_a_range_of_rows(layout):
    a, b = noise("bf16", ROWS, 600), noise("bf16", COLUMNS, 600)
    rest = f"n={COLUMNS} k=600 {TYPES['bf16']}"
    whole = first_result(f"mk,nk->mn m={ROWS} {rest}", {"a": a, "b": b})
    plan = tw.Plan(f"contraction {layout},nk->mn m=1..{ROWS} {rest}", DEVICE, tuning="model", batch_invariant=True)
    for m in 1, 2, 3, 8, 13, 32, ROWS:
        problem = tw.Problem(f"contraction {layout},nk->mn m={m} {rest}")
        values = {"a": a[-m:] if layout == "mk" else a[-m:].T, "b": b}
        assert np.array_equal(run(plan, problem, values, length=m), whole[-m:]), m


def test_a_range_of_k_keeps_the_order_of_each_length():
    plan = tw.Plan("contraction mk,nk->mn m=3 n=24 k=1..300 dtype=bf16 e.dtype=f32 batch_invariant=1", DEVICE)
    for k in 1, 9, 15, 16, 17, 300:
        text = f"mk,nk->mn m=3 n=24 k={k} dtype=bf16 e.dtype=f32"
        values = {"a": noise("bf16", 3, k), "b": noise("bf16", 24, k)}
        result = run(plan, tw.Problem(f"contraction {text}"), values, length=k)
        assert np.array_equal(result, first_result(text, values)), k


def test_without_workspace_it_keeps_the_order_or_refuses():
    a, b = noise("bf16", 13, 24, 3), noise("bf16", 24, 40, 13)
    text, values = "hdm,dnh->mn m=3 n=40 h=13 d=24 dtype=bf16 e.dtype=f32", {"a": a, "b": b}
    whole = first_result(text, values)
    if DEVICE == "cpu":
        check(whole, text, values, workspace_limit=0)
    else:
        with pytest.raises(tw.Error, match="batch_invariant needs more than 0 bytes of workspace"):
            check(whole, text, values, workspace_limit=0)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("operation", ["contraction", "reduce"])
def test_a_random_problem_has_a_plan_that_is_right(operation, seed):
    text, arguments = Draw(operation, seed).trial_arguments()
    trial = Trial(f"{text} batch_invariant=1", **arguments)
    trial.check_plan(trial.plan(alignment=trial.alignment))
