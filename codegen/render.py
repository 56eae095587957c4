"""The fourth stage: an instance's source, and a hash of all that it is compiled from."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import jinja2

from codegen import paths
from codegen.instance import Instance
from codegen.kernel import Kernel
from codegen.load.element_ops import ElementOp

_INCLUDE = re.compile(r'#\s*include "([^"]+)"')


def _cmake_arguments(words: Iterable[object]) -> str:
    return " ".join('"' + re.sub(r'([\\"$;])', r"\\\1", str(word)) + '"' for word in words) or '""'


@cache
def environment() -> jinja2.Environment:
    jinja = jinja2.Environment(
        loader=jinja2.FileSystemLoader([paths.HEADERS, paths.TEMPLATES]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    jinja.filters["cmake"] = _cmake_arguments
    return jinja


def render(template: str, /, **values: object) -> str:
    return environment().get_template(template).render(values)


def short_hash(*parts: str) -> str:
    """64 bits, as a C literal."""
    return "0x" + hashlib.sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()[:16]


@dataclass(frozen=True)
class Source:
    text: str
    headers: tuple[str, ...]  # those that it includes, directly or not
    hash: str


def render_source(instance: Instance, element_ops: Mapping[str, ElementOp]) -> Source:
    kernel = instance.kernel
    text = render("banner.j2", name=instance.name, template=kernel.template)
    cases, calls_others = _op_cases(kernel, element_ops), kernel.general and kernel.spec.arch.backend == "cpu"
    if cases or calls_others:
        text += render("yaml_ops.h.j2", cases=cases, by_role=not kernel.general, calls_others=calls_others)
    text += render(kernel.template, kernel=kernel, name=instance.name)
    headers, headers_hash = _closure(tuple(_INCLUDE.findall(text)))
    return Source(text, headers, short_hash(text, headers_hash, *kernel.flags))


def _op_cases(kernel: Kernel, element_ops: Mapping[str, ElementOp]) -> dict[str, ElementOp]:
    """The ops to compile in, by the value that common/ops.h selects each with."""
    if kernel.general:
        return {str(op.code): op for op in element_ops.values()}
    roles = {"TWK_A": kernel.spec.a_op, "TWK_B": kernel.spec.b_op, "TWK_E": kernel.spec.e_op}
    return {role: element_ops[name] for role, name in roles.items() if name}


@cache
def _closure(included: tuple[str, ...]) -> tuple[tuple[str, ...], str]:
    texts: dict[str, str] = {}
    pending = list(included)
    while pending:
        if (name := pending.pop()) not in texts:
            texts[name] = (paths.HEADERS / name).read_text(encoding="utf-8")
            pending += _INCLUDE.findall(texts[name])
    names = tuple(sorted(texts))
    return names, short_hash(*(texts[name] for name in names))
