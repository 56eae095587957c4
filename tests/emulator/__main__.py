"""Runs programs, and checks instances, on emulated AMD GPUs. See docs/emulator.md."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tests.emulator import kernels, machine, sweep, toolchain

DEFAULT_BUILD = toolchain.ROOT / "build" / "emulated"


def run(arguments: argparse.Namespace) -> int:
    with machine.emulate_build(arguments.devices, machine.Build(arguments.build), rocm=arguments.rocm) as environment:
        return subprocess.run(arguments.program, env=environment).returncode


def check(arguments: argparse.Namespace) -> int:
    build = machine.Build(arguments.build) if arguments.build else machine.build_every_amd_instance(DEFAULT_BUILD)
    instances = sweep.select(sweep.amd_instances(build), arguments.match, arguments.sample)
    if not instances:
        sys.exit(f"no AMD instance of {build.folder} matches")
    failed = sweep.Sweep(build, [] if arguments.thorough else ["--quick"]).run(instances, arguments.jobs)
    print(sweep.report(instances, failed))
    return 1 if failed else 0


def provide(arguments: argparse.Namespace) -> int:
    source = kernels.find_source(arguments.generated_dir, arguments.arch, arguments.entry_point)
    kernels.provide(arguments.entry_point, source, arguments.cache_dir, arguments.folder)
    return 0


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="python3 -m tests.emulator", description=__doc__)
    commands = top.add_subparsers(required=True)

    command = commands.add_parser("run", help="run a program that sees the emulated GPUs as hip:0, hip:1, ...")
    command.add_argument("--rocm", type=int, choices=(5, 6, 7), default=7, help="the version of the HIP runtime")
    command.add_argument("build", type=Path, help="the build folder")
    command.add_argument("devices", help='such as "gfx942", "gfx90a,gfx1100" or, with 38 compute units, "gfx942/38"')
    command.add_argument("program", nargs=argparse.REMAINDER, help="the program and its arguments")
    command.set_defaults(action=run)

    command = commands.add_parser("check", help="check every AMD instance against the reference")
    command.add_argument("build", type=Path, nargs="?", help="a build folder; by default every AMD arch is built")
    command.add_argument("--match", action="append", default=[], metavar="GLOB", help="only instances with such names")
    command.add_argument("--sample", action="store_true", help="only a few, with every template, type and arch")
    command.add_argument("--thorough", action="store_true", help="all of selftest's problems, not just the quick ones")
    command.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    command.set_defaults(action=check)

    command = commands.add_parser("provide", help="compile one kernel for the host; the HIP double calls this")
    for name in ("generated_dir", "cache_dir", "folder"):
        command.add_argument(name, type=Path)
    command.add_argument("arch")
    command.add_argument("entry_point")
    command.set_defaults(action=provide)
    return top


def main() -> int:
    arguments = parser().parse_args()
    if arguments.action is not provide and (reason := toolchain.missing_requirement()):
        sys.exit(reason)
    try:
        return int(arguments.action(arguments))
    except toolchain.CompileError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    sys.exit(main())
