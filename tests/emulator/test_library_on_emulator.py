"""The library's own path to its AMD kernels."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.emulator import machine, sweep
from tests.slow import slow


def test_a_sample_of_every_template_type_and_arch_passes(amd_build):
    sample = sweep.select(sweep.amd_instances(amd_build), sample=True)
    assert {instance.source.arch for instance in sample} == set(machine.ARCHES.split(","))
    assert sweep.Sweep(amd_build, ["--quick"]).run(sample, jobs=2) == []


@pytest.mark.parametrize("arch", ["gfx942", "gfx1100"])
def test_random_problems(arch, amd_build, run_inside):
    first_seed = sum(arch.encode()) * 100
    settings = {
        "TW_TEST_DEVICE": "hip:0",
        "TW_TEST_CANDIDATES": "3",
        "TW_TEST_SEEDS": f"{first_seed}:{first_seed + 4}",
    }
    with machine.emulate_build(arch, amd_build) as environment:
        run_inside({**environment, **settings}, "tests/properties/test_random_problems.py")


@pytest.mark.parametrize("arch", ["gfx942", pytest.param("gfx1201", marks=slow)])
def test_extreme_values(arch, amd_build, run_inside):
    first_seed = sum(arch.encode())
    settings = {"TW_TEST_DEVICE": "hip:0", "TW_TEST_SEEDS": f"{first_seed}:{first_seed + 6}"}
    with machine.emulate_build(arch, amd_build) as environment:
        run_inside({**environment, **settings}, "tests/properties/test_extreme_values.py", "-k", "not (-32 or 1024)")


@slow
def test_hard_cases(amd_build, run_inside):
    with machine.emulate_build("gfx942", amd_build) as environment:
        settings = {"TW_TEST_DEVICE": "hip:0", "TW_TEST_CANDIDATES": "1"}
        run_inside({**environment, **settings}, "tests/properties", "-k", "hard")


def test_batch_invariance(amd_build, run_inside):
    settings = {"TW_TEST_DEVICE": "hip:0", "TW_TEST_CANDIDATES": "2"}
    with machine.emulate_build("gfx942", amd_build) as environment:
        run_inside({**environment, **settings}, "tests/properties/test_batch_invariance.py", "-k", "bf16-203 or group")


def test_small_products(amd_build, run_inside):
    """With two compute units, even persistent blocks take several boxes."""
    settings = {"TW_TEST_DEVICE": "hip:0", "TW_TEST_CANDIDATES": "1", "TW_TEST_SEEDS": "8"}
    with machine.emulate_build("gfx942/2", amd_build) as environment:
        run_inside({**environment, **settings}, "tests/properties/test_small_products.py")


def test_stream_k_after_whole_tiles(amd_build):
    """With three compute units, selftest's four tiles are a whole round and one that is shared out."""
    name = "contraction_gfx942_mfma_f16_mk_nk_256x256x32_i16x16x16_w2x2_s2_streamk"
    command = [amd_build.folder / "tilewright", "selftest", "--quick", "--json", "--device", "hip:0"]
    with machine.emulate_build("gfx942/3", amd_build) as environment:
        done = subprocess.run([*command, "--instance", name], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout)["passed"] == 1


def test_bad_offsets_and_arrays_of_pointers(amd_build, run_inside):
    with machine.emulate_build("gfx942", amd_build) as environment:
        run_inside(
            {**environment, "TW_TEST_DEVICE": "hip:0"}, "tests/properties/test_grouped.py", "-k", "gpu or pointers"
        )


def test_linear_problems(amd_build, run_inside):
    settings = {"TW_TEST_DEVICE": "hip:0", "TW_TEST_CANDIDATES": "2", "TW_TEST_SEEDS": "4"}
    with machine.emulate_build("gfx942", amd_build) as environment:
        run_inside({**environment, **settings}, "tests/properties/test_linear.py", "-k", "random or bad or int4")


def test_several_devices_and_failing_driver_calls(amd_build, run_inside):
    with machine.emulate_build("gfx1102,gfx942,gfx942/38", amd_build) as environment:
        run_inside(environment, "tests/emulator/inside/devices.py")


def test_calibration_measures_every_figure_and_stores_no_emulated_one(amd_build):
    with machine.emulate_build("gfx90a", amd_build) as environment:
        command = [amd_build.folder / "tilewright", "calibrate", "--device", "hip:0", "--json"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert not Path(environment["TW_CACHE_DIR"]).exists()
    assert done.returncode == 1
    assert "is too far from that of any real device, so nothing was stored" in done.stderr
    figures = json.loads(done.stdout)["figures"]
    assert len(figures) == 8
    assert all(figure["value"] > 0 for figure in figures.values())
