"""Runs every choice of every mma.sync and FMA instance on cuda:0, and compares E's bytes with the reference's.

The inputs are small integers, so that results are exact, and the gaps between elements hold NaN.

python3 -m tests.mma_sync.agree [RANDOM_PROBLEMS [SEED]]
"""

import math
import random
import sys
from contextlib import ExitStack
from ctypes import c_void_p

import numpy as np
import tilewright as tw
from tilewright import _structs
from tilewright._arguments import set_scalars
from tilewright._devices import open_device
from tilewright._library import check, lib

DEVICE = "cuda:0"
STORAGE = {"f64": "f8", "f32": "f4", "f16": "f2", "bf16": "u2", "i8": "i1", "i32": "i4", "e4m3": "u1"}
PROBLEMS = (
    "mk,kn->mn m=136 n=40 k=328",  # several tiles, splits, and a refill of K's table
    "mk,nk->mn m=5 n=131 k=67",
    "mk,kn->mn m=35 n=37 k=43 a.strides=48,1 b.strides=48,1",  # lines that end in part of a piece
    "km,nk->mn m=9 n=20 k=5 a.strides=-18,-2 e.strides=-20,-1",
    "bkm,bkn->mbn b=2 m=24 n=16 k=70 d0=n d1=mbn epilogue=add_add_relu",
    "bmk,bkn->bmn b=2 m=6 n=10 k=7 d0=bmn d0.alias=e epilogue=bilinear",
    "mk,kn->mn m=20 n=9 k=130 d0=m d0.dtype=i8 e.dtype=e4m3 epilogue=multiply",
    "adb,cd->cba a=12 b=24 c=5 d=9",  # the input and E are contiguous along different modes of one side
    "aged,cbg->edcba a=24 b=3 c=2 d=8 e=1 g=8",  # short runs of E, continued by the other side
    "dac,bcd->ba a=9 b=10 c=16 d=8",  # A and B are contiguous along different modes of K
)


