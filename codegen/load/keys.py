"""The keys of an entry: how each one's values are spelled, for the loader and for the JSON Schema alike."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from codegen.diagnostics import InputError, counted, joined, quote, unknown
from codegen.families import all_families
from codegen.hardware import ARCHES
from codegen.hardware.dtypes import DTYPES
from codegen.kernel import LAYOUTS, Kernel, Key, Shape, Value
from codegen.load.document import List, Node, Scalar, as_text

MAX_NUMBER = 65_536
OPS = ("contraction", "transpose", "elementwise")  # in the order of tw_op

# As CBLAS names them for row-major matrices: "n" is A as M x K or B as K x N, and "t" is the transpose.
BLAS_LAYOUTS = {"nn": "mk_kn", "nt": "mk_nk", "tn": "km_kn", "tt": "km_nk"}

_DTYPE_ALIASES = {alias: dtype.name for dtype in DTYPES.values() for alias in dtype.aliases}
_DIGITS = re.compile(r"[0-9]+")
_SHAPE = re.compile(r"[0-9]+(?:\s*[xX\u00d7*]\s*[0-9]+)*")
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class EntryKey:
    """A key whose values are any text."""

    name: str
    help: str

    def read(self, node: Node) -> tuple[Value, ...]:
        """What one item stands for: several values, if it names a group."""
        return (as_text(node, f"a name for '{self.name}'"),)

    def is_item(self, node: List) -> bool:
        """Whether this list is one item, and not a list of them."""
        return False

    def schema(self) -> dict[str, Any]:
        return {"type": "string"}


@dataclass(frozen=True)
class WordKey(EntryKey):
    words: Mapping[str, tuple[str, ...]]
    aliases: Mapping[str, str]

    def has(self, text: str) -> bool:
        return text.lower() in self.words or text.lower() in self.aliases

    def read(self, node: Node) -> tuple[Value, ...]:
        text = as_text(node, f"a name for '{self.name}'")
        word = self.aliases.get(text.lower(), text.lower())
        if word not in self.words:
            raise InputError(node.location, unknown(self.name, text, self.words, self.aliases))
        return self.words[word]

    def schema(self) -> dict[str, Any]:
        return {"enum": [*self.words, *self.aliases]}


class IntKey(EntryKey):
    def read(self, node: Node) -> tuple[Value, ...]:
        text = as_text(node, f"a number for '{self.name}'")
        if not _DIGITS.fullmatch(text):
            raise InputError(node.location, f"'{self.name}' is a whole number from 1 up, not {quote(text)}")
        return _numbers(self.name, text, node)

    def schema(self) -> dict[str, Any]:
        return {"type": "integer", "minimum": 1, "maximum": MAX_NUMBER}


class BoolKey(EntryKey):
    def read(self, node: Node) -> tuple[Value, ...]:
        text = as_text(node, "true or false")
        if text.lower() not in _TRUTHS:
            raise InputError(node.location, f"'{self.name}' is true or false, not {quote(text)}")
        return (_TRUTHS[text.lower()],)

    def schema(self) -> dict[str, Any]:
        return {"type": "boolean"}


@dataclass(frozen=True)
class ShapeKey(EntryKey):
    ranks: tuple[int, ...]

    def read(self, node: Node) -> tuple[Value, ...]:
        if isinstance(node, List):
            text = "x".join(as_text(item, "a number") for item in node.items)
        else:
            text = as_text(node, "a shape")
        if not _SHAPE.fullmatch(text):
            raise InputError(node.location, f"'{self.name}' is a shape such as {self._example}, not {quote(text)}")
        shape = _numbers(self.name, text, node)
        if len(shape) not in self.ranks:
            cause = f"{quote(text)} has {counted(len(shape), 'number')}"
            raise InputError(node.location, f"{cause}; '{self.name}' needs {joined(self.ranks)}, as in {self._example}")
        return (shape,)

    @property
    def _example(self) -> str:
        return "x".join((("128", "64", "32") if self.name == "tile" else "222")[: self.ranks[-1]])

    def is_item(self, node: List) -> bool:
        is_numbers = all(isinstance(item, Scalar) and _DIGITS.fullmatch(item.text) for item in node.items)
        return is_numbers and bool(node.items) and (len(node.items) in self.ranks or 1 not in self.ranks)

    def schema(self) -> dict[str, Any]:
        number = {"type": "integer", "minimum": 1, "maximum": MAX_NUMBER}
        repeats = f"{{{self.ranks[0] - 1},{self.ranks[-1] - 1}}}"
        text = {"type": "string", "pattern": f"^{_SHAPE.pattern.removesuffix('*')}{repeats}$"}
        numbers = {"type": "array", "items": number, "minItems": self.ranks[0], "maxItems": self.ranks[-1]}
        return {"anyOf": [text, numbers, *([number] if 1 in self.ranks else [])]}


def _numbers(name: str, text: str, node: Node) -> Shape:
    numbers = tuple(map(int, _DIGITS.findall(text))) if len(text) < 100 else (0,)
    if min(numbers) < 1 or max(numbers) > MAX_NUMBER:
        raise InputError(node.location, f"numbers in '{name}' go from 1 to {MAX_NUMBER:,}, not {quote(text)}")
    return numbers


def _words(name: str, help_text: str, words: Iterable[str], aliases: Mapping[str, str] | None = None) -> WordKey:
    return WordKey(name, help_text, {word: (word,) for word in words}, aliases or {})


@cache
def arch_names() -> dict[str, tuple[str, ...]]:
    """Each arch and each group, and the arches that it stands for."""
    names: dict[str, tuple[str, ...]] = {name: (name,) for name in ARCHES}
    for arch in ARCHES.values():
        for group in dict.fromkeys((*arch.groups, arch.backend, *(["gpu"] if arch.backend != "cpu" else []), "all")):
            names[group] = (*names.get(group, ()), arch.name)
    return names


@cache
def _families_of(op: str) -> list[type[Kernel]]:
    return [
        family
        for family in all_families()
        if any(family.serves(op, arch, dtype) for arch in ARCHES.values() for dtype in DTYPES.values())
    ]


def _family_key(key: Key, namesakes: list[Key]) -> EntryKey:
    if key.kind == "word":
        words = [word for namesake in namesakes for word in namesake.words]
        return _words(
            key.name, key.help, words, {alias: name for alias, name in _DTYPE_ALIASES.items() if name in words}
        )
    if key.kind == "shape":
        return ShapeKey(key.name, key.help, tuple(sorted({namesake.rank for namesake in namesakes})))
    return (IntKey if key.kind == "int" else BoolKey)(key.name, key.help)


OP_KEY = _words("op", "The operation.", OPS)

# The key that names each of a Spec's element ops.
ROLES = {
    "contraction": {"a_op": "a_op", "b_op": "b_op", "epilogue": "e_op"},
    "transpose": {"a_op": "a_op"},
    "elementwise": {"a_op": "a_op", "b_op": "b_op", "element_op": "e_op"},
}
_ROLE_HELP = {
    "a_op": "An op from element_ops to compile in, applied to each element of A.",
    "b_op": "An op from element_ops to compile in, applied to each element of B.",
    "epilogue": "An op from element_ops to compile in, applied to each sum and the D tensors.",
    "element_op": "An op from element_ops to compile in, which combines A and B.",
}


@cache
def entry_keys(op: str) -> dict[str, EntryKey]:
    """The keys that an entry for `op` may have, beside `op` and `exclude`."""
    families = _families_of(op)
    ranks = sorted({rank for family in families for rank in family.tile_ranks})
    keys: list[EntryKey] = [
        WordKey("arch", "The arches, or groups of them, to build for.", arch_names(), {}),
        _words("dtype", "The type that the kernel computes with.", DTYPES, _DTYPE_ALIASES),
        ShapeKey("tile", "What one block computes at a time: M x N x K in a contraction.", tuple(ranks or [3])),
        _words("family", "The kind of kernel. By default, the fastest that has the arch and type.",
               (family.family for family in families)),
        *(EntryKey(name, _ROLE_HELP[name]) for name in ROLES[op]),
    ]  # fmt: skip
    if op == "contraction":
        keys.append(
            _words("layout", "A's and B's modes, contiguous last. By default, all four.", LAYOUTS, BLAS_LAYOUTS)
        )
    by_name: dict[str, list[Key]] = {}
    for key in (key for family in families for key in family.keys):
        by_name.setdefault(key.name, []).append(key)
    keys += [_family_key(namesakes[0], namesakes) for _, namesakes in sorted(by_name.items())]
    return {key.name: key for key in keys}
