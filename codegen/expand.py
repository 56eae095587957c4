"""The second and third stages: each entry's cross product, and the check of each combination."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias, cast

from codegen.diagnostics import Report, joined
from codegen.families import all_families
from codegen.hardware import ARCHES
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DTYPES
from codegen.instance import Instance, value_text
from codegen.kernel import Kernel, Shape, Spec, Value
from codegen.load import Catalog
from codegen.load.entries import Entry
from codegen.load.keys import OPS, ROLES
from codegen.load.products import products

_REASONS_SHOWN = 3

Combination: TypeAlias = Mapping[str, Value]


@dataclass(frozen=True, slots=True)
class Dropped:
    """A combination that cannot work."""

    entry: Entry
    combination: Combination
    reason: str

    @property
    def values(self) -> dict[str, str]:
        return {key: value_text(value) for key, value in self.combination.items() if value != ""}

    def record(self) -> dict[str, str]:
        return {"entry": str(self.entry.location), "op": self.entry.op, **self.values, "reason": self.reason}

    def __str__(self) -> str:
        return f"{' '.join(f'{key}={value}' for key, value in self.values.items())}: {self.reason}"


@dataclass
class Expansion:
    arches: Sequence[Arch]
    instances: list[Instance] = field(default_factory=list)  # sorted by op, then by name
    dropped: list[Dropped] = field(default_factory=list)
    repeats: int = 0  # combinations that gave an instance already listed
    unused_entries: list[Entry] = field(default_factory=list)  # those that name none of the arches


Outcome: TypeAlias = tuple[Combination, Instance | Dropped]


def expand(catalog: Catalog, arches: Sequence[Arch], report: Report) -> Expansion:
    expansion = Expansion(arches)
    instances = {instance.name: instance for instance in general_instances(arches)}
    names = {arch.name for arch in arches}
    for entry in catalog.entries:
        if names.isdisjoint(entry.choices["arch"]):
            expansion.unused_entries.append(entry)
            continue
        outcomes = list(_outcomes(entry, names))
        for _, outcome in outcomes:
            if isinstance(outcome, Dropped):
                expansion.dropped.append(outcome)
            elif (first := instances.setdefault(outcome.name, outcome)) is not outcome:
                expansion.repeats += 1
                if first.named_ops != outcome.named_ops:
                    report.error(entry.location, f"other element ops also give the name {first.name}; rename an op")
        _report_waste(entry, outcomes, _outcomes(entry, ARCHES.keys() - names), report)
    expansion.instances = sorted(instances.values(), key=lambda item: (OPS.index(item.kernel.spec.op), item.name))
    return expansion


def general_instances(arches: Iterable[Arch]) -> Iterator[Instance]:
    for arch, op, family in itertools.product(arches, OPS, all_families()):
        yield from (Instance.of(kernel, always_built=True) for kernel in family.general_kernels(op, arch))


def _report_waste(entry: Entry, outcomes: Sequence[Outcome], elsewhere: Iterable[Outcome], report: Report) -> None:
    """An entry that yields nothing on any arch, built or not, is an error, and such a value in it is a warning."""
    dropped = [outcome for _, outcome in outcomes if isinstance(outcome, Dropped)]
    is_barren = len(dropped) == len(outcomes)
    if not dropped and not is_barren:
        return
    suspects = {pair for drop in dropped for pair in drop.combination.items()}
    idle = {pair for pair in suspects if _is_written_alone(entry, *pair)}
    for combination, outcome in itertools.chain(outcomes, elsewhere):
        if isinstance(outcome, Instance):
            is_barren = False
            idle.difference_update(combination.items())
            if not idle:
                return
    if is_barren:
        report.error(entry.location, "the entry yields nothing" + (_reasons(dropped) or ": all of it is excluded"))
        return
    drops: dict[tuple[str, Value], list[Dropped]] = {pair: [] for pair in idle}
    for drop in dropped:
        for pair in idle.intersection(drop.combination.items()):
            drops[pair].append(drop)
    for (key, value), own in drops.items():
        report.warning(entry.choices[key][value], f"{key} {value_text(value)} yields nothing{_reasons(own)}")


def _is_written_alone(entry: Entry, key: str, value: Value) -> bool:
    """Whether the user wrote the value itself, which is neither a default nor a member of a group of arches."""
    return value in (entry.arches_named_alone if key == "arch" else entry.choices.get(key, ()))


def _reasons(dropped: Sequence[Dropped]) -> str:
    distinct = list({drop.reason: drop for drop in reversed(dropped)}.values())[::-1]
    if len(distinct) == 1:
        return f": {distinct[0].reason}"
    lines = [*map(str, distinct[:_REASONS_SHOWN]), *(["..."] if len(distinct) > _REASONS_SHOWN else [])]
    return ":" + "".join(f"\n    {line}" for line in lines) if lines else ""


def _outcomes(entry: Entry, arches: Collection[str]) -> Iterator[Outcome]:
    for family, axes in products(entry, arches):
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
    ops = {role: name for role, name in ops.items() if role in family.yaml_op_roles or _needs_compiling(op, arch, role)}
    if fault := next(_misfits(op, family, options, ops), None):
        return f"the {family.family} family on {arch} {fault}"
    layout = str(combination["layout"]) if family.has_layouts else None
    kernel = family(Spec(op, arch, DTYPES[str(combination["dtype"])], tile, layout, options=options, **ops))
    return "; ".join(kernel.faults()) or Instance.of(kernel)


def _needs_compiling(op: str, arch: Arch, role: str) -> bool:
    """Whether a kernel must have the op itself. Packing applies input ops, and a CPU's write-back the rest."""
    return arch.backend != "cpu" and (op != "contraction" or role == "e_op")


def _misfits(op: str, family: type[Kernel], options: Combination, ops: Mapping[str, str]) -> Iterator[str]:
    """What the loader lets pass because another family could take it."""
    for name, role in ROLES[op].items():
        if role in ops and role not in family.yaml_op_roles:
            yield f"cannot have '{name}' compiled in; the op runs without an entry"
    for key in family.keys:
        value = options.get(key.name)
        if isinstance(value, str) and value not in key.words:
            yield f"takes {joined(key.words)} for '{key.name}'"
        if isinstance(value, tuple) and len(value) != key.rank:
            yield f"needs {key.rank} numbers in '{key.name}'"
