"""The second and third stages: each entry's cross product, and the check of each combination."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import cast

from codegen.diagnostics import InputError, Location, Report, joined
from codegen.families import all_families
from codegen.hardware import ARCHES
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DTYPES
from codegen.instance import Instance, value_text
from codegen.kernel import LAYOUTS, Kernel, Shape, Spec, Value
from codegen.load import Catalog
from codegen.load.entries import Entry
from codegen.load.keys import OPS, ROLES

MAX_INSTANCES = 100_000
_REASONS_SHOWN = 3
_COMMON_KEYS = ("arch", "dtype", "family", "tile", "layout")

Combination = Mapping[str, Value]


@dataclass(frozen=True, slots=True)
class Dropped:
    """A combination that cannot work."""

    entry: Entry
    combination: Combination
    reason: str

    def __str__(self) -> str:
        values = " ".join(f"{key}={value_text(value)}" for key, value in self.combination.items() if value != "")
        return f"{values}: {self.reason}"


@dataclass
class Expansion:
    instances: list[Instance] = field(default_factory=list)  # sorted by op, then by name
    dropped: list[Dropped] = field(default_factory=list)


def expand(catalog: Catalog, arches: Sequence[Arch], report: Report) -> Expansion:
    _check_size(catalog.entries)
    expansion = Expansion()
    instances = {instance.name: instance for instance in _general_instances(arches)}
    names = {arch.name for arch in arches}
    for entry in catalog.entries:
        for outcome in _checked(entry, names, report):
            if isinstance(outcome, Dropped):
                expansion.dropped.append(outcome)
            elif instances.setdefault(outcome.name, outcome).named_ops != outcome.named_ops:
                report.error(entry.location, f"other element ops also give the name {outcome.name}; rename an op")
    expansion.instances = sorted(instances.values(), key=lambda item: (OPS.index(item.kernel.spec.op), item.name))
    return expansion


def _general_instances(arches: Sequence[Arch]) -> Iterator[Instance]:
    for arch, op, family in itertools.product(arches, OPS, all_families()):
        yield from map(Instance.of, family.general_kernels(op, arch))


def _check_size(entries: Sequence[Entry]) -> None:
    """Counts without expanding, so that a huge product is refused at once."""
    total = 0
    for entry in entries:
        total += sum(math.prod(map(len, axes.values())) for _, axes in _products(entry, ARCHES))
        if total > MAX_INSTANCES:
            cause = f"the entries up to here make {total:,} combinations"
            raise InputError(
                entry.location, f"{cause}, past the limit of {MAX_INSTANCES:,} instances; shorten their lists"
            )


def _checked(entry: Entry, arches: Collection[str], report: Report) -> Iterator[Instance | Dropped]:
    """The entry's outcomes on `arches`. Its other arches count only in deciding whether a value is of any use."""
    idle = {(key, value) for key, values in entry.choices.items() for value in values}
    dropped: list[Dropped] = []
    has_instance = has_combination = False
    others = [name for name in ARCHES if name not in arches]
    for is_wanted, group in ((True, arches), (False, others)):
        if not is_wanted and not dropped and (has_combination or not set(others) & set(entry.choices["arch"])):
            break
        if not is_wanted and not has_combination and set(arches).isdisjoint(entry.choices["arch"]):
            return
        for combination, outcome in _outcomes(entry, group):
            has_combination = True
            if isinstance(outcome, Dropped):
                dropped.append(outcome)
            else:
                has_instance = True
                idle.difference_update(combination.items())
            if is_wanted:
                yield outcome
    if not has_instance:
        report.error(entry.location, "the entry yields nothing" + (_reasons(dropped) or ": all of it is excluded"))
    elif dropped:
        _warn_of_idle_tiles(entry, idle, dropped, report)


def _warn_of_idle_tiles(entry: Entry, idle: set[tuple[str, Value]], dropped: list[Dropped], report: Report) -> None:
    by_value: dict[tuple[str, Value], list[Dropped]] = {}
    for drop in dropped:
        for pair in idle.intersection(drop.combination.items()):
            by_value.setdefault(pair, []).append(drop)
    for (key, value), drops in by_value.items():
        if key not in ("arch", "dtype"):
            location: Location = entry.choices[key][value]
            report.warning(location, f"{key} {value_text(value)} yields nothing{_reasons(drops)}")


