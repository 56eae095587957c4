"""Hardware facts, each stated once."""

from codegen.hardware import amd, cpu, nvidia
from codegen.hardware.arch import Arch

ARCHES: dict[str, Arch] = {arch.name: arch for arch in (*cpu.ARCHES, *amd.ARCHES, *nvidia.ARCHES)}
