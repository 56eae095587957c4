"""The files that belong to one build folder: CMake's rules, the index of tables, and a manifest for tools."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from codegen import paths, tables
from codegen.generate import Written
from codegen.hardware import mma_table
from codegen.hardware.arch import Arch
from codegen.load import Catalog
from codegen.output import Output
from codegen.render import render
from codegen.schema import schema_text
from codegen.subset import sample
from codegen.toolchain.compilers import Compiler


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
    with Output(folder) as output:
        output.write("", "index.c", tables.index([built.arch for built in arches], catalog.element_ops))
        output.write("", "mma_table.c", mma_table.c_source())
        output.write("", "rules.cmake", render("rules.cmake.j2", inputs=catalog.files, arches=arches))
        output.write("", "manifest.json", _manifest(arches, sources))
        output.write("", "instances.schema.json", schema_text())
        output.commit()
    for built in arches:
        _remove_stale_code(built, folder / built.arch.name)


def _manifest(arches: Sequence[BuiltArch], sources: Path) -> str:
    sampled = {instance.name for instance in sample([kernel.instance for built in arches for kernel in built.kernels])}
    records = (
        {
            "name": kernel.instance.name,
            "op": kernel.instance.kernel.spec.op,
            "arch": built.arch.name,
            "family": kernel.instance.kernel.family,
            "dtype": kernel.instance.kernel.dtype_name,
            "in_sample": kernel.instance.always_built or kernel.instance.name in sampled,
            "template": kernel.instance.kernel.template,
            "source": f"{sources}/{built.arch.name}/{kernel.instance.file_name}",
            "entry_points": kernel.instance.entry_points,
            "command": [*built.compiler.command, *kernel.instance.kernel.flags, f"-I{paths.HEADERS}"],
        }
        for built in arches
        for kernel in built.kernels
    )
    return "[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n"


def _remove_stale_code(built: BuiltArch, folder: Path) -> None:
    names = {kernel.instance.name for kernel in built.kernels}
    for path in folder.glob(f"*{tables.CODE_SUFFIX}"):
        if path.stem not in names:
            path.unlink()
