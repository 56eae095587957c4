"""Each case's speed over its fastest peer, one row for each table."""

from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from .report import ratio, title
from .results import Record

_WIN, _LOSS, _INK = "#2a78b5", "#d9782d", "#222222"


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
    labels = [title(record).replace(", on ", "\n") for record, _ in rows]
    axes.set_yticks(range(len(rows)), labels, fontsize=8, parse_math=False)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.xaxis.set_major_locator(LogLocator(2, subs=(1, 1.5)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.3g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlabel("Speed over the fastest peer (dots: cases; bars: geometric means)")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.grid(axis="x", alpha=0.25)
    figure.savefig(path, dpi=150)
