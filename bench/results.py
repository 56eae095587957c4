"""Result files: one JSON object a line for each case, appended as it finishes. They are also the memory of peers."""

import dataclasses
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .arenas.arena import Setting
from .cases import Case
from .peers import COPY

Record = dict[str, Any]
NOT_COMPILED = "not compiled in time"


def read(paths: Iterable[Path]) -> list[Record]:
    """A line that a killed run left unfinished is skipped."""
    records = []
    for path in paths:
        for line in path.read_text().splitlines():
            try:
                record = json.loads(line)
            except json.JSONDecodeError:
                if line.lstrip("\0 ")[:1] in ("", "{"):
                    continue
                record = None
            if not (isinstance(record, dict) and {"setting", "problem", "peers"} <= record.keys()):
                raise ValueError(f"{path} is not a file of benchmark results")
            records.append(record)
    return records


def append(path: Path, record: Record) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab+") as file:
        file.seek(max(file.tell() - 1, 0))
        start = b"" if file.read(1) in (b"", b"\n") else b"\n"
        file.write(start + json.dumps(record).encode() + b"\n")


def history(records: Sequence[Record], case: Case, setting: Setting) -> list[Record]:
    text, facts = case.text, dataclasses.asdict(setting)
    return [record for record in records if record["problem"] == text and record["setting"] == facts]


def is_finished(record: Record, peers: Sequence[str]) -> bool:
    """Whether a run against these peers can skip the case."""
    missed = any(result.get("error") == NOT_COMPILED for result in record["peers"].values())
    return "seconds" in record["tilewright"] and set(record["asked"]) == set(peers) and not missed


def peers_to_race(earlier: Sequence[Record], peers: Sequence[str]) -> dict[str, str | None]:
    """Those never tried, the fastest of the rest, and the copy; each with its best variant, if that is known."""
    known: dict[str, Mapping[str, Any]] = {}
    for record in earlier:
        if any("seconds" in result for name, result in record["peers"].items() if name != COPY):
            known = {name: {} for name in record["asked"] if name not in record["peers"]} | known  # beaten before
        known |= {name: result for name, result in record["peers"].items() if result.get("error") != NOT_COMPILED}
    timed = [name for name in peers if name != COPY and "seconds" in known.get(name, {})]
    fastest = min(timed, key=lambda name: known[name]["seconds"], default=None)
    wanted = [name for name in peers if name not in known or name in (fastest, COPY) or fastest is None]
    return {name: known.get(name, {}).get("variant") for name in wanted}
