"""The library's own path to its AMD kernels. These need TW_BUILD_DIR to be a build with AMD arches."""

import pytest

from tests.emulator import machine, sweep

UNBUILT_ARCH = "gfx1102"


@pytest.mark.parametrize("arch", ["gfx90a", "gfx942", "gfx1030", "gfx1100"])
def test_random_problems(arch, amd_build, run_inside):
    if arch not in built_arches(amd_build):
        pytest.skip(f"{arch} is not in this build")
    first_seed = sum(arch.encode()) * 100
    settings = {
        "TW_TEST_DEVICE": "hip:0",
        "TW_TEST_CANDIDATES": "4",
        "TW_TEST_SEEDS": f"{first_seed}:{first_seed + 12}",
    }
    with machine.emulate_build(arch, amd_build) as environment:
        run_inside({**environment, **settings}, "tests/properties/test_random_problems.py")


def test_hard_cases(amd_build, run_inside):
    with machine.emulate_build(preferred_arch(amd_build), amd_build) as environment:
        settings = {"TW_TEST_DEVICE": "hip:0", "TW_TEST_CANDIDATES": "1"}
        run_inside({**environment, **settings}, "tests/properties", "-k", "hard")


def test_several_devices_and_failing_driver_calls(amd_build, run_inside):
    arch = preferred_arch(amd_build)
    with machine.emulate_build(f"{UNBUILT_ARCH},{arch},{arch}/38", amd_build) as environment:
        run_inside(environment, "tests/emulator/inside/devices.py")


def built_arches(build):
    return {instance.source.arch for instance in sweep.amd_instances(build)}


def preferred_arch(build):
    return "gfx942" if "gfx942" in built_arches(build) else min(built_arches(build))
