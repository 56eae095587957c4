"""Runs the manual's examples that are shell commands."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run_example(page, folder):
    """Returns the section's text, and what its commands and then its Python print."""
    section = (ROOT / "docs" / page).read_text().split("## Example")[1].split("\n## ")[0]
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL))
    (folder / "mine.yaml").write_text(blocks.get("yaml", ""))
    (folder / "example.py").write_text(blocks.get("python", ""))
    python = shlex.quote(sys.executable)
    script = f"""
        tilewright() {{ "$TW_COMMAND" "$@"; }}
        tilewright-codegen() {{ {python} -m codegen "$@" --arch generic; }}
        {blocks["sh"]}
        TW_PACKS= {python} example.py
    """
    settings = {"PYTHONPATH": f"{ROOT / 'python'}:{ROOT}", "TW_CACHE_DIR": str(folder / "cache"), "CFLAGS": "-O0"}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return section, done


def test_a_pack_is_built_listed_tuned_and_loaded(tmp_path):
    _, done = run_example("packs.md", tmp_path)
    assert re.search(r"^contraction_generic_outer_f32_4x8x192 +generic", done.stdout, re.MULTILINE)
    assert re.search(r"^(tuned|disturbed) .* epilogue=add_softcap$", done.stdout, re.MULTILINE)
    assert done.stdout.endswith("[[2. 2. 2.]\n [2. 2. 2.]]\n")


def test_other_tools_shapes_are_tuned(tmp_path):
    section, done = run_example("other-tools.md", tmp_path)
    assert len(re.findall(r"^(tuned|disturbed) +contraction", done.stdout, re.MULTILINE)) == 3
    assert re.search(r"tilewright: skipped .*", section)[0] in done.stderr
