"""NVIDIA arches."""

from dataclasses import dataclass

from codegen.hardware.arch import Arch


@dataclass(frozen=True, kw_only=True)
class NvidiaArch(Arch):
    backend = "cuda"


ARCHES: tuple[NvidiaArch, ...] = ()
