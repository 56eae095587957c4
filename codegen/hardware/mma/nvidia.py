"""NVIDIA's dense mma.sync and wgmma instructions, as the PTX manual lists them.

Rates are the peaks in the A100 and H100 white papers. On Hopper only wgmma reaches those: mma.sync gets about five
eighths (Luo et al., arXiv:2402.13499), and for f64 the m8n8k4 shape gets half.
"""

from collections.abc import Iterator
from itertools import product

from codegen.hardware.dtypes import DTYPES
from codegen.hardware.mma.instruction import Instruction

_PTX_TYPES = {"i8": "s8", "i32": "s32"}
_AMPERE_RATES = {"tf32": 1024, "f16": 2048, "bf16": 2048, "i8": 4096}
_HOPPER_RATES = {"tf32": 2048, "f16": 4096, "bf16": 4096, "i8": 8192, "e4m3": 8192, "e5m2": 8192}
_K_BYTES = 32  # in a row of A, for wgmma and the longest mma.sync


def _instruction(kind: str, shape: tuple[int, int, int], a: str, b: str, result: str, rate: int) -> Instruction:
    m, n, k = shape
    types = ".".join(_PTX_TYPES.get(name, name) for name in (result, a, b))
    if kind == "wgmma":
        name = f"wgmma.mma_async.sync.aligned.m{m}n{n}k{k}.{types}"
    else:
        name = f"mma.sync.aligned.m{m}n{n}k{k}.row.col.{types}.{_PTX_TYPES.get(result, result)}"
    return Instruction(
        name=name,
        kind=kind,
        a=DTYPES[a],
        b=DTYPES[b],
        accumulator=DTYPES[result],
        m=m,
        n=n,
        k=k,
        lanes=128 if kind == "wgmma" else 32,
        flops_per_cycle=rate,
    )


def _accumulators(name: str) -> tuple[str, ...]:
    usual = DTYPES[name].accumulator_name
    return (usual, "f16") if name in {"f16", "e4m3", "e5m2"} else (usual,)


def _mma_sync(rates: dict[str, int]) -> Iterator[Instruction]:
    for name, rate in rates.items():
        k = _K_BYTES // DTYPES[name].bytes
        for result, depth in product(_accumulators(name), (k, k // 2)):
            yield _instruction("mma.sync", (16, 8, depth), name, name, result, rate)
    yield _instruction("mma.sync", (8, 8, 16), "i8", "i8", "i32", rates["i8"] // 2)
    yield _instruction("mma.sync", (8, 8, 4), "f64", "f64", "f64", 128)


def _wgmma() -> Iterator[Instruction]:
    pairs = [(name, name) for name in _HOPPER_RATES] + [("e4m3", "e5m2"), ("e5m2", "e4m3")]
    for a, b in pairs:
        widths = (8, 16, 24, *range(32, 257, 16)) if a == "i8" else range(8, 257, 8)
        for result, n in product(_accumulators(a), widths):
            yield _instruction("wgmma", (64, n, _K_BYTES // DTYPES[a].bytes), a, b, result, _HOPPER_RATES[a])


BY_ARCH: dict[str, tuple[Instruction, ...]] = {
    "sm_80": tuple(_mma_sync(_AMPERE_RATES)),
    "sm_90a": (
        *_mma_sync({name: _HOPPER_RATES[name] * 5 // 8 for name in _AMPERE_RATES}),
        *(_instruction("mma.sync", (16, 8, k), "f64", "f64", "f64", 256) for k in (4, 8, 16)),
        *_wgmma(),
    ),
}
