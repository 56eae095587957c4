import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from codegen.cli import main

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Builds a pack from a YAML's text, unoptimised, and returns its path."""

    def pack(name, yaml, *options):
        file = tmp_path_factory.mktemp("the pack's") / f"{name}.yaml"
        file.write_text(dedent(yaml))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CFLAGS", "-O0 -Wall -Wextra -Werror")
            assert main(["build", str(file), "--arch=generic", *options, f"--out={file.with_suffix('.twpack')}"]) == 0
        return file.with_suffix(".twpack")

    return pack


@pytest.fixture(scope="session")
def mine(build):
    return build("mine", (Path(__file__).parent / "mine.yaml").read_text())


@pytest.fixture
def scenario(tmp_path):
    """Runs a function of scenarios.py in a new process, since a pack cannot be unloaded."""

    def run(name, *arguments, environment=os.environ):
        settings = {"PYTHONPATH": str(ROOT / "python"), "TW_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, Path(__file__).parent / "scenarios.py", name, *arguments]
        done = subprocess.run(command, env={**environment, **settings}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return run


@pytest.fixture
def command(tmp_path):
    def run(packs, *words, status=0):
        environment = os.environ | {"TW_PACKS": ":".join(map(str, packs)), "TW_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run([os.environ["TW_COMMAND"], *words], env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run
