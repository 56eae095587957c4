import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.emulator import machine, toolchain


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    if reason := toolchain.missing_requirement():
        pytest.skip(reason)
    build_dir = os.environ.get("TW_BUILD_DIR")
    return Path(build_dir).resolve() / "emulated" if build_dir else tmp_path_factory.mktemp("emulated")


@pytest.fixture(scope="session")
def cache_dir(folder):
    return machine.Build(folder).cache_dir


@pytest.fixture(scope="session")
def amd_build(folder):
    """With the settings of the build under test, so that a compiler cache already has the library's objects."""
    names = ("CMAKE_C_COMPILER", "CMAKE_C_COMPILER_LAUNCHER", "TW_WERROR") if "TW_BUILD_DIR" in os.environ else ()
    settings = (f"-D{name}={machine.Build(folder.parent).setting(name)}" for name in names)
    return machine.build_every_amd_instance(folder, *settings)


@pytest.fixture(scope="session")
def run_inside():
    """Runs pytest on an emulated machine. That takes a new process, since the sanitizers must be loaded first."""

    def run(environment, *arguments):
        command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *arguments]
        environment = {**environment, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        result = subprocess.run(command, cwd=toolchain.ROOT, env=environment, stdout=subprocess.PIPE, text=True)
        assert result.returncode == 0, result.stdout
        assert " passed" in result.stdout.splitlines()[-1], f"every test was skipped:\n{result.stdout}"

    return run
