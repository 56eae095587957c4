"""Where a mutant runs: each device compiles one source, and runs the quick selftest on it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from tests.emulator import kernels, machine, toolchain
from tests.mma_sync import simulator
from tests.mutations import catalog

Result = subprocess.CompletedProcess[str]


def call(command: Sequence[str | Path], folder: Path | None = None) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise toolchain.CompileError(result.stdout + result.stderr)


def make_build(folder: Path, jobs: int, *options: str) -> machine.Build:
    options += (f"-DTW_INSTANCES={catalog.INSTANCES}", "-DTW_BUILD_TESTS=OFF", f"-DPython3_EXECUTABLE={sys.executable}")
    call(["cmake", "-S", toolchain.ROOT, "-B", folder, "-DTW_GENERIC_FLAGS=-O0", *options])
    call(["cmake", "--build", folder, "--parallel", str(jobs)])
    return machine.Build(folder)


def selftest(command: Path, device: str, name: str, environment: Mapping[str, str], seconds: int) -> Result:
    words = [str(command), "selftest", "--quick", "--device", device, "--instance", name]
    environment = {**environment, "OMP_NUM_THREADS": "1"}
    return subprocess.run(words, env=environment, capture_output=True, text=True, timeout=seconds)


def manifest_record(build: machine.Build, name: str) -> dict:
    records = json.loads((build.folder / "tilewright_kernels" / "manifest.json").read_text())
    return next(record for record in records if record["name"] == name)


class Emulator:
    """For AMD's kernels and the portable ones and, behind its double of the CUDA driver, for mma.sync."""

    SECONDS = 300

    def __init__(self, folder: Path, jobs: int) -> None:
        self.build = make_build(folder, jobs, f"-DTW_ARCHS={catalog.ARCHES}", "-DTW_COMPILE_GPU_CODE=OFF")

    def run(self, source: kernels.Source) -> Result:
        build, name = self.build, source.path.stem
        if simulator.can_run(source):
            with simulator.simulate(build, [source]) as environment:
                return self.selftest("cuda:0", name, environment)
        with machine.emulate_build(source.arch, build) as environment:
            for entry_point in manifest_record(build, name)["entry_points"]:
                kernels.provide(entry_point, source, build.cache_dir, Path(environment["TW_EMULATOR_KERNELS"]))
            return self.selftest("hip:0", name, environment)

    def selftest(self, device: str, name: str, environment: dict[str, str]) -> Result:
        environment["ASAN_OPTIONS"] += ":symbolize=0"  # it takes longer than the run
        environment["UBSAN_OPTIONS"] += ":symbolize=0"
        return selftest(self.build.folder / "tilewright", device, name, environment, self.SECONDS)


class Hopper:
    """The library embeds its kernels, so each mutant is linked into a command of its own."""

    SECONDS = 60

    @staticmethod
    def is_present() -> bool:
        if not shutil.which("nvidia-smi"):
            return False
        query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
        return subprocess.run(query, capture_output=True, text=True).stdout.split()[:1] == ["9.0"]

    def __init__(self, folder: Path, jobs: int) -> None:
        self.build = make_build(folder, jobs, "-DTW_ARCHS=sm_90a")

    def link(self, source: kernels.Source) -> Path:
        folder, name = source.path.parent, source.path.stem
        compiler, *flags = manifest_record(self.build, name)["command"]
        flags = [f"-I{folder}" if flag == f"-I{kernels.INCLUDE_DIR}" else flag for flag in flags]
        call([compiler, *flags, source.path, "-o", folder / f"{name}.co"])

        objects = []
        for rule in json.loads((self.build.folder / "compile_commands.json").read_text()):
            words = shlex.split(rule["command"])
            at = words.index("-o") + 1
            objects.append(Path(rule["directory"], words[at]))
            if Path(rule["file"]) == self.build.generated_dir / source.arch / "table.c":
                objects[-1] = folder / "table.o"
                call([*words[:at], objects[-1], *words[at + 1 :]], folder)  # .incbin looks in this folder first
        call([self.build.setting("CMAKE_C_COMPILER"), *objects, "-fopenmp", "-ldl", "-lm", "-o", folder / "tilewright"])
        if (folder / f"{name}.co").read_bytes() not in (folder / "tilewright").read_bytes():
            raise toolchain.CompileError("the command was linked without the mutant")
        return folder / "tilewright"

    def run(self, source: kernels.Source) -> Result:
        environment = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", **os.environ}  # the order of nvidia-smi
        return selftest(self.link(source), "cuda:0", source.path.stem, environment, self.SECONDS)
