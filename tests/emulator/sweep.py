"""Checks every AMD instance of a build with `tilewright selftest`, on emulated GPUs. Passes are recorded, so a sweep
that was stopped carries on."""

import hashlib
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import groupby
from pathlib import Path

from tests.emulator import kernels, machine, toolchain

BATCH_SIZE = 24
SECONDS_FOR_AN_INSTANCE = 120


@dataclass(frozen=True)
class Instance:
    name: str
    in_sample: bool  # between them, these have every template, type and arch
    source: kernels.Source
    entry_points: Sequence[str]


def amd_instances(build: machine.Build) -> list[Instance]:
    records = json.loads((build.folder / "tilewright_kernels" / "manifest.json").read_text())
    return [
        Instance(
            name=record["name"],
            in_sample=record["in_sample"],
            source=kernels.Source(Path(record["source"]), record["arch"]),
            entry_points=record["entry_points"],
        )
        for record in records
        if record["source"].endswith(".hip")
    ]


def select(instances: Sequence[Instance], patterns: Sequence[str] = (), sample: bool = False) -> list[Instance]:
    matching = [one for one in instances if not patterns or any(fnmatch(one.name, pattern) for pattern in patterns)]
    return [one for one in matching if one.in_sample or not sample]


def batches(instances: Sequence[Instance]) -> Iterator[Sequence[Instance]]:
    ordered = sorted(instances, key=lambda one: (one.source.arch, one.source.opening, one.name))
    for _, group in groupby(ordered, key=lambda one: one.source.arch):
        of_arch = list(group)
        yield from (of_arch[start : start + BATCH_SIZE] for start in range(0, len(of_arch), BATCH_SIZE))


class Sweep:
    def __init__(self, build: machine.Build, options: Sequence[str]) -> None:
        self.build, self.options = build, options
        self.sanitizers = build.sanitizer_runtimes()
        self.record = build.cache_dir / "passed" / self.host_digest()
        self.record.parent.mkdir(parents=True, exist_ok=True)
        self.record.touch()

    def host_digest(self) -> str:
        """Of all that decides a result, other than the instance's own source."""
        binaries = (self.build.folder / name for name in ("tilewright", "libtilewright.so"))
        hashes = (hashlib.sha256(path.read_bytes()).hexdigest() for path in binaries)
        return toolchain.digest([*self.options, *hashes, *toolchain.read_folders("runtime", "hip")])

    def selftest(self, batch: Sequence[Instance]) -> str | None:
        """What went wrong, if anything did."""
        build, arch = self.build, batch[0].source.arch
        command = [str(build.folder / "tilewright"), "selftest", "--json", "--device", "hip:0", *self.options]
        command += [word for one in batch for word in ("--instance", one.name)]
        kernels.compile_missing((one.source for one in batch), build.cache_dir)
        with machine.emulate(arch, build.generated_dir, build.cache_dir, sanitizers=self.sanitizers) as environment:
            for one in batch:
                for entry_point in one.entry_points:
                    kernels.provide(entry_point, one.source, build.cache_dir, Path(environment["TW_EMULATOR_KERNELS"]))
            environment["OMP_NUM_THREADS"] = "1"
            seconds = SECONDS_FOR_AN_INSTANCE * len(batch)
            result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=seconds)
        if result.returncode == 0 and json.loads(result.stdout)["passed"] == len(batch):
            return None
        return f"{result.stdout}{result.stderr}exit status {result.returncode}"

    def check(self, batch: Sequence[Instance]) -> list[Instance]:
        """Returns those that fail. A sanitizer stops a whole batch, so one that fails is checked again singly."""
        try:
            fault = self.selftest(batch)
        except (toolchain.CompileError, subprocess.TimeoutExpired) as error:
            fault = str(error)
        if fault is None:
            with self.record.open("a") as record:
                record.write("".join(f"{one.source.digest}\n" for one in batch))
            return []
        if len(batch) > 1:
            return [failed for one in batch for failed in self.check([one])]
        print(f"FAILED {batch[0].name}\n{fault}\n", flush=True)
        return list(batch)

    def run(self, instances: Sequence[Instance], jobs: int) -> list[Instance]:
        passed = set(self.record.read_text().split())
        work = list(batches([one for one in instances if one.source.digest not in passed]))
        toolchain.build_runtime(self.build.cache_dir)
        done, failed = len(instances) - sum(map(len, work)), []
        with ThreadPoolExecutor(jobs) as pool:
            for batch, failures in zip(work, pool.map(self.check, work), strict=True):
                done, failed = done + len(batch), failed + failures
                print(f"{done} of {len(instances)} checked, {len(failed)} failed", file=sys.stderr, flush=True)
        return failed


def report(instances: Sequence[Instance], failed: Sequence[Instance]) -> str:
    totals, failures = (Counter(one.source.arch for one in group) for group in (instances, failed))
    lines = [f"{arch}: {total - failures[arch]} of {total} passed" for arch, total in totals.items()]
    return "\n".join([*lines, f"{len(instances) - len(failed)} of {len(instances)} instances passed"])