def _reasons(dropped: Sequence[Dropped]) -> str:
    distinct = list({drop.reason: drop for drop in reversed(dropped)}.values())[::-1]
    if len(distinct) == 1:
        return f": {distinct[0].reason}"
    lines = [*map(str, distinct[:_REASONS_SHOWN]), *(["..."] if len(distinct) > _REASONS_SHOWN else [])]
    return ":" + "".join(f"\n    {line}" for line in lines) if lines else ""


def _products(entry: Entry, arches: Collection[str]) -> Iterator[tuple[type[Kernel] | str, dict[str, list[Value]]]]:
    """For each arch, type and family: the family or why there is none, and the values to cross."""
    choices = entry.choices
    options = frozenset(choices).difference(_COMMON_KEYS, ROLES[entry.op])
    rest = {key: list(values) for key, values in choices.items() if key not in ("arch", "dtype", "family")}
    for arch in filter(arches.__contains__, choices["arch"]):
        for dtype, name in itertools.product(choices["dtype"], choices.get("family", [""])):
            family = _family(entry.op, str(arch), str(dtype), str(name), options)
            axes = {"arch": [arch], "dtype": [dtype], "family": [name], **rest}
            if not isinstance(family, str):
                axes["family"] = [family.family]
                if family.has_layouts:
                    axes.setdefault("layout", list(LAYOUTS))
            yield family, axes


@cache
def _family(op: str, arch: str, dtype: str, name: str, options: frozenset[str]) -> type[Kernel] | str:
    named = [family for family in all_families() if name in ("", family.family)]
    serving = [family for family in named if family.serves(op, ARCHES[arch], DTYPES[dtype])]
    if not serving:
        kind = f"{name} {op}".strip()
        types = [other for other in DTYPES.values() if any(family.serves(op, ARCHES[arch], other) for family in named)]
        return f"{arch} has no {kind} kernels" + (f" for {dtype}, only for {joined(types, 'and')}" if types else "")
    for family in serving:
        if options <= {key.name for key in family.keys}:
            return family
    foreign = sorted(options - {key.name for key in serving[0].keys})
    return f"the {serving[0].family} family on {arch} has no key {joined(map(repr, foreign))}"


def _outcomes(entry: Entry, arches: Collection[str]) -> Iterator[tuple[Combination, Instance | Dropped]]:
    for family, axes in _products(entry, arches):
        for values in itertools.product(*axes.values()):
            combination = dict(zip(axes, values, strict=True))
            if any(all(combination.get(key) in rule[key] for key in rule) for rule in entry.exclusions):
                continue
            outcome = family if isinstance(family, str) else _instance(entry.op, family, combination)
            yield combination, Dropped(entry, combination, outcome) if isinstance(outcome, str) else outcome


def _instance(op: str, family: type[Kernel], combination: Combination) -> Instance | str:
    """The instance, or why it cannot work."""
    arch, tile = ARCHES[str(combination["arch"])], cast("Shape", combination["tile"])
    options = {key.name: combination[key.name] for key in family.keys if key.name in combination}
    ops = {role: str(combination[key]) for key, role in ROLES[op].items() if combination.get(key)}
    if arch.backend == "cpu":  # its packing and write-back apply whatever op the kernel does not
        ops = {role: name for role, name in ops.items() if role in family.yaml_op_roles}
    if fault := next(_misfits(op, family, tile, options, ops), None):
        return f"the {family.family} family on {arch} {fault}"
    layout = str(combination["layout"]) if family.has_layouts else None
    kernel = family(Spec(op, arch, DTYPES[str(combination["dtype"])], tile, layout, options=options, **ops))
    return "; ".join(kernel.faults()) or Instance.of(kernel)


def _misfits(op: str, family: type[Kernel], tile: Shape, options: Combination, ops: Mapping[str, str]) -> Iterator[str]:
    """What the loader lets pass because another family could take it."""
    if len(tile) not in family.tile_ranks:
        yield f"needs a tile of {joined(family.tile_ranks)} numbers"
    for name, role in ROLES[op].items():
        if role in ops and role not in family.yaml_op_roles:
            yield f"cannot have '{name}' compiled in; the op runs without an entry"
    for key in family.keys:
        value = options.get(key.name)
        if isinstance(value, str) and value not in key.words:
            yield f"takes {joined(key.words)} for '{key.name}'"
        if isinstance(value, tuple) and len(value) != key.rank:
            yield f"needs {key.rank} numbers in '{key.name}'"
