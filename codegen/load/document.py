"""A YAML file as a tree of text that knows where each part was written, within fixed limits.

Scalars stay text, so that the key that owns one decides what it means: to YAML, 0x16 would be a number and `no` false.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import yaml

from codegen.diagnostics import InputError, Location, Report, quote

MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_NODES = 150_000  # with each alias counted as what it stands for

_PARSER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_NULLS = ("", "~", "null", "Null", "NULL")


@dataclass(slots=True)
class Scalar:
    location: Location
    text: str
    style: str = ""  # the quote, or the mark of a block, that it was written with


@dataclass(slots=True)
class List:
    location: Location
    items: list["Node"]


@dataclass(slots=True)
class Table:
    location: Location
    pairs: dict[str, tuple[Scalar, "Node"]]


Node: TypeAlias = Scalar | List | Table


def is_null(node: Node) -> bool:
    return isinstance(node, Scalar) and not node.style and node.text in _NULLS


def describe(node: Node) -> str:
    if isinstance(node, Scalar):
        return "nothing" if is_null(node) else quote(node.text)
    return "a list" if isinstance(node, List) else "a mapping"


def as_text(node: Node, what: str) -> str:
    if not isinstance(node, Scalar) or is_null(node):
        raise InputError(node.location, f"expected {what}, but found {describe(node)}")
    return node.text.strip()


def as_table(node: Node, what: str) -> Table:
    if is_null(node):
        return Table(node.location, {})
    if not isinstance(node, Table):
        raise InputError(node.location, f"expected {what}, but found {describe(node)}")
    return node


def as_items(node: Node) -> list[Node]:
    """One value may stand in place of a list."""
    if isinstance(node, List):
        return node.items
    return [] if is_null(node) else [node]


class Reader:
    """Reads one file and those that it includes. The limits on bytes and nodes are for all of them together."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._bytes = 0
        self._nodes = 0
        self._file = ""
        self._events: Iterator[Any] = iter(())
        self._anchors: dict[str, tuple[Node, int, int]] = {}  # a node, how many it holds, and how deep they go
        self._deepest = 0

    def read(self, path: Path) -> Node:
        self._file, self._anchors = str(path), {}
        text = self._text(path).replace("\N{NO-BREAK SPACE}", " ")  # text pasted from a web page has them
        try:
            self._events = iter(_PARSER(text).get_event, None)
            return self._document()
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error, text) from None
        except yaml.reader.ReaderError as error:
            location = self._location_after(text[: text.find(chr(error.character))])
            raise InputError(location, f"the character U+{error.character:04X} is not allowed; remove it") from None

    def _text(self, path: Path) -> str:
        try:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise InputError(Location(self._file), f"cannot read the file: {error.strerror}") from None
        self._bytes += len(data)
        if self._bytes > MAX_BYTES:
            raise InputError(Location(self._file), f"the YAML is larger than the limit of {MAX_BYTES:,} bytes")
        return data.decode(json.detect_encoding(data), errors="replace")  # only comments can hold more than ASCII

    def _document(self) -> Node:
        root: Node | None = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                node = self._node(event, depth=1)
                if root is not None and not is_null(node):
                    raise InputError(node.location, "a file holds one YAML document; remove the '---' before this")
                root = root or node
        return root or Scalar(Location(self._file), "")

    def _node(self, event: Any, depth: int) -> Node:
        location = self._location(event.start_mark)
        if isinstance(event, yaml.ScalarEvent) and not (event.anchor or event.tag):  # nearly every node, so it is quick
            self._count(location, 1, depth)
            return Scalar(location, event.value, event.style or "")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), location, depth)
        if event.tag and event.tag.rpartition(":")[2] not in ("str", "int", "float", "bool", "seq", "map", "merge"):
            raise InputError(location, f"the tag {quote(event.tag)} means nothing here; remove it")
        nodes_before, deepest_outside, self._deepest = self._nodes, self._deepest, 0
        self._count(location, 1, depth)
        node: Node
        if isinstance(event, yaml.ScalarEvent):
            node = Scalar(location, event.value, event.style or "")
        elif isinstance(event, yaml.SequenceStartEvent):
            node = List(location, list(self._children(depth)))
        else:
            node = self._table(location, self._children(depth))
        if event.anchor:
            self._anchors[event.anchor] = (node, self._nodes - nodes_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_outside)
        return node

    def _children(self, depth: int) -> Iterator[Node]:
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield self._node(event, depth + 1)

    def _alias(self, anchor: str, location: Location, depth: int) -> Node:
        if anchor not in self._anchors:
            raise InputError(location, f"no anchor {quote('&' + anchor)} is complete before this alias")
        node, nodes, height = self._anchors[anchor]
        self._count(location, nodes, depth + height)
        return node

    def _count(self, location: Location, nodes: int, depth: int) -> None:
        self._nodes += nodes
        if depth > self._deepest:
            self._deepest = depth
        if self._nodes > MAX_NODES:
            raise InputError(location, f"with aliases expanded, the YAML passes the limit of {MAX_NODES:,} values")
        if depth > MAX_DEPTH:
            raise InputError(location, f"the YAML is nested deeper than the limit of {MAX_DEPTH} levels")

    def _table(self, location: Location, children: Iterator[Node]) -> Table:
        pairs: dict[str, tuple[Scalar, Node]] = {}
        for key, value in zip(children, children, strict=True):
            if not isinstance(key, Scalar):
                self._report.error(key.location, f"expected a key, but found {describe(key)}")
            elif key.text in pairs:
                line = pairs[key.text][0].location.line
                self._report.error(
                    key.location, f"duplicate key {quote(key.text)}; merge it with the one on line {line}"
                )
            else:
                pairs[key.text] = (key, value)
        if "<<" in pairs:
            for merged in as_items(pairs.pop("<<")[1]):
                pairs = as_table(merged, "a mapping to merge").pairs | pairs
        return Table(location, pairs)

    def _syntax_error(self, error: yaml.MarkedYAMLError, text: str) -> InputError:
        location = self._location(error.problem_mark)
        message = f"this is not valid YAML: {error.problem}"
        if error.context and error.context_mark and error.context_mark.line + 1 != location.line:
            message += f" {error.context} that starts on line {error.context_mark.line + 1}"
        line = "".join(text.split("\n")[location.line - 1 : location.line])
        if "\t" in line[: location.column]:
            message += "; indent with spaces, not tabs"
        elif line.startswith("```"):
            message += "; remove the Markdown fence"
        elif "expr" in line:
            message += "; put the expression in quotes"
        return InputError(location, message)

    def _location(self, mark: Any) -> Location:
        return Location(self._file, mark.line + 1, mark.column + 1)

    def _location_after(self, text: str) -> Location:
        return Location(self._file, text.count("\n") + 1, len(text) - text.rfind("\n"))
