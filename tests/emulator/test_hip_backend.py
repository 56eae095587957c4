"""How the back end finds a HIP runtime and reads its devices, on doubles of ROCm 5, 6 and 7."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.emulator import machine, toolchain

SOURCES = ["src/hip/backend.c", "src/hip/runtime.c", "src/hip/locate.c", "src/base/error.c", "src/base/text.c"]
SOURCES += ["tests/emulator/inside/backend_probe.c"]


@pytest.fixture(scope="module")
def probe(cache_dir, tmp_path_factory):
    """Runs the probe with doubles that are installed in the loader's path, and returns its lines."""
    program = tmp_path_factory.mktemp("probe") / "probe"
    command = [
        toolchain.COMPILER,
        "-D_GNU_SOURCE",
        '-DTWI_ROCM_ROOT="opt/rocm"',
        "-Iinclude",
        "-Isrc",
        "-Icodegen/families",
        *SOURCES,
        "-o",
        program,
    ]
    subprocess.run(command, cwd=toolchain.ROOT, check=True)

    def run(devices, installed, *arguments, folder=None, **variables):
        folders = [str(toolchain.build_hip_double(cache_dir, rocm).parent) for rocm in installed]
        with machine.emulate(devices, Path(), cache_dir) as environment:
            environment["LD_PRELOAD"] = environment["LD_PRELOAD"].rpartition(":")[0]
            environment["LD_LIBRARY_PATH"] = ":".join([str(toolchain.build_runtime(cache_dir).parent), *folders])
            environment |= dict.fromkeys(("ROCM_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"), "") | variables
            return subprocess.check_output([program, *arguments], cwd=folder, env=environment, text=True).splitlines()

    return run


@pytest.mark.parametrize(("rocm", "chiplets"), [(5, (0, 0, 0)), (6, (0, 0, 0)), (7, (8, 1, 1))])
def test_devices_are_described_by_every_version(rocm, chiplets, probe):
    assert probe("gfx950,gfx942/38,gfx1100", [rocm])[:3] == [
        f"Emulated gfx950: gfx950, 256 units, {chiplets[0]} chiplets, 163840 bytes of LDS",
        f"Emulated gfx942: gfx942, 38 units, {chiplets[1]} chiplets, 65536 bytes of LDS",
        f"Emulated gfx1100: gfx1100, 96 units, {chiplets[2]} chiplets, 65536 bytes of LDS",
    ]


@pytest.mark.parametrize("mode", [None, "1", "true", "0", "false"])
def test_units_are_compute_units_whatever_hip_counts(mode, probe):
    assert probe("gfx1201,gfx1250", [7], **({"GPU_ENABLE_WGP_MODE": mode} if mode else {}))[:2] == [
        "Emulated gfx1201: gfx1201, 64 units, 1 chiplets, 65536 bytes of LDS",
        "Emulated gfx1250: gfx1250, 256 units, 8 chiplets, 327680 bytes of LDS",
    ]


def test_a_runtime_with_no_gpu_says_so(probe):
    assert probe("", [6])[0].startswith("the HIP runtime finds no AMD GPU; it is HIP 6.2, /")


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


PIP = "lib/python3.12/site-packages/_rocm_sdk_core/lib"
VARIABLES = {"ROCM_PATH": "my [rocm]", "VIRTUAL_ENV": "venv"}


def install(cache_dir, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(toolchain.build_hip_double(cache_dir, int(path.suffix[1]) if path.suffix != ".so" else 6), path)


@pytest.mark.parametrize(
    ("on_library_path", "files", "reason"),
    [
        ([7], ["my [rocm]/lib/libamdhip64.so.5", "opt/rocm/lib/libamdhip64.so.7"], "ROCM_PATH names it"),
        ([], ["my [rocm]/core-7.10/lib/libamdhip64.so.7", "my [rocm]/core-7.9/lib/libamdhip64.so.7"], "ROCM_PATH"),
        ([5], ["opt/rocm/lib/libamdhip64.so.6"], "it is in ROCm's standard folder"),
        ([5], ["opt/rocm/core-7.9/lib/libamdhip64.so.7", "opt/rocm/lib/libamdhip64.so.6"], "it is in ROCm's"),
        ([5], [f"venv/{PIP}/libamdhip64.so.7", "opt/rocm/lib/libamdhip64.so.7"], "it is in the active Python"),
    ],
)
def test_the_first_of_these_files_is_taken(on_library_path, files, reason, probe, cache_dir, tmp_path):
    for file in files:
        install(cache_dir, tmp_path / file)
    assert f"{files[0]}, taken because {reason}" in probe("", on_library_path, folder=tmp_path, **VARIABLES)[0]


def test_a_runtime_that_does_not_load_is_named(probe, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libamdhip64.so.7").write_text("truncated")
    (said,) = probe("", [6], ROCM_PATH=str(tmp_path))
    assert f"it is on LD_LIBRARY_PATH; {tmp_path}/lib/libamdhip64.so.7 does not load" in said


@pytest.mark.parametrize(
    ("files", "rocm_path", "taken"),
    [
        (["torch/lib/libamdhip64.so"], "rocm", "torch"),
        (["_rocm_sdk_core/lib/libamdhip64.so.7"], "", "_rocm_sdk_core"),
        (["_rocm_sdk_core/lib/libamdhip64.so.7"], "rocm", "rocm"),
        (["_rocm_sdk_core/lib/libamdhip64.so.7", "torch/_rocm_init.py"], "rocm", "_rocm_sdk_core"),
    ],
)
def test_python_takes_pytorchs_runtime_before_it_is_imported(files, rocm_path, taken, amd_build, tmp_path):
    for file in ["rocm/lib/libamdhip64.so.7", "torch/__init__.py", "_rocm_sdk_core/__init__.py", *files]:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        if file.endswith(".py"):
            (tmp_path / file).write_text("raise SystemExit('it was imported')")
        else:
            install(amd_build.cache_dir, tmp_path / file)
    script = "import tilewright; print(tilewright.devices()[1].arch, open('/proc/self/maps').read())"
    with machine.emulate_build("gfx942", amd_build) as environment:
        environment |= {"LD_PRELOAD": environment["LD_PRELOAD"].rpartition(":")[0], "ROCM_PATH": rocm_path}
        words = subprocess.check_output(
            [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
        ).split()
    assert words[0] == "gfx942"
    assert {Path(word).parts[-3] for word in words if "libamdhip64" in word} == {taken}
