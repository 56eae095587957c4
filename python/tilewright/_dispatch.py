"""The plans behind the NumPy-like functions."""

import functools
from typing import Any

from ._call import Prepared, read_key
from ._describe import Request, describe
from ._library import lib
from ._plan import Plan
from ._problem import from_desc

CACHED_PLANS = 1024


@functools.lru_cache(maxsize=CACHED_PLANS)
def prepare(request: tuple[Any, ...], alignment: int, *key: Any) -> Prepared:
    """`request` has the fields of a Request."""
    arrays = read_key(key)
    desc, result, whole_only = describe(Request(*request), arrays)
    new_result = None if arrays.out else arrays.kind.allocator(result)
    stream = None if arrays.device == "cpu" else arrays.kind.stream(arrays.device)
    plan = Plan(from_desc(desc, arrays.device), alignment=alignment, stream=stream)
    target = lib.tw_plan_run, plan._handle, plan.workspace_size, arrays.device
    return Prepared(*target, arrays.kind, new_result, arrays.check_mode, whole_only)
