"""What each of the generator's commands does."""

import json
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from codegen import summary
from codegen.diagnostics import InputError, Report, counted, unknown
from codegen.expand import Expansion, expand
from codegen.fit import fit
from codegen.fit.timings import read_timings, timing_files
from codegen.generate import generate
from codegen.hardware import ARCHES
from codegen.load import Catalog, load
from codegen.output import replace_file
from codegen.render import render_source
from codegen.schema import schema_text
from codegen.subset import sample, yaml_text
from codegen.toolchain.arches import select
from codegen.toolchain.compilers import Compilers, Preferences
from codegen.toolchain.rules import BuiltArch, write_rules


def check(options: Namespace, report: Report) -> None:
    _, expansion = _expanded(options.file, options.arch, report)
    _print([*summary.table(expansion), "", *summary.totals(expansion)])
    if options.strict and any(report):
        raise InputError(None, "with --strict, the warnings above are errors")


def list_instances(options: Namespace, report: Report) -> None:
    _, expansion = _expanded(options.file, options.arch, report)
    if options.json:
        records = [item.record() for item in (expansion.dropped if options.dropped else expansion.instances)]
        print(json.dumps(records, indent=1))
    elif options.dropped:
        _print(f"{drop.entry.location}: {drop}" for drop in expansion.dropped)
    else:
        _print(instance.name for instance in expansion.instances)
        report.notes += summary.totals(expansion)


def show(options: Namespace, report: Report) -> None:
    arches = ",".join(name for name in ARCHES if f"_{name}_" in options.name) or None
    catalog, expansion = _expanded(options.file, arches, report)
    instances = {instance.name: instance for instance in expansion.instances}
    if options.name not in instances:
        raise InputError(None, unknown("instance", options.name, ["a name that `list` prints"], instances))
    instance = instances[options.name]
    parameters = (f" * {key}: {value}" for key, value in instance.parameters().items())
    _print(["/* Parameters, given and derived:", *parameters, " */"])
    print(render_source(instance, catalog.element_ops).text, end="")


def generate_sources(options: Namespace, report: Report) -> None:
    catalog, expansion = _expanded(options.file, options.arch, report)
    generate(expansion, catalog.element_ops, options.out)
    _print([f"wrote {summary.by_arch(expansion)} to {options.out}", *summary.totals(expansion)])


def configure(options: Namespace, report: Report) -> None:
    selection = select(f"generic,{options.arch}", options.machine)
    preferences = Preferences(
        options.machine, options.c_compiler, options.hip_compiler, options.cuda_compiler, not options.no_gpu_code
    )
    finder = Compilers(preferences, options.rules / "tilewright-compilers.json")
    compilers = finder.for_arches(selection.arches, selection.found_gpus, report)
    catalog, expansion = _expanded(options.file, ",".join(map(str, compilers)), report)
    written = generate(expansion, catalog.element_ops, options.out)
    built = [BuiltArch(arch, compiler, written[arch.name]) for arch, compiler in compilers.items()]
    write_rules(catalog, built, options.out, options.rules)
    _print([f"building for {summary.by_arch(expansion)}", *selection.notes, *summary.totals(expansion)])


def print_schema(_options: Namespace, _report: Report) -> None:
    print(schema_text(), end="")


def fit_workload(options: Namespace, report: Report) -> None:
    timings = read_timings(options.cache, options.command)
    catalog, expansion = _expanded(options.file, ",".join(ARCHES), report)
    result = fit(timings, expansion.instances, options.within, report)
    heading = f"Fitted to {counted(result.problems, 'tuned problem')}, each within {options.within:g}% of its best."
    _write(
        yaml_text(heading, result.instances, catalog.element_ops),
        options.out,
        [*catalog.files, *timing_files(options.cache)],
    )
    kept = f"kept {counted(len(result.instances), 'instance')} for {counted(result.problems, 'problem')}"
    report.notes.append(f"{kept}; the worst takes {result.worst_slowdown - 1:.1%} longer")
    if not result.is_smallest:
        report.notes.append("the search stopped early, so a slightly smaller set may exist")


def write_sample(options: Namespace, report: Report) -> None:
    catalog, expansion = _expanded(options.file, options.arch, report)
    heading = "A sample with every template, type and arch."
    _write(yaml_text(heading, sample(expansion.instances), catalog.element_ops), options.out, catalog.files)


def _expanded(file: Path, arches: str | None, report: Report) -> tuple[Catalog, Expansion]:
    catalog = load(file, report)
    if arches is None:
        arches = ",".join({"all", *(arch for entry in catalog.entries for arch in entry.arches_named_alone)})
    expansion = expand(catalog, select(arches, machine=None).arches, report)
    report.stop_on_errors()
    return catalog, expansion


def _write(text: str, file: Path | None, inputs: Iterable[Path]) -> None:
    if file:
        replace_file(file, text, inputs)
    else:
        print(text, end="")


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        print(line)
