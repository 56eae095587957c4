"""The emulator itself, on hand-written kernels. The cases are in inside/."""

import os
from pathlib import Path

import pytest

from tests.emulator import machine

ARCHES = "gfx908,gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1151,gfx1201"


@pytest.fixture
def environment(cache_dir):
    with machine.emulate(ARCHES, Path(), cache_dir) as environment:
        yield {**environment, "TW_EMULATOR_CACHE": str(cache_dir)}


def test_waves_and_memory(environment, run_inside):
    run_inside(environment, "tests/emulator/inside/waves.py", "tests/emulator/inside/memory.py")


@pytest.mark.skipif("TW_MMA_LAYOUTS" not in os.environ, reason="TW_MMA_LAYOUTS does not name AMD's layout tables")
def test_matrix_instructions(environment, run_inside):
    run_inside(environment, "tests/emulator/inside/matrix_instructions.py")