def random_problem(rng):
    groups = [
        rng.sample(letters, rng.randint(least, len(letters)))
        for letters, least in (("g", 0), ("abc", 0), ("xyz", 1), ("kl", 0))
    ]
    lengths = {mode: rng.choice((2, 3, 4, 8, 8, 12, 16, 24, 35)) for group in groups for mode in group}
    while (
        math.prod(lengths.values()) > 400_000
        or math.prod(lengths[mode] for group in groups[:3] for mode in group) > 20_000
    ):
        lengths[max(lengths, key=lengths.get)] //= 2
    lengths.update((mode, 2) for mode in groups[0])
    g, m, n, k = groups
    a, b, e = ("".join(rng.sample(modes, len(modes))) for modes in (g + m + k, g + n + k, g + m + n))
    words = [f"{a},{b}->{e}", *(f"{mode}={length}" for mode, length in lengths.items())]
    for name, modes in zip("abe", (a, b, e), strict=True):
        if modes and rng.random() < 0.3:
            strides = [1]
            for mode in modes[:0:-1]:
                strides.insert(0, -(-strides[0] * lengths[mode] // 8) * 8)
            words.append(f"{name}.strides={','.join(map(str, strides))}")
    if rng.random() < 0.25:
        words.append(f"d0={''.join(rng.sample(e, rng.randint(0, len(e))))} epilogue=add")
    return " ".join(words)


def host_bytes(tensor, numbers):
    memory = np.full(tensor.span_bytes, 0xFF, np.uint8)
    if numbers:
        values = numbers.integers(-3, 4, tensor.shape).astype("f4")
        dtype = np.dtype(STORAGE[tensor.dtype])
        strides = [stride * dtype.itemsize for stride in tensor.strides]
        elements = np.ndarray(tensor.shape, dtype, memory, tensor.origin_bytes, strides)
        elements[...] = values.view("u4") >> 16 if tensor.dtype == "bf16" else values
    return memory


def upload(memory, cleanup):
    device, address = open_device(DEVICE), c_void_p()
    check(lib.tw_device_alloc(device, max(memory.size, 1), address))
    cleanup.callback(lib.tw_device_free, device, address)
    check(lib.tw_device_copy(device, address, memory.ctypes.data, memory.size, None))
    check(lib.tw_device_synchronize(device, None))
    return address.value


def download(address, size):
    device, memory = open_device(DEVICE), np.empty(size, np.uint8)
    check(lib.tw_device_copy(device, memory.ctypes.data, address, size, None))
    check(lib.tw_device_synchronize(device, None))
    return memory


def reference_bytes(problem, memories, scalars):
    memories = {**memories, "e": memories["e"].copy()}
    args = _structs.RunArgs(_structs.RUN_ARGS_SIZE)
    for name, memory in memories.items():
        setattr(args, name, memory.ctypes.data + problem.tensors[name].origin_bytes)
    set_scalars(args, scalars)
    check(lib.tw_reference_run(problem._handle, args))
    return memories["e"]


def device_bytes(plan, memories, scalars):
    tensors = plan.problem.tensors
    with ExitStack() as cleanup:
        at = {name: upload(memory, cleanup) + tensors[name].origin_bytes for name, memory in memories.items()}
        workspace = upload(np.full(plan.workspace_size, 0xFF, np.uint8), cleanup)
        d = [at.get(name) for name in tensors if name.startswith("d")]
        plan.launch(at["a"], at["b"], at["e"], d=d, workspace=workspace, **scalars)
        return download(at["e"] - tensors["e"].origin_bytes, memories["e"].size)


def check_problem(text, names):
    """Yields each instance that ran it, and whether it was right."""
    problem, numbers = tw.Problem(text), np.random.default_rng(1)
    in_place = any(tensor.is_output for tensor in problem.tensors.values())
    owned = {name: tensor for name, tensor in problem.tensors.items() if not tensor.is_output}
    memories = {
        name: host_bytes(tensor, numbers if in_place or name != "e" else None) for name, tensor in owned.items()
    }
    scalars = {"alpha": 0.5, "beta": 2} if "bilinear" in text else {}
    expected = reference_bytes(problem, memories, scalars)
    for candidate in tw.rank(problem, DEVICE, tuning="model"):
        if candidate.instance in names and "route" not in candidate.choice:
            plan = tw.Plan(problem, DEVICE, instance=candidate.instance, choice=candidate.choice)
            is_right = np.array_equal(device_bytes(plan, memories, scalars), expected)
            if not is_right:
                print(f"wrong: {text} on {candidate.instance} {candidate.choice}")
            yield candidate.instance, is_right


def main(count=0, seed=0):
    rng = random.Random(seed)
    problems = [*PROBLEMS, *(random_problem(rng) for _ in range(count))]
    instances = [each for each in tw.instances(op="contraction") if each["family"] in {"mma_sync", "fma"}]
    runs = []
    for dtype, epilogue in sorted({(each["dtype"], each.get("epilogue", "")) for each in instances}):
        names = {each["name"] for each in instances if (each["dtype"], each.get("epilogue", "")) == (dtype, epilogue)}
        types = "dtype=f32 compute=tf32" if dtype == "tf32" else f"dtype={dtype}"
        for text in [f"{each} d0=n epilogue={epilogue}" for each in PROBLEMS[:4]] if epilogue else problems:
            widened = "e.dtype=i32" if dtype == "i8" and "e.dtype" not in text else ""
            runs += check_problem(f"contraction {text} {types} {widened}", names)
    idle = {each["name"] for each in instances} - {name for name, _ in runs}
    wrong = sum(not is_right for _, is_right in runs)
    print(f"{len(runs)} runs of {len(instances)} instances, {wrong} wrong; never run: {sorted(idle)}")
    return int(bool(wrong or idle or not runs))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
