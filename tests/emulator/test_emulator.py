"""The emulator itself, on hand-written kernels. The cases are in inside/."""

from pathlib import Path

import pytest

from tests.amd.layout_tables import needs_layout_tables
from tests.emulator import machine


@pytest.fixture
def environment(cache_dir, tmp_path):
    cache_dir.mkdir(parents=True, exist_ok=True)
    (link := tmp_path / "with a space").symlink_to(cache_dir)
    with machine.emulate(machine.ARCHES, Path(), link) as environment:
        yield {**environment, "TW_EMULATOR_CACHE": str(cache_dir)}


def test_waves_and_memory(environment, run_inside):
    run_inside(environment, "tests/emulator/inside/waves.py", "tests/emulator/inside/memory.py")


def test_cdna4(environment, run_inside):
    run_inside(environment, "tests/emulator/inside/cdna4.py")


@needs_layout_tables
def test_matrix_instructions(environment, run_inside):
    run_inside(environment, "tests/emulator/inside/matrix_instructions.py")
