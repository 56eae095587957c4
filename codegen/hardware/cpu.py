"""CPU arches."""

from dataclasses import dataclass

from codegen.hardware.arch import Arch

MIB = 1 << 20


@dataclass(frozen=True, kw_only=True)
class CpuArch(Arch):
    backend = "cpu"

    groups: tuple[str, ...] = ("cpu",)
    machine: str | None  # the processor that its code is for, as `uname -m` names it; None for portable C
    cpuinfo_flags: tuple[str, ...] = ()  # what /proc/cpuinfo lists on a CPU that runs it
    vector_bytes: int
    registers: int  # vector registers
    clock_hz: float = 2.7e9  # that of the Xeon in figures.toml; calibration corrects it through the arithmetic rates
    has_fma: bool = True
    has_tiles: bool = False  # AMX's eight tile registers, each of 16 rows of 64 bytes


_AVX2_FLAGS = ("-mavx2", "-mfma", "-mf16c")
_AVX512_FLAGS = (*_AVX2_FLAGS, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl")
_AVX2_CPUINFO = ("avx2", "fma", "f16c")
_AVX512_CPUINFO = (*_AVX2_CPUINFO, "avx512f", "avx512bw", "avx512dq", "avx512vl")

ARCHES: tuple[CpuArch, ...] = (
    CpuArch(
        name="generic",
        machine=None,
        vector_bytes=16,
        registers=16,
        has_fma=False,
        units=4,
        cache_bytes=8 * MIB,
    ),
    CpuArch(
        name="avx2",
        machine="x86_64",
        flags=_AVX2_FLAGS,
        cpuinfo_flags=_AVX2_CPUINFO,
        vector_bytes=32,
        registers=16,
        units=8,
        cache_bytes=32 * MIB,
    ),
    CpuArch(
        name="avx512",
        machine="x86_64",
        flags=_AVX512_FLAGS,
        cpuinfo_flags=_AVX512_CPUINFO,
        vector_bytes=64,
        registers=32,
        units=16,
        cache_bytes=32 * MIB,
    ),
    CpuArch(
        name="amx",
        machine="x86_64",
        flags=(*_AVX512_FLAGS, "-mavx512bf16", "-mamx-tile", "-mamx-bf16", "-mamx-int8"),
        cpuinfo_flags=(*_AVX512_CPUINFO, "avx512_bf16", "amx_tile", "amx_bf16", "amx_int8"),
        vector_bytes=64,
        registers=32,
        has_tiles=True,
        units=16,
        cache_bytes=60 * MIB,
    ),
    CpuArch(
        name="neon",
        machine="aarch64",
        cpuinfo_flags=("asimd",),
        vector_bytes=16,
        registers=32,
        units=16,
        cache_bytes=32 * MIB,
    ),
)
