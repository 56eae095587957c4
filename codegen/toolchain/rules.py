"""The files that belong to one build folder: CMake's rules, the index of tables, and a manifest for tools."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from codegen import abi, paths, tables
from codegen.generate import Written
from codegen.hardware.arch import Arch
from codegen.load import Catalog
from codegen.output import Output, is_generated
from codegen.render import render
from codegen.schema import schema_text
from codegen.subset import representatives
from codegen.toolchain.compilers import Compiler
from codegen.toolchain.resources import REPORT_SUFFIX

_RULES, _MANIFEST = "rules.cmake", "manifest.json"


@dataclass(frozen=True)
class BuiltArch:
    arch: Arch
    compiler: Compiler
    kernels: Sequence[Written]

    def files_by_rule(self) -> dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]]:
        """Kernels that have the same flags and headers."""
        files: dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = {}
        for kernel in self.kernels:
            rule = (tuple(kernel.instance.kernel.flags), kernel.headers)
            files.setdefault(rule, []).append(kernel.instance.file_name)
        return files


def write_rules(catalog: Catalog, arches: Sequence[BuiltArch], sources: Path, folder: Path) -> None:
    earlier = _listed_kernels(folder)
    symbols = (symbol for built in arches for kernel in built.kernels for symbol in kernel.symbols)
    with Output(folder) as output:
        output.write("", "index.c", tables.index([built.arch for built in arches], catalog.element_ops))
        output.write("", "abi.c", abi.library_side(symbols))
        output.write("", _RULES, render("rules.cmake.j2", inputs=catalog.files, arches=arches))
        output.write("", _MANIFEST, _manifest(arches, sources), marked_by=_RULES)
        output.write("", "instances.schema.json", schema_text(), marked_by=_RULES)
        output.commit()
    current = {kernel.instance.name for built in arches for kernel in built.kernels}
    for arch, name in earlier:
        if name not in current and any(built.arch.name == arch for built in arches):
            for suffix in (tables.CODE_SUFFIX, REPORT_SUFFIX):
                (folder / arch / f"{name}{suffix}").unlink(missing_ok=True)


def _manifest(arches: Sequence[BuiltArch], sources: Path) -> str:
    instances = [kernel.instance for built in arches for kernel in built.kernels]
    sampled = {instance.name for instance in representatives(instances)}
    records = (
        {
            "name": kernel.instance.name,
            "op": kernel.instance.kernel.spec.op,
            "arch": built.arch.name,
            "family": kernel.instance.kernel.family,
            "dtype": kernel.instance.kernel.dtype_name,
            "in_sample": kernel.instance.name in sampled,
            "template": kernel.instance.kernel.template,
            "source": f"{sources}/{built.arch.name}/{kernel.instance.file_name}",
            "entry_points": kernel.instance.entry_points,
            "command": [*built.compiler.command, *kernel.instance.kernel.flags, f"-I{paths.HEADERS}"],
        }
        for built in arches
        for kernel in built.kernels
    )
    return "[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n"


def _listed_kernels(folder: Path) -> list[tuple[str, str]]:
    """The arch and name of each kernel that the last run had the build compile."""
    if not (is_generated(folder / _RULES) and (folder / _MANIFEST).exists()):
        return []
    return [(record["arch"], record["name"]) for record in json.loads((folder / _MANIFEST).read_bytes())]
