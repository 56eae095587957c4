"""One case on one device, as contenders see it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from .arenas.arena import Arena, Call, Lap, Tensors
from .cases import Case


class Variant(NamedTuple):
    """One way in which a contender can run the case."""

    name: str
    make_lap: Callable[[], Lap]
    writes_e: bool = True  # or else its calls return a new result


@dataclass(frozen=True)
class Trial:
    case: Case
    arena: Arena
    sets: list[Tensors]
    least_seconds: float  # by the roofline

    def inputs(self, tensors: Tensors) -> list[Any]:
        return [tensors[name] for name in self.case.input_names]

    def variant(self, name: str, bind: Callable[[Tensors], Call], *, writes_e: bool = True) -> Variant:
        """`bind` does all the set-up for one set of tensors, which is not timed."""
        return Variant(name, lambda: self.arena.lap(list(map(bind, self.sets)), self.least_seconds), writes_e)
