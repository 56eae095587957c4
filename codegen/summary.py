"""What an expansion comes to, in words."""

import os
from collections import Counter
from collections.abc import Iterator

from codegen.diagnostics import counted, joined
from codegen.expand import Expansion
from codegen.load.keys import OPS

_ARCHES_NAMED = 4


def table(expansion: Expansion) -> Iterator[str]:
    """Instances by arch and op."""
    counts = Counter((item.kernel.spec.arch.name, item.kernel.spec.op) for item in expansion.instances)
    yield f"{'arch':<10}" + "".join(f"{op:>13}" for op in OPS)
    for arch in expansion.arches:
        yield f"{arch.name:<10}" + "".join(f"{counts[arch.name, op]:>13,}" for op in OPS)


def by_arch(expansion: Expansion) -> str:
    counts = Counter(instance.kernel.spec.arch.name for instance in expansion.instances)
    return ", ".join(f"{arch} ({counts[arch.name]:,})" for arch in expansion.arches)


def totals(expansion: Expansion) -> Iterator[str]:
    cores = len(os.sched_getaffinity(0))
    seconds = sum(instance.kernel.compile_seconds for instance in expansion.instances) / cores
    estimate = f"about {duration(seconds)} on {counted(cores, 'core')}"
    yield f"{counted(len(expansion.instances), 'instance')}; estimated build time: {estimate}"
    if expansion.repeats:
        yield f"{counted(expansion.repeats, 'combination')} repeated an instance, which is built once"
    yield from left_out(expansion)


def left_out(expansion: Expansion) -> Iterator[str]:
    if expansion.dropped:
        yield f"{counted(len(expansion.dropped), 'combination')} dropped; `python3 -m codegen list --dropped` says why"
    if expansion.unused_entries:
        named = {str(arch) for entry in expansion.unused_entries for arch in entry.choices["arch"]}
        entries = counted(len(expansion.unused_entries), "entry", "entries")
        arches = joined(sorted(named), "and") if len(named) <= _ARCHES_NAMED else "other arches"
        yield f"{entries} left out, being only for {arches}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
