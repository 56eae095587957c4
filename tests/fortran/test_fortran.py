"""The Fortran module, built by gfortran with no build system."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
CHECKS = re.findall(r'case \("(\w+)"\)', (HERE / "checks.f90").read_text())

pytestmark = pytest.mark.skipif(not shutil.which("gfortran"), reason="gfortran is not installed")


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder, library = tmp_path_factory.mktemp("fortran"), Path(os.environ["TW_LIBRARY"]).resolve()
    strict = ["-Wall", "-Wextra", "-Werror", "-c"]
    subprocess.run(["gfortran", "-std=f2018", *strict, ROOT / "fortran/tilewright.f90"], cwd=folder, check=True)
    subprocess.run(
        ["gfortran", *strict, "-I", ROOT / "include", ROOT / "fortran/descriptors.c"], cwd=folder, check=True
    )

    def program(source, *flags):
        objects = ["tilewright.o", "descriptors.o", library, f"-Wl,-rpath,{library.parent}"]
        subprocess.run(["gfortran", *flags, source, *objects, "-o", source.stem], cwd=folder, check=True)
        return folder / source.stem

    return program


@pytest.fixture(scope="module")
def checks(build):
    return build(HERE / "checks.f90", "-fopenmp")


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("name", CHECKS)
def test_results_equal_the_intrinsics(checks, name):
    result = run(checks, name)
    assert result.stdout == "passed\n", result.stderr


def test_a_failure_without_stat_stops_the_program_with_its_cause(checks):
    result = run(checks, "a mistake")
    assert (result.returncode, result.stdout) == (1, "")
    assert 'tw_einsum("ik,kj->ij"): mode k has length 7 in B but 9 in A' in result.stderr


def test_the_manuals_program_prints_what_it_says(build, tmp_path):
    (code,) = re.findall(r"```fortran\n(program.*?)```", (ROOT / "docs/fortran.md").read_text(), re.DOTALL)
    (tmp_path / "manual.f90").write_text(code)
    assert (
        run(build(tmp_path / "manual.f90", "-std=f2018")).stdout.split() == re.search(r"! prints (.*)", code)[1].split()
    )
