"""The plans behind the NumPy-like functions."""

import functools
import struct
from collections.abc import Callable
from ctypes import byref, c_char_p, c_size_t, c_void_p
from typing import Any

from . import _structs as c
from ._call import Arrays, Prepared, read_key
from ._describe import Described, Request, describe
from ._describe_linear import Linear, describe_linear
from ._devices import open_device
from ._errors import ArgumentError
from ._forms import CACHED_FORMS, form_of, outline
from ._kinds.kind import Layout, packed_strides
from ._library import check, lib, untyped
from ._options import call_with_options
from ._plan import Plan
from ._problem import from_desc

CACHED_PLANS = 1024


class _PlanHandle(c_void_p):
    """A Handle that is quicker to make."""

    destroy: Any

    def __del__(self) -> None:
        self.destroy(self)


@functools.lru_cache(maxsize=CACHED_PLANS)
def prepare(request: tuple[Any, ...], alignment: int, *key: Any) -> Prepared:
    """`request` has the fields of a Request, or is a Linear."""
    if request[0] in ("grouped_mm", "linear"):
        arrays = read_key(key)
        described = (
            describe_linear(request, arrays) if isinstance(request, Linear) else describe(Request(*request), arrays)
        )
        return _prepare_described(described, arrays, alignment)
    try:
        return _planner(request, *[one and outline(one) for one in key])(alignment, key)
    except ArgumentError as error:
        cause = error
    arrays = read_key(key)
    from_desc(describe(Request(*request), arrays).desc, arrays.device)  # names the fault with the arrays' own shapes
    raise cause


def _prepare_described(described: Described, arrays: Arrays, alignment: int) -> Prepared:
    kind, device = arrays.kind, arrays.device
    desc, result, whole_only = described
    new_result = None if arrays.out else kind.allocator(result)
    stream = None if device == "cpu" else kind.stream(device)
    plan = Plan(from_desc(desc, device), alignment=alignment, stream=stream, quick=True)
    target = lib.tw_plan_run, plan._handle, plan.workspace_size, device
    return Prepared(*target, kind, new_result, arrays.check_mode, whole_only)


@functools.lru_cache(maxsize=CACHED_FORMS)
def _planner(request: tuple[Any, ...], *outlines: Any) -> Callable[[int, tuple[Any, ...]], Prepared]:
    """A function from the alignment and the key. It is what a new shape costs, so all that can be is done before."""
    like, arrays, dtype, whole_only, first_lengths, last_lengths, _ = form_of(request, *outlines)
    kind, device, check_mode, opened = arrays.kind, arrays.device, arrays.check_mode, open_device(arrays.device)
    result_rank = 0 if arrays.out else len(first_lengths(range(2 * c.MAX_RANK)))
    pack = struct.Struct(f"{sum(2 * one[2] for one in outlines if one) + result_rank}q").pack
    new_tuple, run, create = tuple.__new__, lib.tw_plan_run, untyped("tw_plan_create_like")
    workspace_size = untyped("tw_plan_workspace_size", c_size_t)
    getenv = untyped("getenv", c_char_p, holds_gil=True)  # os.environ takes several times as long
    _PlanHandle.destroy = untyped("tw_plan_destroy", None)

    def prepare_shape(alignment: int, key: tuple[Any, ...]) -> Prepared:
        lengths: list[int] = []
        layouts: list[int] = []
        for signature in key:
            if signature:
                lengths += signature[2]
                layouts += signature[2]
                layouts += signature[0].strides(signature)
        shape, last, new_result = tuple(first_lengths(lengths)), tuple(last_lengths(lengths)), None
        if shape != last:  # the library checks that they differ only by broadcasting
            shape = tuple(y if x == 1 else x for x, y in zip(shape, last, strict=True))
        if not key[-1]:
            layouts += shape
            new_result = kind.allocator(new_tuple(Layout, (dtype, shape, packed_strides(shape), device, False)))
        elif key[-1][2] != shape:
            raise ArgumentError("out lacks the result's shape")
        plan, stream = _PlanHandle(), None if device == "cpu" else kind.stream(device)
        if getenv(b"TW_TUNE"):  # which may take long
            call_with_options(
                {"alignment": alignment, "stream": stream, "quick": True},
                lambda native: create(opened, like, pack(*layouts), byref(native), byref(plan)),
            )
        elif status := create(opened, like, pack(*layouts), _quick_options(alignment, stream), byref(plan)):
            check(status)
        return new_tuple(
            Prepared, (run, plan, workspace_size(plan), device, kind, new_result, check_mode, whole_only, None)
        )

    return prepare_shape


@functools.lru_cache(maxsize=CACHED_PLANS)
def _quick_options(alignment: int, stream: int | None) -> Any:
    return byref(c.PlanOptions(alignment=alignment, stream=stream, flags=c.PLAN_QUICK))
