"""The mma.sync and FMA contractions, with no GPU and no nvcc."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from codegen.families.mma_sync.family import Fma, MmaSync
from codegen.hardware import ARCHES
from codegen.hardware.dtypes import DTYPES
from codegen.kernel import Spec
from tests.emulator import machine, toolchain
from tests.mma_sync import simulator


@pytest.fixture
def build(tmp_path):
    if reason := toolchain.missing_requirement():
        pytest.skip(reason)
    folder = Path(os.environ.get("TW_BUILD_DIR", tmp_path)).resolve() / "mma_sync"
    options = {
        "TW_ARCHS": "sm_90a",
        "TW_INSTANCES": simulator.HERE / "instances.yaml",
        "TW_COMPILE_GPU_CODE": "OFF",
        "TW_BUILD_TESTS": "OFF",
        "TW_GENERIC_FLAGS": "-O0",
        "Python3_EXECUTABLE": sys.executable,
    }
    definitions = [f"-D{name}={value}" for name, value in options.items()]
    subprocess.run(["cmake", "-S", toolchain.ROOT, "-B", folder, *definitions], check=True)
    subprocess.run(["cmake", "--build", folder, "--target", "tilewright"], check=True)
    return machine.Build(folder)


def test_every_choice_agrees_with_numpy_in_the_emulator(build):
    assert simulator.run(build, [sys.executable, "-m", "tests.mma_sync.agree", "3"]) == 0


@pytest.mark.parametrize("output", ["mn", "nm"])
def test_a_side_that_is_too_long_is_named_as_the_caller_has_it(build, capfd, output):
    problem = f"contraction mk,nk->{output} m={2**31} n=8 k=8 dtype=bf16"
    script = (
        "import tilewright as tw\n"
        "name = next(row['name'] for row in tw.instances(dtype='bf16') if row['family'] == 'mma_sync')\n"
        f"tw.rank({problem!r}, 'sm_90a', instance=name)"
    )
    assert simulator.run(build, [sys.executable, "-c", script]) == 1
    assert f"m={2**31} is more than" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("family", "dtype", "tile", "options", "fault"),
    [
        (MmaSync, "f16", (128, 72, 32), {"waves": (2, 2)}, "the tile's N of 72 is not a multiple of 2 warps of 16"),
        (MmaSync, "f16", (96, 64, 32), {"waves": (3, 1)}, "3 warps along M is not a power of two"),
        (MmaSync, "f16", (64, 64, 16), {}, "the tile's K of 16 is not a power of two from 32 up"),
        (MmaSync, "f64", (64, 64, 16), {"mma": (16, 8, 4)}, "'mma' for f64 on sm_80 is one of 8x8x4"),
        (MmaSync, "f64", (128, 128, 32), {}, "needs 204160 bytes of shared memory; sm_80 has 166912"),
        (Fma, "f32", (128, 128, 8), {"waves": (1, 2)}, "needs about 348 registers for each thread; 255 are available"),
    ],
)
def test_a_kernel_that_cannot_work_says_why(family, dtype, tile, options, fault):
    kernel = family(Spec("contraction", ARCHES["sm_80"], DTYPES[dtype], tile, "mk_nk", options=options))
    assert list(kernel.faults()) == [fault]
