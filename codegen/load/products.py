"""An entry's cross product, in pieces that each have one family. It can be counted without being expanded."""

import itertools
import math
from collections.abc import Collection, Iterator
from functools import cache
from typing import cast

from codegen.diagnostics import counted, joined
from codegen.families import all_families
from codegen.hardware import ARCHES
from codegen.hardware.dtypes import DTYPES
from codegen.kernel import LAYOUTS, Kernel, Shape, Value
from codegen.load.entries import Entry
from codegen.load.keys import ROLES, entry_keys

_COMMON_KEYS = ("arch", "dtype", "family", "tile", "layout")


def combinations(entry: Entry) -> int:
    if "layout" in entry.choices or "layout" not in entry_keys(entry.op):
        return math.prod(map(len, entry.choices.values()))
    return sum(math.prod(map(len, axes.values())) for _, axes in products(entry, ARCHES))


def products(entry: Entry, arches: Collection[str]) -> Iterator[tuple[type[Kernel] | str, dict[str, list[Value]]]]:
    """For each arch, type and kind of tile: the family or why there is none, and the values to cross."""
    choices = entry.choices
    options = frozenset(choices).difference(_COMMON_KEYS, ROLES[entry.op])
    rest = {key: list(values) for key, values in choices.items() if key not in ("arch", "dtype", "family", "tile")}
    tiles_by_rank: dict[int, list[Value]] = {}
    for tile in choices["tile"]:
        tiles_by_rank.setdefault(len(cast("Shape", tile)), []).append(tile)
    wanted = filter(arches.__contains__, choices["arch"])
    for arch, dtype, name, rank in itertools.product(
        wanted, choices["dtype"], choices.get("family", [""]), tiles_by_rank
    ):
        family = _family(entry.op, str(arch), str(dtype), str(name), rank, options)
        axes = {"arch": [arch], "dtype": [dtype], "family": [name], "tile": tiles_by_rank[rank], **rest}
        if not isinstance(family, str):
            axes["family"] = [family.family]
            if family.has_layouts:
                axes.setdefault("layout", list(LAYOUTS))
        yield family, axes


@cache
def _family(op: str, arch: str, dtype: str, name: str, rank: int, options: frozenset[str]) -> type[Kernel] | str:
    """The first by priority that has the arch, the type, tiles of this rank and these keys."""
    named = [family for family in all_families() if name in ("", family.family)]
    serving = [family for family in named if family.serves(op, ARCHES[arch], DTYPES[dtype])]
    if not serving:
        kind = f"{name} {op}".strip()
        types = [other for other in DTYPES.values() if any(family.serves(op, ARCHES[arch], other) for family in named)]
        return f"{arch} has no {kind} kernels" + (f" for {dtype}, only for {joined(types, 'and')}" if types else "")
    fitting = [family for family in serving if rank in family.tile_ranks]
    if not fitting:
        numbers = joined(serving[0].tile_ranks)
        return f"the tile has {counted(rank, 'number')}; the {serving[0].family} family on {arch} needs {numbers}"
    for family in fitting:
        if options <= {key.name for key in family.keys}:
            return family
    foreign = sorted(options - {key.name for key in fitting[0].keys})
    return f"the {fitting[0].family} family on {arch} has no key {joined(map(repr, foreign))}"
