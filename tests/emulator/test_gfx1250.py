"""gfx1250 on the emulator. It is not among the arches that every build has, so its tests stand apart."""

from pathlib import Path

from tests.emulator import machine


def test_instructions_and_buffers(cache_dir, run_inside):
    with machine.emulate("gfx1250", Path(), cache_dir) as environment:
        run_inside({**environment, "TW_EMULATOR_CACHE": str(cache_dir)}, "tests/emulator/inside/gfx1250.py")
