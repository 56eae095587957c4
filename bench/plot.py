"""Each case's speed over its fastest peer, one row for each table."""

import tempfile
import textwrap
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure

from .peers import COPY
from .report import ratio
from .results import Record

_WIN, _LOSS, _INK = "#2a78b5", "#d9782d", "#222222"


def _ticks(low: float, high: float) -> list[float]:
    steps = (1, 1.25, 1.5, 1.75) if high < 4 * low else (1, 1.5) if high < 16 * low else (1,)
    return [tick for power in range(-20, 20) for step in steps if low <= (tick := step * 2.0**power) <= high]


def _label(record: Record) -> str:
    setting = record["setting"]
    where = f"{setting['arch']} x{setting['threads']}" if setting["device"] == "cpu" else setting["model"]
    peers = ", ".join(name for name in record["asked"] if name != COPY)
    return f"{record['workload']}, {record['dtype']}, {where}\n{textwrap.fill(f'against {peers}', 60)}"


def plot(tables: Sequence[Sequence[Record]], path: Path) -> None:
    rows = [(table[0], ratios) for table in tables if (ratios := [r for r in map(ratio, table) if r])]
    if not rows:
        raise ValueError("no case has both a result and a peer")
    figure = Figure(figsize=(10, 1.3 + 0.55 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.set_xscale("log", base=2)
    for height, (_, ratios) in enumerate(rows):
        spread = [height + 0.5 * ((index + 0.5) / len(ratios) - 0.5) for index in range(len(ratios))]
        axes.scatter(ratios, spread, s=16, alpha=0.8, linewidths=0, c=[_WIN if r >= 1 else _LOSS for r in ratios])
        mean = geometric_mean(ratios)
        axes.plot([mean, mean], [height - 0.33, height + 0.33], color=_INK, linewidth=2)
        axes.text(1.01, height, f"{mean:.2f}x", transform=axes.get_yaxis_transform(), va="center", weight="bold")
    axes.axvline(1, color=_INK, linewidth=0.8, linestyle="--")
    axes.set_yticks(range(len(rows)), [_label(record) for record, _ in rows], fontsize=8, parse_math=False)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    ticks = _ticks(*axes.get_xlim())
    axes.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
    axes.minorticks_off()
    axes.set_xlabel("Speed over the fastest peer (dots: cases; bars: geometric means)")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.grid(axis="x", alpha=0.25)
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:  # so that the image is replaced whole
        figure.savefig(draft := Path(folder, path.name), dpi=150, format=path.suffix[1:] or "png")
        draft.replace(target)
