"""NVIDIA arches. The typical devices are an A100 80GB and an H100 SXM."""

from dataclasses import dataclass

from codegen.hardware.arch import Arch


@dataclass(frozen=True, kw_only=True)
class NvidiaArch(Arch):
    backend = "cuda"

    capability: int  # 80 for compute capability 8.0
    groups: tuple[str, ...] = ("nvidia",)
    wave_size: int = 32
    issue_lanes: int = 128
    registers: int = 65536  # of one multiprocessor
    thread_registers: int = 255
    max_threads: int = 1024  # in a block

    @property
    def has_wgmma(self) -> bool:
        """Whether it has wgmma, and with it TMA, clusters and programmatic dependent launch."""
        return self.name == "sm_90a"


# Its machine code also runs on sm_86 and sm_89, where a block can have only 99 KiB, and its PTX on every later chip.
SM_80 = NvidiaArch(
    name="sm_80",
    capability=80,
    shared_bytes=163 * 1024,
    flags=("-fatbin", "-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_80,code=compute_80"),
    units=108,
    cache_bytes=40 << 20,
    clock_hz=1.41e9,
)

SM_90A = NvidiaArch(
    name="sm_90a",
    capability=90,
    shared_bytes=227 * 1024,
    flags=("-cubin", "-gencode=arch=compute_90a,code=sm_90a"),
    units=132,
    cache_bytes=50 << 20,
    clock_hz=1.98e9,
)

ARCHES: tuple[NvidiaArch, ...] = (SM_80, SM_90A)
