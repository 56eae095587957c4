import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.emulator import machine, sweep, toolchain


@pytest.fixture(scope="session")
def cache_dir(tmp_path_factory):
    if reason := toolchain.missing_requirement():
        pytest.skip(reason)
    build_dir = os.environ.get("TW_BUILD_DIR")
    return Path(build_dir).resolve() / "emulator" if build_dir else tmp_path_factory.mktemp("emulator")


@pytest.fixture(scope="session")
def amd_build(cache_dir):
    build = machine.Build(cache_dir.parent)
    if "TW_BUILD_DIR" not in os.environ or not sweep.amd_instances(build):
        pytest.skip("TW_BUILD_DIR is not a build with AMD arches")
    return build


@pytest.fixture(scope="session")
def run_inside():
    """Runs pytest on an emulated machine. That takes a new process, since the sanitizers must be loaded first."""

    def run(environment, *arguments):
        command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *arguments]
        environment = {**environment, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        assert subprocess.run(command, cwd=toolchain.ROOT, env=environment).returncode == 0

    return run
