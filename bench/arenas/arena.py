"""What a race needs from a device."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ..cases import Case
from ..groups import draw_offsets

Tensors = dict[str, Any]  # by name: "a", "b", "d0", ..., "e"
Call = Callable[[], Any]

_MOST_SETS = 24


class Lap(Protocol):
    """Back-to-back calls of one contender, which go round the sets of tensors."""

    def sample(self) -> float:
        """Runs the lap, and gives the seconds for one call."""

    def result(self) -> Any:
        """What the first set's call returned."""


@dataclass(frozen=True)
class Setting:
    """What two times must share to be comparable."""

    device: str
    model: str
    arch: str
    threads: int
    cold: bool  # whether calls rotate over more data than the cache holds


class Arena(ABC):
    is_gpu: bool

    def __init__(self, setting: Setting, cache_bytes: int) -> None:
        self.setting, self._cache_bytes = setting, cache_bytes

    def tensors(self, case: Case, seed: int = 0) -> Tensors:
        """Random inputs, and room for E. `seed` is that of a grouped product's offsets."""
        return {
            name: self._place(draw_offsets(case, seed)) if name == "offsets" else self._tensor(case, name)
            for name in case.tensors
        }

    def set_count(self, case: Case) -> int:
        if not self.setting.cold:
            return 1
        return min(_MOST_SETS, math.ceil(3 * self._cache_bytes / max(case.problem.bytes, 1)))

    @abstractmethod
    def _tensor(self, case: Case, name: str) -> Any: ...

    @abstractmethod
    def _place(self, array: Any) -> Any:
        """A NumPy array on the device."""

    @abstractmethod
    def buffer(self, size: int) -> Any:
        """Bytes, aligned to 256."""

    @abstractmethod
    def address(self, array: Any) -> int: ...

    @abstractmethod
    def lap(self, calls: Sequence[Call], least_seconds: float) -> Lap:
        """One call for each set of tensors. No call can take less than `least_seconds`."""

    @abstractmethod
    def poison(self, array: Any) -> None: ...

    @abstractmethod
    def checker(self, case: Case, tensors: Tensors) -> Callable[[Any], float]:
        """A function from a result to its largest error, as a share of the reference's largest magnitude."""

    @abstractmethod
    def best(self, samples: Sequence[float]) -> float: ...

    @abstractmethod
    def settle(self) -> None:
        """Waits until the device is idle, and raises if it can no longer be used."""

    def stream(self) -> int | None:
        return None

    def release(self) -> None:  # noqa: B027
        """Gives back the memory of a finished case."""
