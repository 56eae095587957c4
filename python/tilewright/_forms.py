"""A form is all of a call but the lengths and strides of its arrays. Calls that differ only in those share the work
of reading the spec and choosing the types."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ._call import Arrays, read_key
from ._describe import Request, describe
from ._library import Handle
from ._problem import from_desc

CACHED_FORMS = 1024

Shape = Sequence[int]


class Form(NamedTuple):
    like: Handle  # a problem whose lengths are all 1, and whose E is packed unless `out` is given
    arrays: Arrays
    dtype: str  # of the result
    whole_only: bool

    # From the lengths of A, B and so on: those of the result's modes, where each is first met and last met.
    first_lengths: Callable[[Shape], Shape]
    last_lengths: Callable[[Shape], Shape]
    mode_lengths: Callable[[Shape], Shape]  # of every mode, where it is first met


def _getter(places: Sequence[int]) -> Callable[[Shape], Shape]:
    if len(places) > 1:
        return operator.itemgetter(*places)
    return operator.itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


def outline(signature: Any) -> Any:
    """An array's signature, with its rank in place of its shape and strides."""
    return signature[0], signature[1], len(signature[2]), signature[4:]


def form_of(request: tuple[Any, ...], *outlines: Any) -> Form:
    """`request` has the fields of a Request. The outlines are those of the inputs and `out`, or None."""
    arrays = read_key([one and (*one[:2], (1,) * one[2], (0,) * one[2], *one[3]) for one in outlines])
    desc, result, whole_only = describe(Request(*request), arrays)
    if not arrays.out:
        desc.e.contents.strides = None
    problem = from_desc(desc, arrays.device)
    modes = "".join(problem.tensors[name].modes for name in "ab" if name in problem.tensors)
    first, last = (_getter([find(mode) for mode in problem.tensors["e"].modes]) for find in (modes.index, modes.rindex))
    return Form(
        problem._handle, arrays, result.dtype, whole_only, first, last, _getter([*map(modes.index, set(modes))])
    )
