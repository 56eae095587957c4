"""The first stage: from a YAML file, and those that it includes, to entries and element ops."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from codegen import paths
from codegen.diagnostics import InputError, Report, quote, unknown
from codegen.load import element_ops
from codegen.load.document import Node, Reader, Scalar, Table, as_items, as_table, as_text
from codegen.load.element_ops import ElementOp, read_element_op
from codegen.load.entries import Entry, EntryReader, check_count
from codegen.load.products import combinations

VERSION = 1
MAX_FILES = 64

IGNORED_KEY = re.compile(r"^(x-|\.|\$)")  # a place to keep anchors
SECTIONS = {
    "version": "The version of this format.",
    "include": "Files to extend. Each is looked for beside this one, then among the shipped ones.",
    "lists": "Named lists. A name stands for its values wherever an entry takes a value.",
    "element_ops": "Operations on elements, which problems and entries refer to by name.",
    "instances": "What to build. An entry is the cross product of its lists.",
}


@dataclass(frozen=True)
class Catalog:
    files: tuple[Path, ...]
    element_ops: Mapping[str, ElementOp]  # sorted by name
    entries: tuple[Entry, ...]


def load(path: Path, report: Report) -> Catalog:
    """What has a mistake is reported and left out."""
    files = _Files(report)
    files.add(path)
    ops = _element_ops(files, report)
    reader = EntryReader(_lists(files, ops, report), ops, report)
    entries: list[Entry] = []
    total = 0
    for item in (item for node in files.sections("instances") for item in as_items(node)):
        with report.catching():
            for entry in reader.read(item):
                entries.append(entry)
                total += combinations(entry)
        check_count(total, item.location, report)
    return Catalog(tuple(files.seen), {name: op for name, op in sorted(ops.items()) if op}, tuple(entries))


class _Files:
    """Each file once, after those that it includes. One that cannot be read ends the run."""

    def __init__(self, report: Report) -> None:
        self.seen: list[Path] = []
        self._report = report
        self._reader = Reader(report)
        self._tables: list[Table] = []
        self._open: list[Path] = []

    def add(self, path: Path) -> None:
        self.seen.append(real := Path(os.path.realpath(path)))
        table = as_table(self._reader.read(path), "a mapping with 'version' and 'instances'")
        self._check_sections(table)
        self._open.append(real)
        for node in as_items(table.pairs["include"][1]) if "include" in table.pairs else ():
            included = self._find(node, path)
            if included.resolve() not in self.seen:
                self.add(included)
        self._open.pop()
        self._tables.append(table)

    def sections(self, name: str) -> Iterator[Node]:
        return (table.pairs[name][1] for table in self._tables if name in table.pairs)

    def definitions(self, section: str) -> Iterator[tuple[Scalar, Node]]:
        for node in self.sections(section):
            with self._report.catching():
                yield from as_table(node, "a mapping from names to their definitions").pairs.values()

    def _check_sections(self, table: Table) -> None:
        if not table.pairs:
            raise InputError(table.location, "the file is empty; it needs 'version: 1' and 'instances:'")
        if "version" in table.pairs:
            node = table.pairs["version"][1]
            if (version := as_text(node, f"the version, {VERSION}")) not in (f"{VERSION}", f"{VERSION}.0"):
                raise InputError(node.location, f"this generator reads version {VERSION}, not {quote(version)}")
        for key, _ in table.pairs.values():
            if key.text not in SECTIONS and not IGNORED_KEY.match(key.text):
                self._report.error(key.location, unknown("key", key.text, SECTIONS))

    def _find(self, node: Node, including: Path) -> Path:
        name = as_text(node, "the name of a file")
        if len(self.seen) == MAX_FILES:
            raise InputError(node.location, f"the includes pass the limit of {MAX_FILES} files")
        found = [folder / name for folder in (including.parent, paths.SHIPPED) if os.path.isfile(folder / name)]
        if not found:
            places = f"beside {including} or among the shipped files in {paths.SHIPPED}"
            raise InputError(node.location, f"there is no file {quote(name)} {places}")
        # A user's own instances.yaml may include the shipped file of that name.
        others = [path for path in found if path.resolve() not in self._open]
        if not others:
            raise InputError(node.location, f"{quote(name)} includes itself; remove this include")
        return others[0]


def _element_ops(files: _Files, report: Report) -> dict[str, ElementOp | None]:
    ops: dict[str, ElementOp | None] = {}
    for key, node in files.definitions("element_ops"):
        earlier = ops.setdefault(key.text, None)
        if len(ops) > element_ops.MAX_OPS:
            raise InputError(key.location, f"the element ops pass the limit of {element_ops.MAX_OPS}")
        with report.catching():
            op = read_element_op(key, node, report)
            if earlier and earlier != op:
                raise InputError(key.location, f"'{op.name}' has another definition at {earlier.location}; rename one")
            if twin := next((each for each in ops.values() if each and each.code == op.code and each != op), None):
                raise InputError(key.location, f"'{op.name}' happens to have the hash of '{twin.name}'; rename one")
            ops[key.text] = op
    return ops


def _lists(files: _Files, ops: Mapping[str, object], report: Report) -> dict[str, Node]:
    lists: dict[str, Node] = {}
    for key, node in files.definitions("lists"):
        name = key.text
        if not element_ops.NAME.fullmatch(name.replace("-", "_")):
            report.error(key.location, f"{quote(name)} cannot name a list; use a letter, then letters, digits and '_'")
        elif name in ops or element_ops.BUILT_IN.fullmatch(name):
            report.error(key.location, f"'{name}' already has a meaning as a value; give the list another name")
        elif name in lists:
            report.error(key.location, f"the list '{name}' is already defined at {lists[name].location}; rename one")
        else:
            lists[name] = node
    return lists
