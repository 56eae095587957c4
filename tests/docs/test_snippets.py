"""Runs the C and Python snippets of the README and the manual.

A page's Python snippets run in order, in one process. A C snippet with `main` is built and run. Any other is compiled,
as a function's body, with the variables of CONTEXT in scope. `<!-- not run: why -->` before a snippet exempts it.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCE = re.compile(r"(?P<exempt><!-- not run: .+ -->\s*)?^```(?P<language>\w+)\n(?P<code>(?s:.*?))^```", re.MULTILINE)
CONTEXT = """
#include <stdio.h>
#include <stdlib.h>
#include <tilewright/tilewright.h>
extern tw_device *device;
extern tw_problem *problem;
extern tw_plan *plan;
extern tw_run_args args;
extern tw_status status;
extern void *a, *b, *e, *bias, *workspace, *stream;
"""


def snippets(page, language):
    """Each one's first line number and code."""
    text = page.read_text()
    found = (match for match in FENCE.finditer(text) if match["language"] == language and not match["exempt"])
    return [(text.count("\n", 0, match.start("code")) + 1, match["code"]) for match in found]


def run(command, folder):
    environment = {**os.environ, "PYTHONPATH": f"{ROOT / 'python'}:{ROOT}", "TW_CACHE_DIR": str(folder / "cache")}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page, "python")], ids=lambda page: page.name)
def test_python_snippets_run(page, tmp_path):
    script = ""
    for line, code in snippets(page, "python"):
        script += "\n" * (line - 1 - script.count("\n")) + code
    (tmp_path / "page.py").write_text(script)
    result = run([sys.executable, "page.py"], tmp_path)
    if missing := re.search(r"No module named '(torch|cupy|jax)'", result.stderr):
        pytest.skip(f"{missing[1]} is not installed")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "code", [pytest.param(code, id=f"{page.name}:{line}") for page in PAGES for line, code in snippets(page, "c")]
)
def test_c_snippets_build_and_run(code, tmp_path):
    is_program, library = "int main(" in code, Path(os.environ["TW_LIBRARY"]).resolve()
    (tmp_path / "snippet.c").write_text(code if is_program else f"{CONTEXT}\nvoid snippet(void) {{\n{code}}}\n")
    compiler = ["cc", "-std=c11", "-Wall", "-Wextra", "-Wno-unused", "-Werror", "-I", ROOT / "include", "snippet.c"]
    linking = [library, f"-Wl,-rpath,{library.parent}", "-lm"] if is_program else ["-fsyntax-only"]
    for command in [[*compiler, *linking], *[["./a.out"]] * is_program]:
        result = run(command, tmp_path)
        assert result.returncode == 0, result.stderr
