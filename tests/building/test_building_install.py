"""The installed tree, used after it has been moved."""

import json
import re
import tarfile
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"


@pytest.fixture(scope="module")
def prefix(run, build_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", build_dir, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def library(prefix):
    found = list(prefix.rglob("libtilewright.so"))
    if not found:
        pytest.skip("this build is static")
    return found[0]


def test_the_command_finds_its_library(run, prefix):
    assert "generic" in {row["arch"] for row in json.loads(run(prefix / "bin/tilewright", "list", "--json"))}


def test_only_tw_symbols_are_exported(run, library):
    symbols = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    assert "tw_plan_run" in symbols
    assert [symbol for symbol in symbols if not symbol.startswith("tw_")] == []


def test_the_library_has_a_soname_stays_loaded_and_needs_no_vendor_library(run, library):
    dynamic = run("readelf", "--dynamic", library)
    assert "[libtilewright.so.0]" in dynamic
    assert "NODELETE" in dynamic
    needed = set(re.findall(r"NEEDED.*\[lib(\w+)", dynamic))
    assert needed <= {"c", "m", "dl", "pthread", "gomp", "omp"}


def test_find_package_works(run, prefix, application):
    folder = application("find_package(tilewright 0.1 REQUIRED)")
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=folder)
    run("cmake", "--build", "build", cwd=folder)
    assert run(folder / "build/main") == "321 654\n"


def test_a_fortran_project_finds_the_module(run, needs, prefix, tmp_path):
    needs("gfortran")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (DOCS / "fortran.md").read_text(), re.DOTALL))
    (tmp_path / "app.f90").write_text(blocks["fortran"])
    (tmp_path / "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.22)\n" + blocks["cmake"])
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    assert run(tmp_path / "build/app").split() == ["26.0", "11700.0"]

    (description,) = prefix.rglob("tilewright.pc")
    places = {"PREFIX": prefix, "PKG_CONFIG_PATH": description.parent, "LD_LIBRARY_PATH": description.parent.parent}
    script = blocks["sh"] + "./a.out"
    assert run("sh", "-ec", script, cwd=tmp_path, env=places).split() == ["26.0", "11700.0"]


def test_pkg_config_works(run, prefix, application):
    (description,) = prefix.rglob("tilewright.pc")
    flags = run("pkg-config", "--cflags", "--libs", "tilewright", env={"PKG_CONFIG_PATH": str(description.parent)})
    folder = application()
    run("cc", "main.c", *flags.split(), cwd=folder)
    assert run(folder / "a.out", env={"LD_LIBRARY_PATH": str(description.parent.parent)}) == "321 654\n"


def test_the_generator_finds_its_templates_and_the_shipped_file(run, prefix, tmp_path):
    (tmp_path / "mine.yaml").write_text("include: instances.yaml")
    run(prefix / "bin/tilewright-codegen", "generate", "mine.yaml", "--arch=sm_90a", "--out=out", cwd=tmp_path)
    assert len(list((tmp_path / "out/sm_90a").glob("*.cu"))) > 10


def test_the_generator_builds_a_pack_that_brings_an_arch_which_the_library_lacks(run, prefix, tmp_path):
    (tmp_path / "mine.yaml").write_text("instances: {op: transpose, arch: [generic, gfx1031], dtype: f32, tile: 32x32}")
    options = {"cwd": tmp_path, "env": {"CFLAGS": "-O0", "TW_PACKS": "mine.twpack"}}
    run(
        prefix / "bin/tilewright-codegen",
        "build",
        "mine.yaml",
        "--arch=generic,gfx1031,gfx1032",
        "--no-gpu-code",
        **options,
    )
    rows = [row for row in json.loads(run(prefix / "bin/tilewright", "list", "--json", **options)) if "pack" in row]
    assert [row["tile"] for row in rows if row["arch"] == "generic"] == ["32x32"]
    assert {row["arch"] for row in rows} == {"generic", "gfx1031"}
    assert "general" in {row["family"] for row in rows if row["arch"] == "gfx1031"}


def test_cpack_makes_a_tarball_of_the_same_files(run, build_dir, prefix, tmp_path):
    run("cpack", "--config", build_dir / "CPackConfig.cmake", "-B", tmp_path, cwd=build_dir)
    (path,) = tmp_path.glob("tilewright-*.tar.gz")
    with tarfile.open(path) as tarball:
        packed = {member.name.split("/", 1)[1] for member in tarball if not member.isdir()}
    files = (path for path in prefix.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    assert packed == {str(path.relative_to(prefix)) for path in files}
