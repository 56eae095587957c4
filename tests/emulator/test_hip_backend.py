"""How the back end finds a HIP runtime and reads its devices, on doubles of ROCm 5, 6 and 7."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.emulator import machine, toolchain

SOURCES = ["src/hip/backend.c", "src/hip/runtime.c", "src/base/error.c", "tests/emulator/inside/backend_probe.c"]


@pytest.fixture(scope="module")
def probe(cache_dir, tmp_path_factory):
    """Runs the probe with doubles that are installed in the loader's path, and returns its lines."""
    program = tmp_path_factory.mktemp("probe") / "probe"
    command = [toolchain.COMPILER, "-D_GNU_SOURCE", "-Iinclude", "-Isrc", "-Icodegen/families", *SOURCES, "-o", program]
    subprocess.run(command, cwd=toolchain.ROOT, check=True)

    def run(devices, installed, *arguments):
        folders = [str(toolchain.build_hip_double(cache_dir, rocm).parent) for rocm in installed]
        with machine.emulate(devices, Path(), cache_dir) as environment:
            environment["LD_PRELOAD"] = environment["LD_PRELOAD"].rpartition(":")[0]
            environment["LD_LIBRARY_PATH"] = ":".join([str(toolchain.build_runtime(cache_dir).parent), *folders])
            return subprocess.check_output([program, *arguments], env=environment, text=True).splitlines()

    return run


@pytest.mark.parametrize(("rocm", "chiplets"), [(5, (0, 0, 0)), (6, (0, 0, 0)), (7, (8, 1, 1))])
def test_devices_are_described_by_every_version(rocm, chiplets, probe):
    assert probe("gfx950,gfx942/38,gfx1100", [rocm])[:3] == [
        f"Emulated gfx950: gfx950, 256 units, {chiplets[0]} chiplets, 163840 bytes of LDS",
        f"Emulated gfx942: gfx942, 38 units, {chiplets[1]} chiplets, 65536 bytes of LDS",
        f"Emulated gfx1100: gfx1100, 96 units, {chiplets[2]} chiplets, 65536 bytes of LDS",
    ]


def test_a_runtime_with_no_gpu_says_so(probe):
    assert probe("", [6]) == ["the HIP runtime finds no AMD GPU"]


def test_a_load_failure_names_the_runtimes_version(probe):
    assert probe("gfx90a", [6])[-1] == (
        "probe could not be loaded by HIP runtime 6.2: hipModuleLoadData failed with hipErrorInvalidImage (200)"
    )


def test_the_newest_installed_runtime_is_used(probe):
    assert probe("gfx90a", [5, 6, 7])[-1] == "loaded"


@pytest.mark.parametrize("name", ["libamdhip64.so", "libamdhip64-1a2b3c4d.so.5"])
def test_a_copy_that_the_program_has_loaded_wins(name, probe, cache_dir, tmp_path):
    private_copy = shutil.copy(toolchain.build_hip_double(cache_dir, 5), tmp_path / name)
    assert "HIP runtime 5.2" in probe("gfx90a", [7], private_copy)[-1]
