"""Reads a tuning cache, through `tilewright cache show --json`."""

import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from codegen import paths
from codegen.diagnostics import InputError, Location

_FORM = "expected the output of `tilewright cache show --json`"


class Timing(NamedTuple):
    device: str
    problem: str
    options: str
    instance: str
    choice: str
    seconds: float


def read_timings(source: str | None, command: str | None) -> list[Timing]:
    """`source` is a JSON file, "-" for standard input, a cache folder, or None for the user's cache."""
    if source is None or os.path.isdir(source):
        name, data = source or "the tuning cache", _show_cache(source, command)
    else:
        name, data = source, sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
    try:
        entries = json.loads(data)
    except json.JSONDecodeError as error:
        raise InputError(Location(name, error.lineno, error.colno), f"{_FORM}: {error.msg}") from None
    except (ValueError, RecursionError):
        raise InputError(Location(name), _FORM) from None
    if not isinstance(entries, list):
        raise InputError(Location(name), f"{_FORM}, which is an array")
    if not entries:
        raise InputError(None, f"{name} has no timings; run `tilewright tune WORKLOAD` first")
    return [_timing(entry, number, name) for number, entry in enumerate(entries, 1)]


def timing_files(source: str | None) -> list[Path]:
    """The files that `read_timings` reads, as far as `source` names them."""
    if source is None:
        return []
    return (
        list(Path(source).rglob("*.tuning"))
        if os.path.isdir(source)
        else [Path("/dev/stdin" if source == "-" else source)]
    )


def _timing(entry: Any, number: int, name: str) -> Timing:
    fields = {"device": "", "options": "", "choice": ""} | (entry if isinstance(entry, dict) else {})
    for field in Timing._fields:
        value = fields.get(field)
        is_time = isinstance(value, int | float) and 0 <= value < math.inf
        if not (is_time if field == "seconds" else isinstance(value, str)):
            raise InputError(Location(name), f"{_FORM}, but entry {number} has no valid '{field}'")
    return Timing._make(fields[field] for field in Timing._fields)


def _show_cache(folder: str | None, command: str | None) -> bytes:
    nearby = (paths.SHIPPED / "build", paths.SHIPPED.parent.parent / "bin")  # in a checkout, and once installed
    search = os.pathsep.join((*map(str, nearby), os.environ.get("PATH", "")))
    program = command or os.environ.get("TW_COMMAND") or shutil.which("tilewright", path=search)
    if not program:
        raise InputError(None, "reading a cache folder needs the tilewright command; give its path with --command")
    environment = os.environ | ({"TW_CACHE_DIR": os.path.abspath(folder)} if folder else {})
    result = subprocess.run([program, "cache", "show", "--json"], capture_output=True, env=environment, check=False)
    if result.returncode != 0:
        raise InputError(None, f"`{program} cache show` failed: {result.stderr.decode(errors='replace').strip()}")
    return result.stdout
