"""What programs do with packs: python3 scenarios.py FUNCTION ARGUMENT... Small numbers keep the results exact."""

import contextlib
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import tilewright as tw
from tilewright._devices import allocate, open_device
from tilewright._library import check, lib

TILE = "contraction_generic_outer_f32_3x8x96"
GEMM = "contraction mk,nk->mn m=24 n=16 k=64"
A, B, BIAS = (np.arange(np.prod(shape)).reshape(shape) * 7 % 5 - 2.0 for shape in ((24, 64), (16, 64), 16))


def refusal(function, *arguments):
    try:
        function(*arguments)
    except tw.Error as error:
        return str(error)
    raise AssertionError(f"{arguments} was accepted")


def from_packs():
    return [row["name"] for row in tw.instances() if "pack" in row]


def run_on(device, plan, wanted, *inputs, **scalars):
    """Checks the plan and the reference."""
    arrays = [*inputs, np.full_like(wanted, 99)]
    memory = [allocate(device, array.nbytes) for array in arrays]
    for array, there in zip(arrays, memory, strict=True):
        check(lib.tw_device_copy(open_device(device), there, array.ctypes.data, array.nbytes, None))
    *given, out = (there.value for there in memory)
    a, b, *d = (*given, None) if len(given) == 1 else given
    plan.launch(a, b, out, d=d, **scalars)
    check(lib.tw_device_copy(open_device(device), arrays[-1].ctypes.data, out, wanted.nbytes, None))
    assert np.array_equal(arrays[-1], wanted), plan
    assert np.array_equal(tw.reference(plan.problem, *inputs[:2], d=inputs[2:], **scalars), wanted)


def ops_run(pack, device, *dtypes):
    """In every role, and beside a shipped op. The pack arrives while the device is open, if it can be opened."""
    with contextlib.suppress(tw.Error):
        tw.Plan(GEMM, device)
    assert "'shift' is not an input op" in refusal(tw.Problem, f"{GEMM} a.op=shift")
    tw.load(pack)
    for dtype in map(np.dtype, dtypes):
        a, b, bias = (array.astype(dtype) for array in (A, B, BIAS))
        e = np.dtype("f8" if dtype.kind == "i" else dtype)
        types = f"dtype={dtype} e.dtype={e}"
        fused = f"{GEMM} {types} d0=n d0.dtype={dtype} epilogue=twice_less"
        run_on(device, tw.Plan(fused, device), (2 * A @ B.T - BIAS).astype(e), a, b, bias)
        mixed = tw.Plan(f"{fused} a.op=shift b.op=clamp", device)
        run_on(device, mixed, (2 * (A + 1) @ B.clip(-1, 1).T - BIAS).astype(e), a, b, bias, by=1)
        run_on(device, tw.Plan(f"transpose mk->km m=24 k=64 {types} a.op=shift", device), (A.T + 3).astype(e, "C"), a)
        pairs = tw.Plan(f"elementwise mk,k->mk m=24 k=64 {types} op=twice_less", device)
        run_on(device, pairs, (2 * A - B[0]).astype(e), a, b[0])


def gpu_pack_runs(pack, other, device, *dtypes):
    ops_run(pack, device, *dtypes)
    (fast,) = (row["name"] for row in tw.instances(op="contraction") if row.get("epilogue") == "twice_less")
    problem = f"{GEMM} dtype=f16 d0=n epilogue=twice_less"
    arrays = [array.astype("f2") for array in (2 * A @ B.T - BIAS, A, B, BIAS)]
    run_on(device, tw.Plan(problem, device, instance=fast), *arrays)
    assert {candidate.instance for candidate in tw.rank(problem, device)} <= set(from_packs())
    tw.load(other)
    assert "build one pack that defines them all, with --arch" in refusal(tw.Plan, f"{GEMM} a.op=halve", device)
    if device.startswith("cuda"):
        large = "contraction mk,nk->mn m=1024 n=1024 k=1024 dtype=f16 d0=n epilogue=twice_less"
        tw.tune(large, device, verify=True)
        assert tw.Plan(large, device).instance == fast


def a_pack_arrives_late(pack, other, clashing):
    a, b = A.astype("f4"), B.astype("f4")
    earlier, stand_in, count = tw.Plan(GEMM, "cpu"), len(tw.rank(GEMM, "generic")), len(tw.instances())
    assert tw.einsum("mk,nk->mn", a, b).tolist() == (A @ B.T).tolist()
    copy = shutil.copy(pack, f"{os.environ['TW_CACHE_DIR']}.twpack")
    tw.load(copy)
    os.truncate(copy, 0)
    tw.load(pack)
    assert (from_packs(), len(tw.instances())) == ([TILE], count + 1)
    assert len(tw.rank(GEMM, "generic")) > stand_in
    for plan in (earlier, tw.Plan(GEMM, "cpu", instance=TILE)):
        assert np.array_equal(plan.run(a, b), A @ B.T)

    assert "the element op 'SHIFT' of" in refusal(tw.load, clashing)
    assert "'innocent' is not" in refusal(tw.Problem, f"{GEMM} a.op=innocent")
    assert from_packs() == [TILE]
    tw.load(other)
    assert [(row["name"], row["pack"]) for row in tw.instances() if "pack" in row] == [(TILE, "mine")]
    both = tw.Plan(f"{GEMM} a.op=shift b.op=halve", "cpu", instance=TILE)
    assert np.array_equal(both.run(a, b), (A + 3) @ B.T / 2)


def a_pack_arrives_during_tuning(pack):
    """The search never saw the new instance, so it must not count as finished."""
    tw.tune(GEMM, "cpu", threads=1, progress=lambda _: tw.load(pack) or tw.Plan(GEMM, "cpu"))
    timed = set()
    for _ in range(20):  # other work may disturb one
        tw.tune(GEMM, "cpu", threads=1)
        timed |= {each.instance for each in tw.rank(GEMM, "cpu", threads=1) if each.measured_seconds}
    assert TILE in timed


def threads_load_and_plan(*packs):
    def work(index):
        for size in range(1, 12):
            assert tw.Plan(f"contraction i,i-> i={size}", "cpu").run(*[np.ones(size, "f4")] * 2) == size
            if size > index // 2:
                for pack in packs[:: 1 if index % 2 else -1]:
                    tw.load(pack)
                assert tw.elementwise("i,i->i", BIAS, BIAS, a_op="shift", b_op="halve")[0] == 0

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert from_packs() == [TILE]


globals()[sys.argv[1]](*sys.argv[2:])
