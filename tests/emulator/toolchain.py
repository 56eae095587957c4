"""Compiles the emulator, and kernels for it. Each output is named by a hash of its inputs, and is made once."""

import hashlib
import os
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
COMPILER = os.environ.get("TW_EMULATOR_CLANG", "clang-22")


class CompileError(Exception):
    pass


def missing_requirement() -> str | None:
    """Why the emulator cannot run on this machine, if it cannot."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return "the emulator runs only on x86-64 Linux"
    if not shutil.which(COMPILER) or not address_sanitizer().exists():
        return f"the emulator needs {COMPILER} with its sanitizers (Debian: clang-22, lld-22, libclang-rt-22-dev)"
    return None


def ask_compiler(question: str) -> str:
    return subprocess.run([COMPILER, question], capture_output=True, text=True, check=True).stdout.strip()


@cache
def address_sanitizer() -> Path:
    return Path(ask_compiler("-print-file-name=libclang_rt.asan-x86_64.so"))


@cache
def common_flags() -> tuple[str, ...]:
    """Wide vectors that the CPU has are much quicker to compile than ones that must be split."""
    features = set(Path("/proc/cpuinfo").read_text().split())
    level = "x86-64-v4" if "avx512bw" in features else "x86-64-v3" if "avx2" in features else "x86-64"
    return (f"-march={level}", "-fPIC", "-shared", "-fuse-ld=lld", "--rtlib=compiler-rt", "-Wno-psabi")


@cache
def compiler_identity() -> str:
    binary = Path(shutil.which(COMPILER) or COMPILER).resolve()
    return f"{binary} {binary.stat().st_size} {common_flags()}"


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join([compiler_identity(), *parts]).encode()).hexdigest()[:24]


def read_folders(*names: str) -> list[str]:
    return [path.read_text() for name in names for path in sorted((HERE / name).iterdir())]


def link_library(output: Path, arguments: Sequence[str], source: str | None = None) -> None:
    """The output appears whole or not at all, so that processes can share a cache."""
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        partial = Path(scratch) / output.name
        command = [COMPILER, *common_flags(), *arguments, "-o", str(partial)]
        unsanitized = {**os.environ, "LD_PRELOAD": ""}
        result = subprocess.run(command, input=source, env=unsanitized, capture_output=True, text=True)
        if result.returncode:
            raise CompileError(result.stderr)
        partial.rename(output)


def build_from_folder(folder: str, output_name: str, flags: Sequence[str], cache_dir: Path) -> Path:
    flags = ["-std=gnu11", "-D_GNU_SOURCE", "-g1", "-fno-strict-aliasing", "-Wall", "-Wextra", "-Werror", *flags]
    output = cache_dir / f"{folder}-{digest([*flags, *read_folders('device', 'runtime', folder)])}" / output_name
    if not output.exists():
        link_library(output, [*flags, *map(str, sorted((HERE / folder).glob("*.c"))), "-lm"])
    return output


def build_runtime(cache_dir: Path) -> Path:
    flags = ["-O2", "-fno-semantic-interposition", "-Wl,-Bsymbolic-functions", "-fno-plt"]
    return build_from_folder("runtime", "libtwe.so", flags, cache_dir)


def build_hip_double(cache_dir: Path, rocm: int) -> Path:
    name = f"libamdhip64.so.{rocm}"
    return build_from_folder("hip", name, [f"-DTWE_ROCM={rocm}", f"-Wl,-soname,{name}", "-Wl,-Bsymbolic"], cache_dir)
