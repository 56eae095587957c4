"""What ties a pack to a library: the hash that both must have, and the objects that CPU kernels share."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from codegen import paths
from codegen.render import render, short_hash

VERSION = "0.1.0"

_SOURCE_SUFFIXES = (".py", ".h", ".j2", ".toml")
_DECLARATION = re.compile(r"^extern const (\w+) (twk_\w+);", re.MULTILINE)
_DEFINITION = re.compile(r"^const \w+ (twk_\w+) =", re.MULTILINE)


def abi_hash() -> str:
    """Of the whole generator. A kernel and its host code agree on more than their structs, such as the order of a
    grid, and none of that can change on the host's side alone."""
    sources = (path for path in paths.PACKAGE.rglob("[!.]*") if path.suffix in _SOURCE_SUFFIXES)
    files = sorted((path.relative_to(paths.PACKAGE).as_posix(), path.read_text(encoding="utf-8")) for path in sources)
    return short_hash(*(part for file in files for part in file)).removeprefix("0x")


def family_folders() -> list[str]:
    return sorted(path.parent.name for path in paths.HEADERS.glob("*/args.h"))


@dataclass(frozen=True, slots=True, order=True)
class Symbol:
    """An object that one CPU kernel defines and others use."""

    name: str
    c_type: str


def used_symbols(source: str) -> tuple[Symbol, ...]:
    return tuple(Symbol(name, c_type) for c_type, name in _DECLARATION.findall(source))


def defined_names(source: str) -> list[str]:
    return _DEFINITION.findall(source)


def library_side(symbols: Iterable[Symbol]) -> str:
    return render("abi.c.j2", abi=abi_hash(), folders=family_folders(), exports=sorted(set(symbols)))
