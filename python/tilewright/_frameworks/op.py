"""A call apart from its arrays, as a framework keeps it in a graph."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._errors import ArgumentError
from .._spec import LETTERS, resolve

# The arrays of a call by name, in this order: "a", "b", "d0" to "d3" and "offs".
Inputs = Mapping[str, Any]
INPUT_NAMES = ("a", "b", "d0", "d1", "d2", "d3", "offs")
D_NAMES = INPUT_NAMES[2:6]

PRODUCTS = ("contraction", "grouped_mm")

GROUP = "g"  # the mode that a grouped product's offsets have


class Op(NamedTuple):
    """The fields of a Request, with the types named as the library names them, and then the scalars."""

    operation: str
    spec: str
    op: str | None = None
    a_op: str | None = None
    b_op: str | None = None
    conjugate: tuple[str, ...] = ()
    dtype: str | None = None
    compute: str | None = None
    batch_invariant: bool = False
    scalars: tuple[tuple[str, complex], ...] = ()

    def input_op(self, name: str) -> str | None:
        op = ({"a": self.a_op, "b": self.b_op}.get(name) or "none").lower()
        return None if op in ("none", "identity") else op

    def scalar(self, name: str) -> complex:
        return dict(self.scalars).get(name, 1)


def named(arrays: Sequence[Any]) -> dict[str, Any]:
    return {name: array for name, array in zip(INPUT_NAMES, arrays, strict=False) if array is not None}


def listed(inputs: Inputs) -> list[Any]:
    """As `call` takes them."""
    return list(map(inputs.get, INPUT_NAMES[: INPUT_NAMES.index([*inputs][-1]) + 1]))


def terms_of(op: Op, inputs: Inputs) -> Mapping[str, str]:
    """A letter for each axis of each input, and under "e" the result's."""
    return _terms(op.operation, op.spec, tuple((name, len(array.shape)) for name, array in inputs.items()))


@functools.lru_cache(maxsize=1024)
def _terms(operation: str, spec: str, ranks: tuple[tuple[str, int], ...]) -> Mapping[str, str]:
    shapes = [(1,) * rank for name, rank in ranks if name in ("a", "b")]
    if operation == "grouped_mm":
        terms = dict(zip("abe", spec.replace("->", ",").split(","), strict=True))
        modes = GROUP + terms["e"].replace(GROUP, "")
    else:
        labels = resolve(spec, shapes, sums=operation not in ("transpose", "elementwise"))
        terms, modes = dict(zip("ab", labels.inputs, strict=False), e=labels.output), labels.output
    for name, rank in ranks[len(shapes) :]:
        if name != "offs" and rank > len(modes):
            raise ArgumentError(f"{name} has {rank} modes, but is broadcast against {len(modes)}")
        terms[name] = GROUP if name == "offs" else modes[len(modes) - rank :]
    return terms


def spec_of(terms: Mapping[str, str]) -> str:
    return f"{','.join(terms[name] for name in 'ab' if name in terms)}->{terms['e']}"


def spare_letter(terms: Mapping[str, str]) -> str:
    used = "".join(terms.values())
    for letter in reversed(LETTERS):
        if letter not in used:
            return letter
    raise ArgumentError(f"with the batch there are more than {len(LETTERS)} modes")


def ragged_mode(terms: Mapping[str, str]) -> str:
    """Of a grouped product: the mode that the offsets cut, which the tensor with a matrix for each group lacks."""
    stacked = next(terms[name] for name in "abe" if GROUP in terms[name])
    return next(letter for letter in terms["a"] + terms["b"] if letter not in stacked)
