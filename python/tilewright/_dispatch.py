"""The plans behind the NumPy-like functions."""

import functools
import os
from array import array
from ctypes import byref, c_void_p
from typing import Any

from . import _structs as c
from ._call import Arrays, Prepared, read_key
from ._describe import Request, describe
from ._devices import open_device
from ._errors import ArgumentError
from ._forms import Form, form_of, outline
from ._kinds.kind import Layout, packed_strides
from ._library import check, lib, untyped
from ._options import call_with_options
from ._plan import Plan
from ._problem import from_desc

CACHED_PLANS = 1024


class _PlanHandle(c_void_p):
    """A Handle that is quicker to make."""

    def __del__(self, functions: Any = lib) -> None:
        functions.tw_plan_destroy(self)


@functools.lru_cache(maxsize=CACHED_PLANS)
def prepare(request: tuple[Any, ...], alignment: int, *key: Any) -> Prepared:
    """`request` has the fields of a Request."""
    if request[0] == "grouped_mm":
        return _prepare_grouped(Request(*request), read_key(key), alignment)
    try:
        return _prepare(form_of(request, *[one and outline(one) for one in key]), alignment, key)
    except ArgumentError as error:
        cause = error
    arrays = read_key(key)
    from_desc(describe(Request(*request), arrays).desc, arrays.device)  # names the fault with the arrays' own shapes
    raise cause


def _prepare_grouped(request: Request, arrays: Arrays, alignment: int) -> Prepared:
    kind, device = arrays.kind, arrays.device
    desc, result, whole_only = describe(request, arrays)
    new_result = None if arrays.out else kind.allocator(result)
    plan = Plan(from_desc(desc, device), alignment=alignment, stream=None if device == "cpu" else kind.stream(device))
    target = lib.tw_plan_run, plan._handle, plan.workspace_size, device
    return Prepared(*target, kind, new_result, arrays.check_mode, whole_only)


def _prepare(form: Form, alignment: int, key: tuple[Any, ...]) -> Prepared:
    """This is what a new shape costs."""
    arrays, kind, device = form.arrays, form.arrays.kind, form.arrays.device
    layouts: list[int] = []
    lengths: tuple[int, ...] = ()
    for signature in key:
        if signature:
            lengths += tuple(signature[2])
            layouts += signature[2]
            layouts += signature[0].strides(signature)
    shape, new_result = form.result_shape(lengths), None
    if not key[-1]:
        layouts += shape
        new_result = kind.allocator(Layout(form.dtype, shape, packed_strides(shape), device))
    elif key[-1][2] != shape:
        raise ArgumentError("out lacks the result's shape")
    plan = _plan(form, array("q", layouts).tobytes(), alignment, None if device == "cpu" else kind.stream(device))
    size = lib.tw_plan_workspace_size(plan)
    return Prepared(lib.tw_plan_run, plan, size, device, kind, new_result, arrays.check_mode, form.whole_only)


def _plan(form: Form, layouts: bytes, alignment: int, stream: int | None) -> c_void_p:
    plan, device, create = _PlanHandle(), open_device(form.arrays.device), untyped("tw_plan_create_like")
    if os.environ.get("TW_TUNE"):  # which may take long
        call_with_options(
            {"alignment": alignment, "stream": stream, "quick": True},
            lambda native: create(device, form.like, layouts, byref(native), byref(plan)),
        )
    elif status := create(device, form.like, layouts, _quick_options(alignment, stream), byref(plan)):
        check(status)
    return plan


@functools.lru_cache(maxsize=CACHED_PLANS)
def _quick_options(alignment: int, stream: int | None) -> Any:
    return byref(c.PlanOptions(alignment=alignment, stream=stream, flags=c.PLAN_QUICK))
