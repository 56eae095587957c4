"""What the shared rules need from a framework, and what they know of any call: its result's shape and type."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._call import Arrays
from .._describe import Described, Request, describe
from .._dtypes import COMPLEX, DTYPES, INTEGERS, REAL_PART, promote
from .._kinds.kind import Kind, Layout, packed_strides
from .op import GROUP, Inputs, Op, listed, ragged_mode, terms_of


class Shaped(NamedTuple):
    """Stands for an array whose values are not needed."""

    shape: Sequence[Any]
    dtype: Any


class Framework(ABC):
    xp: Any  # its functions that have NumPy's names
    kind: Kind

    # Whether a product's operands may be given another type on its way to the library.
    autocasts = False

    @abstractmethod
    def bind(self, op: Op, inputs: Inputs) -> Any:
        """Calls the operator that was registered with the framework."""

    @abstractmethod
    def asarray(self, value: Any, out: Any) -> Any:
        """An input of any kind, as one of its own arrays."""

    @abstractmethod
    def is_traced(self, scalar: Any) -> bool:
        """Whether a scalar cannot be taken for a constant."""

    @abstractmethod
    def scalar_array(self, scalar: Any, like: Any) -> Any:
        """A traced scalar as an array on the device of `like`."""

    @abstractmethod
    def astype(self, array: Any, dtype: Any) -> Any: ...

    @abstractmethod
    def arange(self, length: Any, like: Any) -> Any: ...

    @abstractmethod
    def broadcast(self, array: Any, shape: Sequence[Any]) -> Any: ...

    @abstractmethod
    def to_front(self, array: Any, axis: int) -> Any: ...

    @abstractmethod
    def times_slope(self, activation: str, at: Any, array: Any) -> Any:
        """`array` times the derivative of gelu, fast_gelu or silu."""

    @abstractmethod
    def default_float(self) -> str: ...

    def assign(self, out: Any, result: Any) -> None:
        out[...] = result

    def specialise(self, scalar: Any) -> Any:
        """A number, if the framework can trace again whenever this one changes."""
        return scalar

    def example_shapes(self, arrays: Inputs) -> Mapping[str, tuple[int, ...]]:
        return {name: tuple(array.shape) for name, array in arrays.items()}

    def is_one(self, length: Any) -> bool:
        return bool(length == 1)

    def assume_equal(self, first: Any, second: Any) -> None:  # noqa: B027
        """Of lengths that are equal in the example."""

    def cast(self, array: Any, dtype: str) -> Any:
        """A real type takes the real part."""
        own = self.kind.dtype(array)
        if own in COMPLEX and dtype not in COMPLEX:
            array = self.xp.real(array)
        return array if own == dtype else self.astype(array, self.native_type(dtype))

    def native_type(self, dtype: str) -> Any:
        return getattr(self.xp, DTYPES[dtype].array_name)

    def describe(self, request: Sequence[Any], inputs: Inputs, out: Any = None) -> Described:
        """The problem on packed arrays. It raises what the call would."""
        arrays = {**inputs, "out": out} if out is not None else inputs
        shapes = self.example_shapes(arrays)
        layouts = {
            name: Layout(self.kind.dtype(arrays[name]), shape, packed_strides(shape), "cpu")
            for name, shape in shapes.items()
        }
        out_layout = layouts.pop("out", None)
        sides = {"offsets": layouts.pop("offs")} if "offs" in layouts else {}
        numpy_names = self.kind.has_numpy_dtypes and not isinstance(request, Op)  # whose names are the library's
        given = Arrays(listed(layouts), out_layout, self.kind, "cpu", self.default_float(), numpy_names, None, sides)
        return describe(Request(*request[: len(Request._fields)]), given)

    def result_shape(self, op: Op, inputs: Inputs) -> tuple[Any, ...]:
        """Of a call that `describe` takes. The lengths may be symbolic."""
        terms = terms_of(op, inputs)
        lengths: dict[str, Any] = {}
        for name in sorted(inputs, key=lambda name: name.startswith("d")):
            for letter, length in zip(terms[name], inputs[name].shape, strict=True):
                if letter not in lengths or self.is_one(lengths[letter]):
                    lengths[letter] = length
                elif not self.is_one(length):
                    self.assume_equal(lengths[letter], length)
        return tuple(lengths[letter] for letter in terms["e"])

    def membership(self, terms: Mapping[str, str], offs: Any, result: Any) -> tuple[Any, str]:
        """Of a grouped product whose offsets cut its result: a mask of each group's indices, and its term."""
        xp, letter = self.xp, ragged_mode(terms)
        index = self.arange(result.shape[terms["e"].index(letter)], offs)
        starts = xp.where(self.arange(offs.shape[0], offs) > 0, xp.roll(offs, 1, 0), 0)
        return (starts[:, None] <= index) & (index < offs[:, None]), GROUP + letter

    def in_a_group(self, terms: Mapping[str, str], offs: Any, result: Any) -> Any:
        """A mask of the same result, which is false past the last offset."""
        mask, term = self.membership(terms, offs, result)
        return mask.any(0)[:, None] if terms["e"][0] == term[1] else mask.any(0)


def arithmetic_type(result: str, *others: str) -> str:
    """A type of at least f32 with the digits of all the floats, which is complex if `result` is."""
    dtype = "f32"
    for other in (result, *others):
        dtype = dtype if other in INTEGERS else promote(dtype, REAL_PART.get(other, other))
    return promote(dtype, "c64") if result in COMPLEX else dtype
