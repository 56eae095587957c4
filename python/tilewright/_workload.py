"""Workload files: one problem a line."""

import itertools
import os
import warnings

from . import _structs as c
from ._library import Handle, check, decode, dtype_code, encode_path, lib
from ._options import Options


class Line(str):
    """A problem's text, with what its file adds: the default type, and the options that TW_LOG noted."""

    dtype: object
    options: Options


def read_workload(path: str | os.PathLike[str], dtype: object = None) -> list[str]:
    """The checked text of each problem in a file, as it was written. `dtype` serves for lines that give none.

    Another tool's GEMMs come in the text form, with a warning for each line that cannot be run."""
    workload = Handle(lib.tw_workload_destroy)
    check(lib.tw_workload_load(encode_path(path), dtype_code(dtype or None), workload))
    for why in itertools.takewhile(bool, (lib.tw_workload_skipped(workload, index) for index in itertools.count())):
        warnings.warn(f"skipped {decode(why)}", stacklevel=2)
    return [_line(workload, index, dtype) for index in range(lib.tw_workload_count(workload))]


def _line(workload: Handle, index: int, dtype: object) -> Line:
    line, noted = Line(decode(lib.tw_workload_text(workload, index)).strip()), c.PlanOptions()
    check(lib.tw_workload_get_options(workload, index, noted))
    limit = noted.workspace_limit[0] if noted.workspace_limit else None
    line.dtype, line.options = dtype, Options(threads=noted.threads, alignment=noted.alignment, workspace_limit=limit)
    return line
