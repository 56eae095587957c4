"""What the binding needs from an array library."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._devices import allocate
from .._dtypes import DTYPES, INTEGERS, promote
from .._errors import ArgumentError

_KEPT_HOST_BYTES = 256 << 20


class Layout(NamedTuple):
    """An array apart from its address. Strides count elements."""

    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    device: str
    conjugate: bool = False


# A signature, the address of element zero, and whatever must stay alive while that address is in use.
View = tuple[Any, int, object]
Workspace = tuple[int | None, object]


class Kind(ABC):
    """`layout`, `allocator` and the rules for types run only when a plan is made; the rest on every call."""

    name: str

    # Its library cannot be told about work left in a stream, so each call waits for the GPU.
    waits = False

    # In its library i32 with f32 gives f32, where NumPy's rule gives f64.
    floats_absorb_integers = False

    # Its library reads a type's name as NumPy does.
    has_numpy_dtypes = True

    # Raises if its library is in a state, such as tracing, in which a call would go unseen.
    check_mode: Callable[[], None] | None = None

    @abstractmethod
    def view(self, array: Any) -> View:
        """The signature is a tuple of this kind, the type, the shape, the strides and then the rest of the layout, each
        in whatever hashable form is quickest to get.
        An array is refused unless its memory is known to be there, and to hold all of its meaning."""

    @abstractmethod
    def layout(self, signature: Any) -> Layout: ...

    @abstractmethod
    def allocator(self, layout: Layout) -> Callable[[Any], Any]:
        """A function from an operand to a new packed array of its kind with this layout."""

    def strides(self, signature: Any) -> Sequence[int]:
        """Those of `layout`, in less time."""
        strides: Sequence[int] = signature[3] or packed_strides(signature[2])
        return strides

    def shape(self, array: Any) -> tuple[int, ...]:
        """Also of an array that is being traced. A symbolic length has the value that it has in the example."""
        try:
            return tuple(array.shape)
        except Exception:  # the view knows the shape, or else why there is none
            return self.layout(self.view(array)[0]).shape

    def dtype(self, array: Any) -> str:
        """Also of an array that is being traced."""
        return self.layout(self.view(array)[0]).dtype

    def promote(self, first: str, second: str) -> str:
        if self.floats_absorb_integers and (first in INTEGERS) != (second in INTEGERS):
            other = second if first in INTEGERS else first
            return other if DTYPES[other].size > 1 else "f32"
        return promote(first, second)

    def default_float(self, signature: Any) -> str:
        """The type of an integer array times a Python float."""
        return "f64"

    def ratio_type(self, default_float: str) -> str:
        """That of one integer array divided by another."""
        return default_float

    def address(self, array: Any) -> int:
        """Of an array that `allocator` made."""
        return self.view(array)[1]

    def output_view(self, array: Any) -> View:
        """The view of an array that the caller gave as `out`."""
        return self.view(array)

    def mark_written(self, array: Any) -> None:  # noqa: B027
        """Tells its library that `out` has changed."""

    def stream(self, device: str) -> int:
        """The current stream of a GPU."""
        return 0

    def workspace(self, device: str, size: int, like: Any) -> Workspace:
        """GPU memory for one run in the current stream, and its owner, which is dropped once the run is queued."""
        memory = allocate(device, size)
        return memory.value, memory


class _HostWorkspace(threading.local):
    """Each thread keeps one buffer, since fresh pages would cost more than a small problem does."""

    size = 0
    kept: Workspace = (None, None)

    def get(self, size: int) -> Workspace:
        if size <= self.size:
            return self.kept
        memory = allocate("cpu", size)
        if size <= _KEPT_HOST_BYTES:
            self.kept, self.size = (memory.value, memory), size
        return memory.value, memory


host_workspace = _HostWorkspace().get


def packed_strides(shape: Sequence[int]) -> tuple[int, ...]:
    strides: tuple[int, ...] = ()
    extent = 1
    for length in shape[::-1]:
        strides = (extent, *strides)
        extent *= length or 1
    return strides


def walk(shape: Sequence[int], strides: Sequence[int]) -> list[tuple[int, int]] | None:
    """The lengths and strides that decide which addresses an array has. None if it has no elements."""
    return None if 0 in shape else [pair for pair in zip(shape, strides, strict=True) if pair[0] > 1]


def element_strides(shape: Sequence[int], byte_strides: Sequence[int], item_size: int) -> tuple[int, ...]:
    strides: tuple[int, ...] = ()
    for stride in byte_strides:
        if stride % item_size and shape[len(strides)] > 1:
            raise ArgumentError(f"strides of {tuple(byte_strides)} bytes are not whole {item_size}-byte elements")
        strides += (stride // item_size,)
    return strides
