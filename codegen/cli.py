"""The generator's command line."""

import argparse
import gc
import math
import os
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from codegen import commands, paths
from codegen.diagnostics import RefusedError, Report, blaming
from codegen.pack.command import build

_Action = Callable[[argparse.Namespace, Report], None]


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    report = Report()
    try:
        with report.catching(), blaming(options.subcommand):
            options.action(options, report)
        report.stop_on_errors()
    except RefusedError:
        return 1
    finally:
        sys.stdout.flush()
        for line in (*report, *report.notes):
            print(line, file=sys.stderr)
    return 0


def run() -> int:
    """`main`, with the settings of a process that does nothing else."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    gc.disable()  # nearly all that is allocated lives to the end, and collecting takes a third of a large run
    try:
        return main()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m codegen", description="Tilewright's kernel generator.")
    subparsers = parser.add_subparsers(dest="subcommand", metavar="COMMAND", required=True)

    def add(name: str, action: _Action, summary: str) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        subparser.set_defaults(action=action)
        return subparser

    check = add("check", commands.check, "find mistakes, count the instances and estimate the build time")
    _add_input(check)
    check.add_argument("--strict", action="store_true", help="fail on warnings too")

    listing = add("list", commands.list_instances, "name the instances")
    _add_input(listing)
    listing.add_argument("--dropped", action="store_true", help="list the combinations that cannot work, and why")
    listing.add_argument("--json", action="store_true", help="print an array of objects, with every parameter")

    show = add("show", commands.show, "print an instance's parameters and source")
    show.add_argument("name", metavar="NAME")
    _add_file(show)

    generate = add("generate", commands.generate_sources, "write the kernels' sources and the tables")
    _add_input(generate)
    generate.add_argument(
        "-o", "--out", type=Path, default=paths.GENERATED, metavar="FOLDER", help="by default generated/"
    )

    _add_build_options(add("build", build, "compile what a YAML adds into a pack, which the library can load"))
    add("schema", commands.print_schema, "print a JSON Schema of the YAML, for editors")
    _add_fit_options(add("fit", commands.fit_workload, "write the smallest YAML that keeps tuned problems fast"))
    sample = add("sample", commands.write_sample, "write a short YAML that has every template, type and arch")
    _add_input(sample)
    _add_output(sample)
    _add_configure_options(add("configure", commands.configure, "generate sources and build rules (CMake runs this)"))
    return parser


def _add_file(parser: argparse.ArgumentParser) -> None:
    default = Path(os.environ.get("TW_INSTANCES") or paths.SHIPPED_INSTANCES)
    about = "the YAML; by default $TW_INSTANCES, or else the shipped file"
    parser.add_argument("file", type=Path, nargs="?", default=default, metavar="FILE", help=about)


def _add_input(parser: argparse.ArgumentParser) -> None:
    _add_file(parser)
    about = "native, all, or a list; by default all, and any others that an entry names"
    parser.add_argument("--arch", "--archs", metavar="ARCHS", help=about)


def _add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--out", type=Path, metavar="FILE", help="by default standard output")


def _add_build_options(parser: argparse.ArgumentParser) -> None:
    _add_file(parser)
    about = "native, all, or a list; by default native, which is this machine's CPU and GPUs"
    parser.add_argument("--arch", "--archs", default="native", metavar="ARCHS", help=about)
    parser.add_argument("-o", "--out", type=Path, metavar="PACK", help="by default FILE's name, with .twpack")
    about = "add the general instances, so that the pack serves a library that lacks its arches"
    parser.add_argument("--standalone", action="store_true", help=about)
    _add_gpu_compilers(parser, os.environ)


def _add_gpu_compilers(parser: argparse.ArgumentParser, defaults: Mapping[str, str]) -> None:
    for option, variable in (("--hip-compiler", "TW_HIP_COMPILER"), ("--cuda-compiler", "TW_CUDA_COMPILER")):
        parser.add_argument(option, default=defaults.get(variable, ""), metavar="PATH", help=variable)
    parser.add_argument("--no-gpu-code", action="store_true", help="compile no GPU kernel, as for the emulator")


def _add_fit_options(parser: argparse.ArgumentParser) -> None:
    _add_file(parser)
    about = "a cache folder, or the output of `tilewright cache show --json` (- for standard input); by default yours"
    parser.add_argument("--cache", metavar="PATH", help=about)
    about = "how much longer than its best time a problem may take (default 5)"
    parser.add_argument("--within", type=_percentage, default=5.0, metavar="PERCENT", help=about)
    parser.add_argument("--command", metavar="PATH", help="the tilewright command, which reads cache folders")
    _add_output(parser)


def _add_configure_options(parser: argparse.ArgumentParser) -> None:
    _add_file(parser)
    parser.add_argument("--arch", default="native", metavar="ARCHS", help="TW_ARCHS")
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="for the sources")
    parser.add_argument("--rules", type=Path, required=True, metavar="FOLDER", help="for what belongs to one build")
    parser.add_argument("--machine", default=os.uname().machine, help="the processor that the C compiler builds for")
    parser.add_argument("--c-compiler", default="", metavar="TEXT", help="its name, version and flags")
    _add_gpu_compilers(parser, {})


def _percentage(text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"expected a percentage from 0 up, such as 5, not {text!r}")
    return value
