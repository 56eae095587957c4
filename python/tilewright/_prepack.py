"""Lays a constant B out for the products that will read it."""

import math
from typing import Any

from . import _functions
from ._arrays import empty, library_of, permute
from ._coded import Coded
from ._dtypes import DTYPES
from ._errors import ArgumentError
from ._kinds import kind_of
from ._spec import LETTERS, resolve

_LINE_BYTES = 128
_ALIASING_BYTES = 1024  # rows that are a multiple of this apart meet in few sets of a CPU's first cache


def prepack(spec: str, b: Any) -> Any:
    """A copy of b with the same shape and values, laid out for einsum(spec, a, b) on its device: the summed modes are
    contiguous, in aligned rows. A Quantized is so already, and a JAX array has no layout to choose."""
    if isinstance(b, Coded) or library_of(b) in ("JAX", "DLPack"):
        return b
    kind, b = kind_of(type(b)), b.detach() if hasattr(b, "detach") else b
    shape, dtype = kind.shape(b), kind.dtype(b)
    a_term = spec.partition(",")[0].replace("...", "").replace(" ", "") if isinstance(spec, str) else ""
    labels = resolve(spec, [(1,) * len(a_term), (1,) * len(shape)], sums=True)
    a_term, term = labels.inputs
    if len(set(term)) < len(term):
        raise ArgumentError(f"b has a mode twice in {spec!r}; take that diagonal first")
    summed = [term.index(letter) for letter in dict.fromkeys(a_term) if letter in term and letter not in labels.output]
    order = sorted(set(range(len(term))) - set(summed), key=lambda axis: (term[axis] not in a_term, axis)) + summed
    k, line = math.prod(shape[axis] for axis in summed), _LINE_BYTES // DTYPES[dtype].size
    pitch = -(-k // line) * line if k > line else k
    if kind.layout(kind.view(b)[0]).device == "cpu":
        pitch += line * (pitch * DTYPES[dtype].size % _ALIASING_BYTES == 0)
    rows = math.prod(shape[axis] for axis in order[: len(order) - len(summed)])
    memory = empty(b, (rows * pitch + line,), dtype)
    first = -kind.address(memory) % _LINE_BYTES // DTYPES[dtype].size
    stored = memory[first : first + rows * pitch].reshape(rows, pitch)[:, :k].reshape([shape[axis] for axis in order])
    packed = permute(stored, [order.index(axis) for axis in range(len(order))])
    copy = f"{LETTERS[: len(shape)]}->{LETTERS[: len(shape)]}"
    return _functions.transpose(copy, b, out=packed)
