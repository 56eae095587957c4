"""AMD arches."""

from dataclasses import dataclass

from codegen.hardware.arch import Arch


@dataclass(frozen=True, kw_only=True)
class AmdArch(Arch):
    backend = "hip"


ARCHES: tuple[AmdArch, ...] = ()
