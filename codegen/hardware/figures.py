"""The figures that the cost models work from, for each arch's typical device. common/abi/row.h defines them."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

from codegen.hardware import mma
from codegen.hardware.amd import AmdArch
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DTYPES

# AMD's figures are not measured. They are its product sheets' peaks, by the shares that kernels typically reach.
AMD_MEMORY_SHARE = 0.9
AMD_ARITHMETIC_SHARE = 0.7
AMD_LAUNCH_SECONDS = 3e-6
AMD_LATENCY_CYCLES = 700
AMD_CACHE_BYTES_PER_CYCLE = 16


def _amd_figures(arch: AmdArch) -> Mapping[str, float]:
    def flops(dtype: str, with_fmas: int) -> float:
        matrix_rates = [each.flops_per_cycle for each in mma.of_types(mma.instructions(arch), DTYPES[dtype])]
        return AMD_ARITHMETIC_SHARE * max([with_fmas, *matrix_rates]) * arch.clock_hz

    return {
        "launch_seconds": AMD_LAUNCH_SECONDS,
        "latency_seconds": AMD_LATENCY_CYCLES / arch.clock_hz,
        "memory_bandwidth": AMD_MEMORY_SHARE * arch.peak_bandwidth,
        "unit_cache_bandwidth": AMD_CACHE_BYTES_PER_CYCLE * arch.clock_hz,
        "unit_f64_flops": flops("f64", arch.generation.f64_flops),
        "unit_f32_flops": flops("f32", arch.generation.f32_flops),
        "unit_half_flops": flops("f16", 2 * arch.generation.f32_flops),
        "unit_i8_flops": flops("i8", 4 * arch.generation.f32_flops),
    }


def figures(arch: Arch) -> Mapping[str, float]:
    if isinstance(arch, AmdArch):
        return _amd_figures(arch)
    return dict(tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))[arch.name])
