"""What every arch states. Each back end's module adds its own facts and lists its arches."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True, kw_only=True)
class Arch:
    backend: ClassVar[str]  # "cpu", "hip" or "cuda"

    name: str
    groups: tuple[str, ...] = ()  # names that stand for several arches in the YAML, such as "cdna"
    wave_size: int = 1
    issue_lanes: int = 0  # the threads for which a GPU's unit issues an instruction in a cycle
    shared_bytes: int = 0  # the most that a block can have
    flags: tuple[str, ...] = ()  # for the compiler, beyond those that the back end always passes

    # A typical device, for the cost model when none is present. figures.py has its rates.
    units: int
    chiplets: int = 1
    cache_bytes: int
    clock_hz: float

    def __str__(self) -> str:
        return self.name
