"""Runs every choice of every mma.sync and FMA instance on cuda:0, real or simulated, and compares it with NumPy.

python3 -m tests.mma_sync.agree [RANDOM_PROBLEMS [SEED]]
"""

import math
import random
import sys

import tilewright as tw
from tests.properties.numpy_model import COMPLEX
from tests.properties.trial import Trial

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
    "bmk,bkn->bmn b=32 m=3 n=8 k=40 d0=bn epilogue=add",  # blocks that take several tiles
    "km,kn->mn m=3900 n=2 k=3",  # and keep the tables of B and K
    "ak,cbk->cba a=23 b=5 c=9 k=3 e.strides=117,23,1",  # unaligned runs of E that the other side continues
    "cak,bk->cba a=7 b=45 c=3 k=2",
    "bk,kca->cba a=37 b=3 c=5 k=2 e.strides=-121,39,1",  # and that a tile's edges cut
    "akb,ck->abc a=5 b=45 c=23 k=35",  # an input whose odd rows are padded to whole pieces
    "akb,ck->abc a=3 b=21 c=45 k=3",  # where each row, and so each that is padding, is a run of its own
    "akb,ck->acb a=5 b=43 c=9 k=3",
    "akb,ck->abc a=3 b=21 c=5 k=3 a.strides=-72,24,1 e.strides=120,5,1",
    "akc,bk->bca a=41 b=3 c=9 k=2",
)

COMPLEX_PROBLEMS = (
    "mk,kn->mn m=9 n=7 k=70 a.conj=1",
    "km,nk->mn m=9 n=7 k=5 b.conj=1",
    "km,nk->nm m=9 n=7 k=5 a.conj=1 b.conj=1",
    "mk,kn->mn m=9 n=7 k=5 d0=n d0.conj=1 d1=mn d1.dtype=f32 epilogue=add_multiply",
)


def random_modes(rng):
    """Lengths that often allow wide accesses, and modes in any order."""
    g, m, n, k = (rng.sample(letters, rng.randint(0, len(letters))) for letters in ("g", "abc", "xyz", "kl"))
    lengths = {mode: rng.choice((2, 3, 4, 8, 8, 12, 16, 24, 35)) for mode in m + n + k} | dict.fromkeys(g, 2)
    while math.prod(lengths.values()) > 400_000 or math.prod(lengths[mode] for mode in g + m + n) > 20_000:
        lengths[max(lengths, key=lengths.get)] //= 2
    return lengths, ["".join(rng.sample(modes, len(modes))) for modes in (g + m + k, g + n + k, g + m + n)]


def random_problem(rng):
    lengths, (a, b, e) = random_modes(rng)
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


def check(text, dtype, names):
    """Returns the instance of each run."""
    types = "dtype=f32 compute=tf32" if dtype == "tf32" else f"dtype={dtype}"
    widened = "e.dtype=i32" if dtype == "i8" and "e.dtype" not in text else ""
    scalars = {"alpha": 0.5, "beta": 2} if "bilinear" in text else {}
    if dtype in COMPLEX:
        scalars = {name: value * (1 - 2j) for name, value in scalars.items()}
    trial = Trial(f"contraction {text} {types} {widened}", device="cuda:0", **scalars)
    plans = list(trial.plans(keep=lambda candidate: candidate.instance in names and "route" not in candidate.choice))
    for plan in plans:
        trial.check_plan(plan)
    return [plan.instance for plan in plans]


def main(count=0, seed=0):
    rng = random.Random(seed)
    problems = [*PROBLEMS, *(random_problem(rng) for _ in range(count))]
    kinds = {}
    for each in tw.instances(op="contraction"):
        if each["family"] in {"mma_sync", "fma"} and each["arch"].startswith("sm_"):
            kinds.setdefault((each["dtype"], each.get("epilogue")), set()).add(each["name"])
    assert kinds, "the build has no mma.sync or FMA instance"
    for (dtype, epilogue), names in kinds.items():
        texts = [f"{text} d0=n epilogue={epilogue}" for text in PROBLEMS[:4]] if epilogue else problems
        if dtype in COMPLEX:
            texts = [*COMPLEX_PROBLEMS, *(text for text in texts if "relu" not in text and "e4m3" not in text)]
        runs = [name for text in texts for name in check(text, dtype, names)]
        assert set(runs) == names, f"never run: {names - set(runs)}"
        print(f"{dtype}: {len(runs)} runs of {len(names)} instances agree")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
