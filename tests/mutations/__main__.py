"""Plants faults in copies of the GPU kernels, one at a time, and fails unless `tilewright selftest --quick` catches
each. See docs/emulator.md."""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from tests.emulator import toolchain
from tests.mutations import catalog
from tests.mutations.catalog import Fault
from tests.mutations.devices import Emulator, Hopper

SYMPTOM = re.compile(r"^emulator: .*thread \d+: (.*)|runtime error: (.*)|Sanitizer: (.*)|^FAILED.*\n.*\n +(.*)", re.M)
NEVER_RAN = re.compile(r"was not checked|undefined symbol|emulator: \S+\.so|out of memory|OUT_OF_MEMORY")


def choose_device(fault: Fault, has_gpu: bool) -> type[Emulator | Hopper] | str:
    """Or else why there is none."""
    if "sm_90a" in fault.instance and has_gpu and not fault.is_race:
        return Hopper
    if "wgmma" in fault.instance:
        return "it needs a Hopper GPU"
    return toolchain.missing_requirement() or Emulator


def try_fault(fault: Fault, device: Emulator | Hopper) -> tuple[str, str]:
    """The outcome, and what shows it."""
    try:
        with tempfile.TemporaryDirectory(prefix="tilewright-mutant-") as folder:
            result = device.run(catalog.plant(fault, device.build.generated_dir, Path(folder)))
    except (catalog.StaleError, toolchain.CompileError, subprocess.TimeoutExpired) as error:
        return "ERROR", str(error)
    if result.returncode == 0:
        return "SURVIVED", result.stdout.splitlines()[-1]
    output = result.stderr + result.stdout
    if (symptom := SYMPTOM.search(output)) and not NEVER_RAN.search(output):
        return "caught", "".join(symptom.groups(""))[:100]
    return "ERROR", f"{output}exit status {result.returncode}"


def try_all(faults: list[Fault], device: Emulator | Hopper, jobs: int) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    originals = {fault.instance: replace(fault, edit=None) for fault in faults}.values()
    with ThreadPoolExecutor(jobs) as pool:
        for original, (outcome, sign) in zip(
            originals, pool.map(lambda one: try_fault(one, device), originals), strict=True
        ):
            if outcome != "SURVIVED":
                sys.exit(f"{original.instance} fails with no fault planted: {sign}")
        for fault, (outcome, sign) in zip(faults, pool.map(lambda one: try_fault(one, device), faults), strict=True):
            print(f"{outcome:9} {fault} ({sign})", flush=True)
            outcomes[outcome] += 1
    return outcomes


def parse_arguments(families: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/mutate", description=__doc__)
    parser.add_argument("--family", action="append", choices=families, help="only this family's faults; repeatable")
    parser.add_argument("--name", action="append", metavar="GLOB", help="only faults with such names; repeatable")
    parser.add_argument("--sample", type=int, metavar="COUNT", help="only so many of those that can be tried here")
    parser.add_argument("--seed", type=int, default=0, help="of the sample")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--build", type=Path, default=toolchain.ROOT / "build" / "mutate", metavar="FOLDER")
    return parser.parse_args()


def main() -> int:
    faults = list(catalog.load())
    arguments = parse_arguments(sorted({fault.family for fault in faults}))
    faults = [fault for fault in faults if not arguments.family or fault.family in arguments.family]
    faults = [fault for fault in faults if any(fnmatch(fault.name, glob) for glob in arguments.name or ["*"])]
    has_gpu = Hopper.is_present()
    devices = {fault: choose_device(fault, has_gpu) for fault in faults}
    if arguments.sample is not None:
        possible = [fault for fault in faults if not isinstance(devices[fault], str)]
        faults = random.Random(arguments.seed).sample(possible, min(arguments.sample, len(possible)))

    outcomes: Counter[str] = Counter()
    for kind in (Emulator, Hopper):
        if share := [fault for fault in faults if devices[fault] is kind]:
            device = kind(arguments.build.resolve() / kind.__name__.lower(), arguments.jobs)
            outcomes += try_all(share, device, arguments.jobs)
    untried = [fault for fault in faults if isinstance(devices[fault], str)]
    for fault in untried:
        print(f"NOT TRIED {fault} ({devices[fault]})")
    print(
        f"{outcomes['caught']} caught, {outcomes['SURVIVED']} survived, {outcomes['ERROR']} errors, "
        f"{len(untried)} not tried"
    )
    if not outcomes:
        sys.exit("no fault was tried")
    return 0 if outcomes["caught"] == outcomes.total() else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except toolchain.CompileError as error:
        sys.exit(str(error))
