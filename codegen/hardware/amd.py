"""AMD arches. A generation states what its chips share, so a new chip is one row of ARCHES.

A "unit" is a compute unit, which on RDNA is half a workgroup processor. Register and LDS sizes are those that clang
works with, and the typical devices are from AMD's product sheets, or for gfx1250 from its simulator's settings.
"""

from dataclasses import dataclass, replace

from codegen.hardware.arch import Arch

KIB = 1024
MIB = 1024 * KIB
LANE_REGISTERS = 256  # the vector registers that an instruction can name, and likewise the accumulator registers


@dataclass(frozen=True, kw_only=True)
class Generation:
    name: str
    wave_size: int
    simds: int  # in a unit
    lds_bytes: int = 64 * KIB  # in a unit, and the most for a block
    lds_banks: int = 32
    simd_registers: int  # for each lane, shared by the waves on a SIMD
    max_waves: int  # on a SIMD
    accumulator_file: bool = False  # accumulator registers are a second file of `simd_registers`
    direct_loads: bool = False  # of 16 bytes straight into LDS, and transposing reads of it
    buffer_flags: int  # the last dword of a raw buffer descriptor
    f32_flops: int  # for a unit in a cycle, with plain FMAs
    f64_flops: int
    flags: tuple[str, ...] = ()  # for the compiler


CDNA1 = Generation(
    name="cdna1",
    wave_size=64,
    simds=4,
    simd_registers=256,
    max_waves=10,
    accumulator_file=True,
    buffer_flags=0x00020000,
    f32_flops=128,
    f64_flops=64,
)
CDNA2 = replace(CDNA1, name="cdna2", simd_registers=512, max_waves=8, accumulator_file=False, f64_flops=128)
CDNA3 = replace(CDNA2, name="cdna3")
CDNA4 = replace(CDNA2, name="cdna4", lds_bytes=160 * KIB, lds_banks=64, direct_loads=True)
RDNA2 = Generation(
    name="rdna2",
    wave_size=32,
    simds=2,
    simd_registers=1024,
    max_waves=16,
    buffer_flags=0x31014000,
    f32_flops=128,
    f64_flops=8,
)
RDNA3_SMALL = replace(RDNA2, name="rdna3", buffer_flags=0x31004000, f32_flops=256, f64_flops=4)
RDNA3 = replace(RDNA3_SMALL, simd_registers=1536)
RDNA4 = replace(RDNA3, name="rdna4")
CDNA5 = Generation(
    name="cdna5",
    wave_size=32,
    simds=4,
    lds_bytes=320 * KIB,
    lds_banks=64,
    simd_registers=1024,
    max_waves=16,
    buffer_flags=0,  # only the top four bits: swizzling, a check of each record, and the type
    f32_flops=512,
    f64_flops=8,
    flags=("-mcode-object-version=5",),  # as Triton gives it; no source was found for 4 on this chip
)


@dataclass(frozen=True, kw_only=True)
class AmdArch(Arch):
    backend = "hip"

    generation: Generation
    peak_bandwidth: float
    issue_lanes: int = 64
    in_all: bool = True  # TW_ARCHS=all builds it; a sibling chip is built only when it is named


def _chip(
    name: str,
    generation: Generation,
    *,
    units: int,
    ghz: float,
    cache_mib: int,
    gb_per_second: int,
    chiplets: int = 1,
    sibling: bool = False,
) -> AmdArch:
    line = () if generation is CDNA5 else (generation.name.rstrip("0123456789"),)  # "cdna" means MFMA and 64 lanes
    return AmdArch(
        name=name,
        generation=generation,
        groups=("amd", *line, generation.name),
        flags=generation.flags,
        in_all=not sibling,
        wave_size=generation.wave_size,
        shared_bytes=generation.lds_bytes,
        units=units,
        chiplets=chiplets,
        cache_bytes=cache_mib * MIB,
        clock_hz=ghz * 1e9,
        peak_bandwidth=gb_per_second * 1e9,
    )


ARCHES: tuple[AmdArch, ...] = (
    _chip("gfx908", CDNA1, units=120, ghz=1.5, cache_mib=8, gb_per_second=1229),  # MI100
    _chip("gfx90a", CDNA2, units=110, ghz=1.7, cache_mib=8, gb_per_second=1638),  # half of an MI250X
    _chip("gfx942", CDNA3, units=304, ghz=2.1, cache_mib=256, gb_per_second=5300, chiplets=8),  # MI300X
    _chip("gfx950", CDNA4, units=256, ghz=2.4, cache_mib=256, gb_per_second=8000, chiplets=8),  # MI355X
    _chip("gfx1030", RDNA2, units=80, ghz=2.25, cache_mib=128, gb_per_second=512),  # RX 6900 XT
    _chip("gfx1031", RDNA2, units=40, ghz=2.58, cache_mib=96, gb_per_second=384, sibling=True),  # RX 6700 XT
    _chip("gfx1032", RDNA2, units=32, ghz=2.59, cache_mib=32, gb_per_second=256, sibling=True),  # RX 6600 XT
    _chip("gfx1033", RDNA2, units=8, ghz=1.6, cache_mib=1, gb_per_second=88, sibling=True),  # Steam Deck
    _chip("gfx1034", RDNA2, units=16, ghz=2.81, cache_mib=16, gb_per_second=144, sibling=True),  # RX 6500 XT
    _chip("gfx1035", RDNA2, units=12, ghz=2.4, cache_mib=2, gb_per_second=77, sibling=True),  # Radeon 680M
    _chip("gfx1036", RDNA2, units=2, ghz=2.2, cache_mib=2, gb_per_second=83, sibling=True),  # in Ryzen 7000
    _chip("gfx1100", RDNA3, units=96, ghz=2.5, cache_mib=96, gb_per_second=960),  # RX 7900 XTX
    _chip("gfx1101", RDNA3, units=60, ghz=2.43, cache_mib=64, gb_per_second=624, sibling=True),  # RX 7800 XT
    _chip("gfx1102", RDNA3_SMALL, units=32, ghz=2.65, cache_mib=32, gb_per_second=288, sibling=True),  # RX 7600
    _chip("gfx1103", RDNA3_SMALL, units=12, ghz=2.7, cache_mib=2, gb_per_second=90, sibling=True),  # Radeon 780M
    _chip("gfx1150", RDNA3_SMALL, units=16, ghz=2.9, cache_mib=2, gb_per_second=120, sibling=True),  # Radeon 890M
    _chip("gfx1151", RDNA3, units=40, ghz=2.9, cache_mib=32, gb_per_second=256),  # Radeon 8060S
    _chip("gfx1152", RDNA3_SMALL, units=8, ghz=3.0, cache_mib=1, gb_per_second=120, sibling=True),  # Radeon 860M
    _chip("gfx1153", RDNA3_SMALL, units=2, ghz=2.8, cache_mib=1, gb_per_second=90, sibling=True),  # Radeon 820M
    _chip("gfx1200", RDNA4, units=32, ghz=3.13, cache_mib=32, gb_per_second=320, sibling=True),  # RX 9060 XT
    _chip("gfx1201", RDNA4, units=64, ghz=2.97, cache_mib=64, gb_per_second=640),  # RX 9070 XT
    _chip("gfx1250", CDNA5, units=256, ghz=2.7, cache_mib=192, gb_per_second=19661, chiplets=8, sibling=True),
)
