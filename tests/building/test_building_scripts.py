"""The scripts' set-up, on a machine that has a shell and nothing else."""

import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


@pytest.mark.parametrize(
    ("script", "more"), [("quickstart", ""), ("test", " pkg-config check python3-venv g++")], ids=["quickstart", "test"]
)
def test_without_the_right_to_install_one_command_is_printed(tmp_path, script, more):
    for program in ("bash", "dirname", "nproc"):
        (tmp_path / program).symlink_to(shutil.which(program))
    result = subprocess.run(
        [SCRIPTS / script], env={"PATH": str(tmp_path)}, capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stderr) == (1, "")
    packages = f"gcc libc6-dev cmake ninja-build python3 python3-jinja2 python3-yaml{more}"
    assert result.stdout.splitlines()[-1] == f"    sudo apt-get update && sudo apt-get install -y {packages}"
