"""An emulated machine: the environment in which any program finds the HIP double in place of the real runtime."""

import fcntl
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.emulator import toolchain

ARCHES = "gfx908,gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1151,gfx1201"
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=8:malloc_context_size=0"
    ":verify_asan_link_order=0",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
}


@dataclass(frozen=True)
class Build:
    """A configured build folder."""

    folder: Path

    def setting(self, name: str) -> str:
        match = re.search(rf"^{name}:\w+=(.*)$", (self.folder / "CMakeCache.txt").read_text(), re.MULTILINE)
        return match[1] if match else ""

    @property
    def generated_dir(self) -> Path:
        return Path(self.setting("TW_GENERATED_DIR"))

    @property
    def cache_dir(self) -> Path:
        return Path(os.environ.get("TW_EMULATOR_CACHE", self.folder / "emulator")).resolve()

    def sanitizer_runtimes(self) -> list[str]:
        """A process can have one AddressSanitizer, so a library that was built with GCC's decides which."""
        linked = subprocess.run(["ldd", self.folder / "libtilewright.so"], capture_output=True, text=True).stdout
        gcc_runtimes = re.findall(r"=> (\S+/lib(?:asan|ubsan)\.so\S*)", linked)
        return gcc_runtimes if len(gcc_runtimes) == 2 else [str(toolchain.address_sanitizer())]


def build_every_amd_instance(folder: Path, *options: str) -> Build:
    """The emulator runs sources, so the code objects are left out, and this takes seconds."""
    options += (f"-DTW_ARCHS={ARCHES}", "-DTW_COMPILE_GPU_CODE=OFF", "-DTW_BUILD_TESTS=OFF", "-DTW_GENERIC_FLAGS=-O0")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests that run at once share the build
        if not (folder / "tilewright").exists():
            python = f"-DPython3_EXECUTABLE={sys.executable}"
            subprocess.run(["cmake", "-S", toolchain.ROOT, "-B", folder, python, *options], check=True)
        subprocess.run(["cmake", "--build", folder, "--parallel", str(len(os.sched_getaffinity(0)))], check=True)
    return Build(folder)


def compile_command(generated_dir: Path, cache_dir: Path, folder: str) -> str:
    interpreter = ["env", "-u", "LD_PRELOAD", f"PYTHONPATH={toolchain.ROOT}", sys.executable]
    return shlex.join([*interpreter, "-m", "tests.emulator", "provide", str(generated_dir), str(cache_dir), folder])


def preload(environment: Mapping[str, str], libraries: Sequence[Path]) -> dict[str, str]:
    """LD_PRELOAD splits at spaces, so it gets the names alone, and the search path gets their folders."""
    names = [environment.get("LD_PRELOAD"), *(library.name for library in libraries)]
    folders = [*(str(library.parent) for library in libraries), environment.get("LD_LIBRARY_PATH")]
    return {
        **environment,
        "LD_PRELOAD": ":".join(filter(None, names)),
        "LD_LIBRARY_PATH": ":".join(filter(None, folders)),
    }


@contextmanager
def emulate(
    devices: str, generated_dir: Path, cache_dir: Path, *, rocm: int = 7, sanitizers: Sequence[str] = ()
) -> Iterator[dict[str, str]]:
    """Yields the environment of a machine with these GPUs, such as "gfx90a,gfx942"."""
    first = {"LD_PRELOAD": ":".join(sanitizers or [str(toolchain.address_sanitizer())])}
    libraries = [toolchain.build_runtime(cache_dir), toolchain.build_hip_double(cache_dir, rocm)]
    with tempfile.TemporaryDirectory(prefix="tilewright-emulator-") as folder:
        yield {
            **preload({**os.environ, **first}, libraries),
            **SANITIZER_OPTIONS,
            "TW_EMULATOR_DEVICES": devices,
            "TW_EMULATOR_KERNELS": folder,
            "TW_EMULATOR_COMPILE": compile_command(generated_dir, cache_dir, folder),
            "TW_CACHE_DIR": f"{folder}/tuning",  # an emulated time must never pass for a real one
        }


@contextmanager
def emulate_build(devices: str, build: Build, *, rocm: int = 7) -> Iterator[dict[str, str]]:
    sanitizers = build.sanitizer_runtimes()
    with emulate(devices, build.generated_dir, build.cache_dir, rocm=rocm, sanitizers=sanitizers) as environment:
        search_path = [str(toolchain.ROOT / "python"), *filter(None, [os.environ.get("PYTHONPATH")])]
        yield {
            **environment,
            "TW_LIBRARY": str(build.folder.resolve() / "libtilewright.so"),
            "PYTHONPATH": os.pathsep.join(search_path),
        }
