"""One entry of `instances:`, with its named lists, groups and spellings resolved."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from operator import countOf
from typing import TypeAlias

from codegen.diagnostics import InputError, Location, Report, counted, joined, nearest, unknown
from codegen.kernel import Value
from codegen.load import element_ops
from codegen.load.document import MAX_DEPTH, MAX_NODES, List, Node, Scalar, Table, as_items, as_table
from codegen.load.element_ops import ElementOp
from codegen.load.keys import OP_KEY, OPS, ROLES, EntryKey, WordKey, entry_keys

MAX_INSTANCES = 100_000
REQUIRED = ("op", "arch", "dtype", "tile")
BUILT_IN = ""  # in place of a built-in op's name: every instance has those

Choices: TypeAlias = Mapping[str, Mapping[Value, Location]]  # for each key, its values and where each was written


@dataclass(frozen=True)
class Entry:
    location: Location
    op: str
    choices: Choices
    exclusions: tuple[Choices, ...]

    @property
    def arches_named_alone(self) -> list[str]:
        """Those that it has by their own name, and not through a group."""
        locations = self.choices["arch"]
        return [str(arch) for arch, location in locations.items() if countOf(locations.values(), location) == 1]


def check_count(combinations: int, location: Location, report: Report) -> None:
    if combinations > MAX_INSTANCES:
        cause = f"this makes {combinations:,} combinations, past the limit of {MAX_INSTANCES:,} instances"
        report.fatal(location, f"{cause}; shorten a list")


class EntryReader:
    def __init__(self, lists: Mapping[str, Node], ops: Mapping[str, ElementOp | None], report: Report) -> None:
        """An op that is None was defined with a mistake, which has been reported."""
        self._lists = lists
        self._ops = ops
        self._report = report
        self._known_keys = dict.fromkeys(["op", *(name for op in OPS for name in entry_keys(op)), "exclude"])
        self._items_seen = 0
        self._is_sound = True

    def read(self, node: Node) -> Iterator[Entry]:
        """An entry for each of its ops, unless it has a mistake."""
        table = as_table(node, "an entry such as {op: contraction, arch: avx2, dtype: f32, tile: 6x16x256}")
        self._is_sound = True
        self._check_keys(table)
        if "op" not in table.pairs:
            return
        rest = {name: pair for name, pair in table.pairs.items() if name not in ("op", "exclude")}
        for op in map(str, self._values(OP_KEY, self._items(OP_KEY, table.pairs["op"][1]), "")):
            choices = self._choices(op, Table(table.location, rest))
            rules = as_items(table.pairs["exclude"][1]) if "exclude" in table.pairs else []
            exclusions = tuple(self._exclusion(op, rule, choices) for rule in rules)
            if self._is_sound:
                yield Entry(table.location, op, choices, exclusions)

    def _check_keys(self, table: Table) -> None:
        strangers = [key for key, _ in table.pairs.values() if key.text not in self._known_keys]
        for key in strangers:
            self._error(key.location, unknown("key", key.text, self._known_keys))
        meant = {*table.pairs, *(nearest(key.text, self._known_keys) for key in strangers)}
        if missing := [f"'{name}'" for name in REQUIRED if name not in meant]:
            self._error(table.location, f"the entry needs {joined(missing, 'and')}")

    def _choices(self, op: str, table: Table) -> Choices:
        keys = entry_keys(op)
        choices: dict[str, dict[Value, Location]] = {}
        for name, (key, node) in table.pairs.items():
            if name in keys:
                items = self._items(keys[name], node)
                check_count(len(items) * math.prod(map(len, choices.values())), node.location, self._report)
                choices[name] = self._values(keys[name], items, op)
            elif any(name in entry_keys(other) for other in OPS):
                self._error(key.location, f"'{name}' does not apply to {op}; its keys are {joined(keys, 'and')}")
        return choices

    def _exclusion(self, op: str, node: Node, choices: Choices) -> Choices:
        table = as_table(node, "what to exclude, such as {arch: gfx908, dtype: bf16}")
        if not table.pairs:
            self._error(table.location, "this would exclude everything; give it keys, as in {dtype: bf16}")
        for key, _ in table.pairs.values():
            if key.text not in entry_keys(op):
                self._error(key.location, unknown("key", key.text, entry_keys(op)))
            elif key.text not in choices and key.text not in ("layout", "family"):
                self._error(key.location, f"the entry has no '{key.text}' to exclude; list its values there first")
        rule = self._choices(op, table)
        for name, values in rule.items():
            if self._is_sound and name in choices and values.keys().isdisjoint(choices[name]):
                self._report.warning(
                    table.pairs[name][1].location, f"this excludes nothing: the entry has no such {name}"
                )
        return rule

    def _items(self, key: EntryKey, node: Node) -> list[Node]:
        items = list(self._flattened(key, node, depth=0))
        if not items:
            self._error(node.location, f"'{key.name}' is an empty list; give it a value")
        return items

    def _values(self, key: EntryKey, items: list[Node], op: str) -> dict[Value, Location]:
        values: dict[Value, Location] = {}
        is_op = key.name in ROLES.get(op, ())
        for item in items:
            try:
                for value in key.read(item):
                    values.setdefault(self._op(key.name, str(value), item.location) if is_op else value, item.location)
            except InputError as error:
                self._error(item.location, self._explained(key, item, error))
        return values

    def _flattened(self, key: EntryKey, node: Node, depth: int) -> Iterator[Node]:
        self._items_seen += 1
        if self._items_seen > MAX_NODES:
            self._report.fatal(node.location, f"with lists expanded, the YAML passes the limit of {MAX_NODES:,} values")
        if isinstance(node, Scalar) and self._names_list(key, node.text):
            if depth > MAX_DEPTH:
                raise InputError(node.location, f"the list '{node.text}' contains itself, or is nested too deeply")
            yield from self._flattened(key, self._lists[node.text], depth + 1)
        elif isinstance(node, List) and not key.is_item(node):
            for item in node.items:
                yield from self._flattened(key, item, depth + 1)
        else:
            yield node

    def _names_list(self, key: EntryKey, text: str) -> bool:
        """A release may give a key a word that names a user's list. The list wins if it holds that key's values."""
        if text not in self._lists or not (isinstance(key, WordKey) and key.has(text)):
            return text in self._lists
        first = next(iter(as_items(self._lists[text])), None)
        return isinstance(first, Scalar) and (key.has(first.text) or first.text in self._lists)

    def _op(self, key: str, name: str, location: Location) -> str:
        if name not in self._ops:
            if element_ops.BUILT_IN.fullmatch(name.lower()):
                return BUILT_IN
            choices = [*self._ops, "one that you add to element_ops"]
            raise InputError(location, unknown("element op", name, choices, element_ops.BUILT_IN_WORDS))
        op, wanted = self._ops[name], {"a_op": 1, "b_op": 1, "element_op": 2}.get(key)
        if op is None:
            self._is_sound = False
        elif wanted not in (None, len(op.inputs)):
            inputs = counted(len(op.inputs), "input")
            raise InputError(location, f"'{name}' has {inputs}; '{key}' needs an op with {wanted}")
        return name

    def _explained(self, key: EntryKey, item: Node, error: InputError) -> str:
        """A bad value may be the misspelled name of a list."""
        words = key.words if isinstance(key, WordKey) else {}
        if isinstance(item, Scalar) and nearest(item.text, [*words, *self._ops, *self._lists]) in self._lists:
            return unknown("list", item.text, self._lists)
        return error.diagnostic.text

    def _error(self, location: Location, text: str) -> None:
        self._is_sound = False
        self._report.error(location, text)
