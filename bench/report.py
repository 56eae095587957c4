"""Results as text. A ratio is the peer's time over Tilewright's, so more than 1 is a win."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from statistics import geometric_mean

from .peers import COPY
from .race import OURS
from .results import NOT_COMPILED, Record

HEADER = f"{'case':>4} {'µs':>10} {'roofline':>8} {'of copy':>7} {'ratio':>6}  {'fastest peer':<18} problem, and pick"


def fastest_peer(record: Record) -> str | None:
    timed = [name for name, result in record["peers"].items() if name != COPY and "seconds" in result]
    return min(timed, key=lambda name: record["peers"][name]["seconds"], default=None)


def _over_ours(record: Record, seconds: float | None) -> float | None:
    return seconds / record[OURS]["seconds"] if seconds and "seconds" in record[OURS] else None


def ratio(record: Record, peer: str | None = None) -> float | None:
    """Against the named peer, or else the fastest."""
    return _over_ours(record, record["peers"].get(peer or fastest_peer(record), {}).get("seconds"))


def roofline_share(record: Record) -> float | None:
    return _over_ours(record, record["roofline_seconds"])


def model_share(record: Record) -> float | None:
    """The speed of the cost model's pick, as a share of the best that was timed."""
    timed = [candidate for candidate in record[OURS].get("candidates", []) if candidate["measured_seconds"]]
    if not timed:
        return None
    picked = min(timed, key=lambda candidate: candidate["estimated_seconds"])
    return float(min(candidate["measured_seconds"] for candidate in timed) / picked["measured_seconds"])


def short_problem(record: Record) -> str:
    return re.sub(r"^\w+ | dtype=\S+", "", record["problem"])


def time_and_pick(record: Record) -> tuple[str, str]:
    ours = record[OURS]
    time = f"{ours['seconds'] * 1e6:10.1f}" if "seconds" in ours else f"{'FAILED':>10}"
    return time, " ".join(filter(None, (ours.get("instance"), ours.get("choice"), ours.get("error"))))


def row(record: Record) -> str:
    figures = (roofline_share(record), 8), (ratio(record, COPY), 7), (ratio(record), 6)
    columns = " ".join(f"{value:{width}.2f}" if value else " " * width for value, width in figures)
    time, pick = time_and_pick(record)
    return f"{record['number']:4} {time} {columns}  {fastest_peer(record) or '-':<18} {short_problem(record)}  [{pick}]"


def title(record: Record) -> str:
    setting = record["setting"]
    threads = f", {setting['threads']} thread(s)" if setting["device"] == "cpu" else ""
    cache = "cold" if setting["cold"] else "warm"
    return f"{record['workload']}, {record['dtype']}, on {setting['model']} ({setting['arch']}{threads}, {cache} cache)"


def tables(records: Iterable[Record]) -> list[list[Record]]:
    """The latest record of each case, grouped by workload, type, setting and peers."""
    groups: dict[str, dict[str, Record]] = {}
    for record in records:
        key = json.dumps([record["workload"], record["dtype"], record["setting"], sorted(record["asked"])])
        groups.setdefault(key, {})[record["problem"]] = record
    return [sorted(group.values(), key=lambda record: record["number"]) for group in groups.values()]


def _mean(label: str, values: Iterable[float | None]) -> Iterator[str]:
    if known := [value for value in values if value]:
        yield f"  {label:<34} {geometric_mean(known):6.3f}   least {min(known):.2f}, {len(known)} case(s)"


def _listed(label: str, items: Sequence[str], separator: str = ", ") -> Iterator[str]:
    if items:
        yield f"  {label}: {separator.join(items)}"


def _peer_errors(table: Sequence[Record]) -> Iterator[str]:
    cases: dict[tuple[str, str], list[str]] = {}
    for record in table:
        for name, result in record["peers"].items():
            if "error" in result and not result["error"].startswith("declined"):
                cases.setdefault((name, result["error"]), []).append(str(record["number"]))
    for (name, error), numbers in cases.items():
        yield f"  {name} was left out of {', '.join(numbers)}: {error}{'; use --resume' * (error == NOT_COMPILED)}"


def summary(table: Sequence[Record]) -> Iterator[str]:
    yield f"Geometric means for {title(table[0])}"
    yield from _mean("over the fastest peer", map(ratio, table))
    if len({record["aligned"] for record in table}) > 1:
        yield from _mean("  with 16-byte-aligned rows", (ratio(record) for record in table if record["aligned"]))
    if len(peers := [name for name in table[0]["asked"] if name != COPY]) > 1:
        for peer in peers:
            yield from _mean(f"over {peer}", (ratio(record, peer) for record in table))
    yield from _mean("share of the best copy", (ratio(record, COPY) for record in table))
    yield from _mean("share of the roofline", map(roofline_share, table))
    yield from _mean("cost model's pick, of the best", map(model_share, table))
    ratios = sorted((value, record["number"]) for record in table if (value := ratio(record)))
    yield from _listed("losing cases", [f"{number} ({value:.2f})" for value, number in ratios if value < 1])
    alone = [str(record["number"]) for record in table if "seconds" in record[OURS] and not fastest_peer(record)]
    yield from _listed("left out, since no peer ran them", alone if peers else [])
    yield from _peer_errors(table)
    yield from _listed("FAILED", [str(record["number"]) for record in table if "error" in record[OURS]])
    faults = [f"case {record['number']}: {fault}" for record in table for fault in record[OURS].get("faults", [])]
    yield from _listed("FAULTY CANDIDATES", faults, "\n    ")


def software(records: Iterable[Record]) -> str:
    versions = {name: version for record in records for name, version in record["software"].items()}
    return "Software: " + ", ".join(f"{name} {version}" for name, version in versions.items())
