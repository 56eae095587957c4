"""Builds the command for aarch64 and checks the shipped NEON instances against the reference, under qemu-user."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

from tests.slow import RUNS_SLOW_TESTS

ROOT = Path(__file__).parents[2]
COMPILER, QEMU = "aarch64-linux-gnu-gcc", "qemu-aarch64"

pytestmark = pytest.mark.skipif(
    not (shutil.which(COMPILER) and shutil.which(QEMU)),
    reason="needs Debian's gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user",
)


def output_of(*command: str | Path) -> str:
    environment = {name: value for name, value in os.environ.items() if name not in ("TW_CPU_ARCH", "LD_PRELOAD")}
    done = subprocess.run(command, capture_output=True, text=True, check=False, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def emulated(tmp_path_factory: pytest.TempPathFactory) -> Sequence[str | Path]:
    """The start of a command line. It builds under CTest's folder if there is one, so that a second run is quick."""
    build = Path(os.environ.get("TW_BUILD_DIR") or tmp_path_factory.mktemp("neon")) / "aarch64"
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_C_COMPILER": COMPILER,
        "CMAKE_C_FLAGS_RELEASE": "-Og",
        "Python3_EXECUTABLE": sys.executable,
        "TW_ARCHS": "neon",
        "TW_INSTANCES": shutil.copy2(ROOT / "instances.yaml", build.parent / "neon.yaml"),  # spares generated/
        "TW_GENERIC_FLAGS": "-O0",
        "TW_BUILD_TESTS": "OFF",
    }
    output_of("cmake", "-S", ROOT, "-B", build, *(f"-D{name}={value}" for name, value in settings.items()))
    output_of("cmake", "--build", build, "--target", "tilewright_cli", "--parallel", "2")
    libc = Path(output_of(COMPILER, "-print-file-name=libc.so.6").strip()).resolve()
    return QEMU, "-L", libc.parents[1], build / "tilewright"


def ask(emulated: Sequence[str | Path], *arguments: str) -> Any:
    return json.loads(output_of(*emulated, *arguments, "--json"))


def test_neon_instances_agree_with_the_reference(emulated: Sequence[str | Path]) -> None:
    """All of them as a slow test, and otherwise those of f32, but for quantising, which has no code of NEON's own."""
    names = [instance["name"] for instance in ask(emulated, "list") if instance["arch"] == "neon"]
    assert "contraction_neon_outer_f32_6x16x384" in names
    names = [name for name in names if RUNS_SLOW_TESTS or ("_f32_" in name and "quantize" not in name)]
    report = ask(emulated, "selftest", "--quick", "--device", "cpu", *(f"--instance={name}" for name in names))
    assert report["device"]["arch"] == "neon"
    assert report["failures"] == []
    assert report["passed"] == len(names)
