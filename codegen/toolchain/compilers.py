"""Finds a compiler for each arch, by trying it on an empty kernel."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from codegen.diagnostics import InputError, Report
from codegen.hardware import cpu
from codegen.hardware.arch import Arch
from codegen.output import replace_file
from codegen.render import short_hash
from codegen.toolchain.rocm import rocm_programs

# Older ROCm runtimes reject clang's default code object version, and a compilation unit's id varies with its path.
HIP_FLAGS = (
    *("-x", "hip", "--cuda-device-only", "--no-gpu-bundle-output", "-nogpuinc", "-nogpulib", "-O3", "-std=c++17", "-c"),
    *("-mcode-object-version=4", "-fuse-cuid=none"),
)
# Clang 23 would otherwise keep MFMA results in ordinary registers, and large tiles would spill. Old ones reject it.
ACCUMULATOR_FLAGS = ("-mllvm", "-amdgpu-mfma-vgpr-form=0")
# Beside an arch's -cubin, the -c only tells ccache that nothing is linked. The macros are include guards. They leave
# the C and C++ libraries out of the implicit cuda_runtime.h, since no kernel uses them and they take 0.2 s to parse.
CUDA_FLAGS = ("-O3", "-std=c++17", "-c", "-D__COMMON_FUNCTIONS_H__", "-D__DEVICE_FUNCTIONS_HPP__")
TUNED_CLANG = 19  # the first with the buffer and scheduling builtins that the fastest AMD kernels use

_NEWEST_CLANG, _OLDEST_CLANG = 30, 15
_EMPTY_KERNELS = {
    "hip": ("empty.hip", 'extern "C" __attribute__((global)) void empty(void) {}\n'),
    "cuda": ("empty.cu", 'extern "C" __global__ void empty(void) {}\n'),
}
_REMEDIES = {
    "hip": "install ROCm's hipcc, or a recent clang and lld (on Debian: apt install hipcc clang-22 lld-22), or set "
    "TW_HIP_COMPILER",
    "cuda": "install the CUDA toolkit, version 12 or later, and put nvcc on the PATH, or set TW_CUDA_COMPILER",
}


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]  # for a CPU arch only its flags, since CMake runs the C compiler
    version: str

    @property
    def hash(self) -> str:
        return short_hash(self.version, *(word for word in self.command if not os.path.isabs(word)))


@dataclass(frozen=True)
class Preferences:
    machine: str  # the processor that the C compiler builds for
    c_compiler: str = ""  # its name, version and flags
    hip_compiler: str = ""
    cuda_compiler: str = ""
    compile_gpu_code: bool = True


class Compilers:
    """`memo` is a file that remembers which commands worked, since trying one takes up to a second."""

    def __init__(self, preferences: Preferences, memo: Path) -> None:
        self._preferences = preferences
        self._memo = memo
        self._answers: dict[str, str] = {}
        with contextlib.suppress(OSError, ValueError):
            self._answers = json.loads(memo.read_text(encoding="utf-8"))

    def for_arches(self, arches: Sequence[Arch], found_gpus: Collection[str], report: Report) -> dict[Arch, Compiler]:
        """A GPU that was found, and not asked for, is left out if it has no compiler."""
        compilers = {}
        for arch in arches:
            try:
                compilers[arch] = self.for_arch(arch)
            except InputError as error:
                (report.warning if arch.name in found_gpus else report.error)(None, error.diagnostic.text)
        return compilers

    def for_arch(self, arch: Arch) -> Compiler:
        if isinstance(arch, cpu.CpuArch):
            if arch.machine not in (None, self._preferences.machine):
                cause = f"the C compiler builds for {self._preferences.machine}"
                raise InputError(None, f"cannot build {arch}: {cause}; use a cross compiler for {arch.machine}")
            return Compiler(arch.flags, self._preferences.c_compiler)
        if not self._preferences.compile_gpu_code:
            return Compiler((), "none")
        failures = []
        for program in self._programs(arch):
            flags = (f"--offload-arch={arch}", *HIP_FLAGS) if arch.backend == "hip" else CUDA_FLAGS
            command = (program, *flags, *arch.flags)
            if not (failure := self._failure(command, arch)):
                if "cdna" in arch.groups and not self._failure((*command, *ACCUMULATOR_FLAGS), arch):
                    command += ACCUMULATOR_FLAGS
                return Compiler(command, self._version(program, arch))
            failures.append(f"\n    {program}: {failure}")
        raise InputError(None, f"cannot build {arch}: {_REMEDIES[arch.backend]}{''.join(failures)}")

    def _programs(self, arch: Arch) -> list[str]:
        if named := self._preferences.hip_compiler if arch.backend == "hip" else self._preferences.cuda_compiler:
            return _installed([named]) or [named]
        if arch.backend == "cuda":
            toolkit = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or "/usr/local/cuda"
            return _installed([os.environ.get("CUDACXX", "nvcc"), f"{toolkit}/bin/nvcc"])
        versioned = [f"clang-{version}" for version in range(_NEWEST_CLANG, _OLDEST_CLANG - 1, -1)]
        found = [
            *rocm_programs("hipcc"),
            *_installed(versioned),
            *rocm_programs("llvm/bin/clang"),
            *_installed(["clang"]),
        ]
        return sorted(found, key=lambda program: self._clang_version(program, arch) < TUNED_CLANG)

    def _clang_version(self, program: str, arch: Arch) -> int:
        match = re.search(r"clang version (\d+)", self._version(program, arch))
        return int(match[1]) if match else 0

    def _version(self, program: str, arch: Arch) -> str:
        key = _key([program, "--version"])
        if key not in self._answers:
            target = [f"--offload-arch={arch}"] if "hipcc" in program else []  # or it goes looking for a GPU
            lines = _run([program, *target, "--version"]).stdout.splitlines()
            self._remember(key, "; ".join(line for line in lines if re.search("version|release", line)))
        return self._answers[key]

    def _failure(self, command: Sequence[str], arch: Arch) -> str:
        if _key(command) in self._answers:
            return ""
        name, text = _EMPTY_KERNELS[arch.backend]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, name).write_text(text, encoding="utf-8")
            result = _run([*command, f"{folder}/{name}", "-o", f"{folder}/empty.co"])
        if result.returncode != 0:
            return next(iter(result.stderr.splitlines()), "it failed")
        self._remember(_key(command), "works")
        return ""

    def _remember(self, key: str, answer: str) -> None:
        self._answers[key] = answer
        self._memo.parent.mkdir(parents=True, exist_ok=True)
        replace_file(self._memo, json.dumps(self._answers, indent=1), inputs=())


def _installed(programs: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(shutil.which, programs))))


def _key(command: Sequence[str]) -> str:
    """Changes when the program is replaced."""
    status = os.stat(command[0]) if os.path.exists(command[0]) else None
    return f"{' '.join(command)} {status and (status.st_size, status.st_mtime_ns)}"


def _run(command: Sequence[str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        return subprocess.CompletedProcess(command, 1, "", str(error.strerror))
