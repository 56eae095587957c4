import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOURCES = (
    "CMakeLists.txt",
    "pyproject.toml",
    "README.md",
    "instances.yaml",
    ".gitignore",
    "cmake",
    "codegen",
    "fortran",
    "include",
    "python",
    "src",
)

FIRST_PROGRAM = r"""
#include <stdio.h>
#include <tilewright/tilewright.h>

int main(int argc, char **argv) {
    float a[2][3] = {{1, 2, 3}, {4, 5, 6}}, b[3] = {1, 10, 100}, e[2];
    tw_run_args args = {.struct_size = sizeof args, .a = a, .b = b, .e = e};
    tw_device *cpu = NULL;
    tw_problem *problem = NULL;
    tw_plan *plan = NULL;
    tw_status status = tw_device_open("cpu", &cpu);
    if (status == TW_OK) status = tw_problem_parse(argc > 1 ? argv[1] : "contraction mk,k->m m=2 k=3", &problem);
    if (status == TW_OK) status = tw_plan_create(cpu, problem, NULL, &plan);
    if (status == TW_OK) status = tw_plan_run(plan, &args);
    if (status == TW_OK) printf("%g %g\n", e[0], e[1]);
    else fprintf(stderr, "%s\n", tw_last_error());
    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
    tw_device_close(cpu);
    return status != TW_OK;
}
"""


def _run(*command, cwd=None, env=None):
    """Runs a program as a user would, without the variables that point tests at this build, and returns its output."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("TW_", "PYTHONPATH"))}
    inherited["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{inherited['PATH']}"
    arguments = list(map(str, command))
    result = subprocess.run(
        arguments, cwd=cwd, env=inherited | (env or {}), capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, f"{' '.join(arguments)}\n{result.stdout}\n{result.stderr}"
    return result.stdout


@pytest.fixture(scope="session")
def run():
    return _run


@pytest.fixture(scope="session")
def needs():
    def skip_without(*programs):
        for program in programs:
            if not shutil.which(program):
                pytest.skip(f"{program} is not installed")

    return skip_without


@pytest.fixture(scope="session")
def build_dir():
    if "TW_BUILD_DIR" not in os.environ:
        pytest.skip("TW_BUILD_DIR names no build; run the tests through scripts/test")
    return Path(os.environ["TW_BUILD_DIR"])


@pytest.fixture
def checkout(tmp_path):
    """A copy of what a build needs, in a folder whose name has a space."""
    copy = tmp_path / "check out"
    copy.mkdir()
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture
def git_url(checkout, needs):
    needs("git")
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for arguments in (("init", "-b", "main"), ("add", "."), (*identity, "commit", "-m", "Add the sources")):
        _run("git", *arguments, cwd=checkout)
    link = checkout.with_name("tilewright.git")
    link.symlink_to(checkout)
    return link.as_uri()


@pytest.fixture
def application(tmp_path):
    """Writes a user's CMake project, which gets Tilewright by the given lines, and prints "321 654"."""

    def write(lines=""):
        folder = tmp_path / "application"
        folder.mkdir(exist_ok=True)
        (folder / "main.c").write_text(FIRST_PROGRAM)
        (folder / "CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.22)\nproject(application C)\n{lines}\n"
            "add_executable(main main.c)\ntarget_link_libraries(main PRIVATE tilewright::tilewright)\n"
        )
        return folder

    return write
