"""Whole builds as users start them. Each is of the portable arch alone and unoptimised, to be quick."""

import json
import re
import sys
from pathlib import Path

import pytest

from tests.slow import slow

DOCS = Path(__file__).resolve().parents[2] / "docs"
QUICK = {"CMAKE_BUILD_TYPE": "None", "CMAKE_BUILD_PARALLEL_LEVEL": "2", "TW_ARCHS": "generic"}


def test_the_worked_example_adds_a_tile_and_a_fused_op(run, checkout, tmp_path):
    section = (DOCS / "instances.md").read_text().split("## A worked example")[1].split("\n## ")[0]
    blocks = re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL)
    (tmp_path / "mine.yaml").write_text(next(text for language, text in blocks if language == "yaml"))
    script = "".join(text for language, text in blocks if language == "sh").replace("=native", "=generic")
    env = QUICK | {"TILEWRIGHT": str(checkout), "TW_CACHE_DIR": str(tmp_path / "cache")}
    output = run("bash", "-e", "-o", "pipefail", "-c", script, cwd=tmp_path, env=env)

    instances = json.loads(run(tmp_path / "build/tilewright", "list", "--json"))
    (added,) = (row["name"] for row in instances if row["tile"] == "4x8x192")
    assert re.search(rf"\d [mun]?s .* ok +{added}", output), "the new tile was not timed"
    assert len(instances) > 5
    assert not (checkout / "generated").exists()
    assert "Fitted to 1 tuned problem" in (tmp_path / "fitted.yaml").read_text()


@slow
def test_fetch_content_builds_a_static_library_from_the_users_yaml(run, git_url, application, tmp_path):
    folder = application(f"""
        include(FetchContent)
        set(TW_ARCHS generic)
        set(TW_INSTANCES mine.yaml)
        FetchContent_Declare(tilewright GIT_REPOSITORY {git_url} GIT_TAG main)
        FetchContent_MakeAvailable(tilewright)
    """)
    (folder / "mine.yaml").write_text('element_ops: {shift: {inputs: x, scalars: {by: 1000}, expr: "x + by"}}')
    run("cmake", "-B", "build", "-DBUILD_SHARED_LIBS=OFF", "-DTW_INSTALL=ON", cwd=folder, env=QUICK)
    run("cmake", "--build", "build", cwd=folder, env=QUICK)
    problem = "contraction mk,k->m m=2 k=3 epilogue=shift"
    assert run(folder / "build/main", problem) == "1321 1654\n"

    prefix = tmp_path / "prefix"
    run("cmake", "--install", "build", "--prefix", prefix, cwd=folder)
    (archive,) = prefix.rglob("libtilewright.*")
    assert archive.name == "libtilewright.a"
    application("find_package(tilewright REQUIRED)")
    run("cmake", "-B", "installed", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=folder)
    run("cmake", "--build", "installed", cwd=folder)
    assert run(folder / "installed/main", problem) == "1321 1654\n"
    flags = run("pkg-config", "--cflags", "--libs", archive.parent / "pkgconfig/tilewright.pc").split()
    run("cc", "main.c", *flags, cwd=folder)
    assert run(folder / "a.out") == "321 654\n"


@pytest.mark.parametrize("origin", ["sdist", pytest.param("git", marks=slow)])
def test_pip_installs_the_binding_the_command_and_the_generator(run, request, checkout, tmp_path, origin):
    for module in ("build", "numpy", "scikit_build_core"):
        pytest.importorskip(module)
    if origin == "sdist":
        run(sys.executable, "-m", "build", "--sdist", "--no-isolation", "--outdir", tmp_path, checkout)
        (source,) = tmp_path.glob("tilewright-*.tar.gz")
    else:
        source = f"git+{request.getfixturevalue('git_url')}"
    (tmp_path / "none.yaml").write_text("version: 1")
    env = QUICK | {"SKBUILD_CMAKE_BUILD_TYPE": "None", "TW_INSTANCES": str(tmp_path / "none.yaml")}
    offline = ("--no-index", "--no-deps", "--no-cache-dir", "--disable-pip-version-check")
    run(sys.executable, "-m", "pip", "wheel", *offline, "--no-build-isolation", source, cwd=tmp_path, env=env)
    (wheel,) = tmp_path.glob("tilewright-0.*-py3-none-linux_*.whl")
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, wheel)

    installed = {"cwd": tmp_path, "env": {"PYTHONPATH": str(site)}}
    (tmp_path / "mine.yaml").write_text("element_ops: {shift: {inputs: x, expr: x + 100}}")
    run(site / "bin/tilewright-codegen", "build", "mine.yaml", "--arch=generic", **installed)
    script = "import numpy, tilewright as tw; tw.load('mine.twpack'); x = numpy.arange(4.0); "
    script += "print(tw.einsum('i,i->', x, x, epilogue='shift'))"
    assert run(sys.executable, "-c", script, **installed) == "114.0\n"
    assert "generic" in run(site / "bin/tilewright", "list", **installed)
    assert "gfx942" in run(site / "bin/tilewright-codegen", "check", "--arch=gfx942", **installed)
    assert (site / "tilewright/py.typed").exists()
