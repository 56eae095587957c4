"""CPU arches."""

from dataclasses import dataclass

from codegen.hardware.arch import Arch


@dataclass(frozen=True, kw_only=True)
class CpuArch(Arch):
    backend = "cpu"


ARCHES: tuple[CpuArch, ...] = ()
