"""The generator's command line."""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from codegen import paths
from codegen.diagnostics import RefusedError, Report, counted
from codegen.expand import expand
from codegen.generate import generate
from codegen.load import load
from codegen.toolchain.arches import select
from codegen.toolchain.compilers import Compilers, Preferences
from codegen.toolchain.rules import BuiltArch, write_rules


def _configure(options: argparse.Namespace, report: Report) -> None:
    preferences = Preferences(
        options.machine, options.c_compiler, options.hip_compiler, options.cuda_compiler, not options.no_gpu_code
    )
    selection = select(options.arch, options.machine)
    catalog = load(options.file, report)
    finder = Compilers(preferences, options.rules / "compilers.json")
    compilers = {arch.name: finder.for_arch(arch) for arch in selection.arches}
    expansion = expand(catalog, selection.arches, report)
    report.stop_on_errors()
    written = generate(expansion.instances, catalog.element_ops, selection.arches, options.out)
    built = [BuiltArch(arch, compilers[arch.name], written[arch.name]) for arch in selection.arches]
    write_rules(catalog, built, options.out, options.rules)
    counts = Counter(instance.kernel.spec.arch.name for instance in expansion.instances)
    print(counted(len(expansion.instances), "instance"), dict(counts), len(expansion.dropped), "dropped")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python3 -m codegen")
    parser.add_argument("command", choices=["configure"])
    parser.add_argument("file", type=Path, nargs="?", default=paths.SHIPPED_INSTANCES)
    parser.add_argument("--arch", default="all")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--rules", type=Path)
    parser.add_argument("--machine", default=os.uname().machine)
    for name in ("c", "hip", "cuda"):
        parser.add_argument(f"--{name}-compiler", default="")
    parser.add_argument("--no-gpu-code", action="store_true")
    options = parser.parse_args(arguments)
    report = Report()
    try:
        with report.catching():
            _configure(options, report)
        report.stop_on_errors()
    except RefusedError:
        return 1
    finally:
        for diagnostic in report:
            print(diagnostic, file=sys.stderr)
    return 0
