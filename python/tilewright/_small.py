"""Plain einsums of small NumPy arrays, which run with no plan. Every tenth of a microsecond counts."""

import struct
from typing import Any

from ._devices import open_device
from ._errors import ArgumentError
from ._forms import CACHED_FORMS, form_of, outline
from ._kinds.numpy import DATA_OFFSET, KIND, numpy, numpy_dtype
from ._library import untyped
from ._spec import sums_one_operand

_MOST_ELEMENTS = 1 << 18  # in an operand. With more, the library would ask for a plan.

_ndarray, _empty = numpy.ndarray, numpy.empty
_two_arrays, _three_arrays = struct.Struct("2P").pack, struct.Struct("3P").pack
_forms: dict[tuple[Any, ...], Any] = {}


def _add_form(key: tuple[Any, ...], spec: str, *operands: Any) -> Any:
    """None for a call that is not valid as it is."""
    try:
        operation = "contraction" if len(operands) > 1 or sums_one_operand(spec) else "transpose"
        outlines = (outline(KIND.view(operand)[0]) for operand in operands)
        form = form_of((operation, spec, None, None, None, (), None, None), *outlines, None)
    except (ArgumentError, TypeError):
        return None
    if len(_forms) >= CACHED_FORMS:
        _forms.clear()
    run = untyped("tw_run_small", holds_gil=True)  # since another thread could free the shapes that it reads
    found = _forms[key] = run, open_device("cpu"), form.like, form.first_lengths, numpy_dtype(form.dtype)
    return found


def einsum(spec: str, a: Any, b: Any) -> Any:
    """Of an ndarray and a second operand or None. The result is None if the call needs a plan, or has any fault."""
    if a.size > _MOST_ELEMENTS:
        return None
    if type(b) is _ndarray and b.size <= _MOST_ELEMENTS:
        key: tuple[Any, ...] = spec, a.dtype, b.dtype, a.ndim, b.ndim
        if form := _forms.get(key) or _add_form(key, spec, a, b):
            run, cpu, like, shape_of, dtype = form
            e = _empty(shape_of(a.shape + b.shape), dtype)
            if not run(cpu, like, _three_arrays(id(a) + DATA_OFFSET, id(b) + DATA_OFFSET, id(e) + DATA_OFFSET)):
                return e
    elif b is None:
        key = spec, a.dtype, a.ndim
        if form := _forms.get(key) or _add_form(key, spec, a):
            run, cpu, like, shape_of, dtype = form
            e = _empty(shape_of(a.shape), dtype)
            if not run(cpu, like, _two_arrays(id(a) + DATA_OFFSET, id(e) + DATA_OFFSET)):
                return e
    return None
