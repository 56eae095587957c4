"""Workload files: one problem a line."""

import os

from ._library import Handle, check, decode, dtype_code, lib


def read_workload(path: str | os.PathLike[str], dtype: object = None) -> list[str]:
    """The checked text of each problem in a file, as it was written. `dtype` serves for lines that give none."""
    if b"\0" in (name := os.fsencode(path)):
        raise ValueError(f"{path!r} holds a null character")
    workload = Handle(lib.tw_workload_destroy)
    check(lib.tw_workload_load(name, dtype_code(dtype or "f32"), workload))
    return [decode(lib.tw_workload_text(workload, index)).strip() for index in range(lib.tw_workload_count(workload))]
