"""Plain einsums of two small PyTorch tensors on the CPU, which run with no plan."""

import functools
import math
import struct
from typing import Any

from ._devices import open_device
from ._dtypes import DTYPES
from ._errors import ArgumentError
from ._forms import CACHED_FORMS, Form, form_of, outline
from ._kinds.kind import packed_strides
from ._kinds.torch import KIND, torch
from ._library import untyped

_MOST_STEPS = 1 << 21  # of all modes together. With more, the library would ask for a plan.
_ARRAYS = struct.Struct("PiPP" * 3)  # three of tw_array
_ARRAY_BYTES = _ARRAYS.size // 3

_pointers = struct.Struct("3P").pack
_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
_CONTENTS = bytes.__basicsize__ - 1  # from a bytes object's address to its first byte
_run, _CPU = untyped("tw_run_small"), open_device("cpu")
_is_any_autocast_enabled = torch._C._is_any_autocast_enabled


@functools.lru_cache(maxsize=CACHED_FORMS)
def _form(spec: str, a_outline: Any, b_outline: Any) -> tuple[Form, Any]:
    form = form_of(("contraction", spec, None, None, None, (), None, None), a_outline, b_outline, None)
    return form, getattr(torch, DTYPES[form.dtype].array_name)


@functools.lru_cache(maxsize=CACHED_FORMS)
def _lay_out(spec: str, a: Any, b: Any) -> tuple[Any, ...] | None:
    """From the signatures. It gives the problem, the result's shape, strides and type, the bytes of all the lengths and
    strides, and the tensors' fields of tw_array that follow their data."""
    form, dtype = _form(spec, outline(a), outline(b))
    lengths = (*a[2], *b[2])
    if math.prod(form.mode_lengths(lengths)) > _MOST_STEPS:
        return None
    shape = form.first_lengths(lengths)
    strides, numbers = packed_strides(shape), [*lengths, *shape]
    to_strides = 8 * len(numbers)
    for size, own in ((a[1].itemsize, a[3]), (b[1].itemsize, b[3]), (dtype.itemsize, strides)):
        for stride in own:
            numbers.append(size * stride)
    layouts = struct.pack(f"{len(numbers)}q", *numbers)
    at_a = id(layouts) + _CONTENTS
    at_b, at_e = at_a + 8 * len(a[3]), at_a + 8 * len(lengths)
    fields = (
        (len(a[3]), at_a, at_a + to_strides),
        (len(b[3]), at_b, at_b + to_strides),
        (len(shape), at_e, at_e + to_strides),
    )
    return form.like, shape, strides, dtype, layouts, *fields


def einsum(spec: str, a: Any, b: Any) -> Any:
    """The result is None if the call needs a plan, if PyTorch must see it, or if it has any fault."""
    if not (a.is_cpu and type(b) in _PLAIN_TYPES) or _is_any_autocast_enabled():
        return None
    try:
        (a_signature, a_address, _a_owner), (b_signature, b_address, _b_owner) = KIND.view(a), KIND.view(b)
        laid_out = _lay_out(spec, a_signature, b_signature)
        if not laid_out:
            return None
        KIND.check_mode()
    except (ArgumentError, TypeError):
        return None
    like, shape, strides, dtype, _layouts, a_fields, b_fields, e_fields = laid_out
    e = a.new_empty_strided(shape, strides, dtype=dtype)
    arrays = _ARRAYS.pack(a_address, *a_fields, b_address, *b_fields, e.data_ptr(), *e_fields)
    first = id(arrays) + _CONTENTS
    return None if _run(_CPU, like, _pointers(first, first + _ARRAY_BYTES, first + 2 * _ARRAY_BYTES)) else e
