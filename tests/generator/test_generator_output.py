"""What the generator writes, and what it leaves alone."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from codegen import paths
from codegen.diagnostics import Report
from codegen.expand import expand
from codegen.hardware import ARCHES
from codegen.load import load
from codegen.render import render_source

ONE_OF_EACH_KIND = ("avx2", "amx", "gfx942", "gfx1030", "gfx1201", "sm_80", "sm_90a")
GENERATE = "generate --arch gfx90a,generic --out out"


def snapshot(folder="out"):
    return {str(path): (path.read_bytes(), path.stat().st_ino) for path in Path(folder).rglob("*") if path.is_file()}


def changes(before):
    after = snapshot()
    return sorted(Path(path).name for path in before.keys() | after.keys() if before.get(path) != after.get(path))


def test_output_does_not_depend_on_the_process_or_the_folder(tmp_path):
    trees = []
    for seed in ("1", "2"):
        command = [
            sys.executable,
            "-m",
            "codegen",
            "generate",
            "--arch=avx2,gfx1030,sm_90a",
            f"--out={tmp_path / seed}",
        ]
        subprocess.run(
            command, cwd=paths.SHIPPED, env={"PYTHONHASHSEED": seed, "PYTHONPATH": ":".join(sys.path)}, check=True
        )
        trees.append({path.relative_to(tmp_path / seed): path.read_bytes() for path in (tmp_path / seed).rglob("*.*")})
    assert len(trees[0]) > 50
    assert trees[0] == trees[1]


def test_no_shipped_instance_is_another_under_a_second_name():
    catalog = load(paths.SHIPPED_INSTANCES, Report())
    names = {}
    for instance in expand(catalog, [ARCHES[name] for name in ONE_OF_EACH_KIND], Report()).instances:
        text = render_source(instance, catalog.element_ops).text.replace(instance.name, "")
        names.setdefault((instance.kernel.spec.arch, text, str(instance.kernel.needs())), []).append(instance.name)
    assert [twins for twins in names.values() if len(twins) > 1] == []


def test_a_comment_rewrites_nothing(codegen, entry):
    codegen(GENERATE, entry())
    before = snapshot()
    assert codegen(GENERATE, "# a comment\n" + entry()).status == 0
    assert changes(before) == []


def test_a_tile_adds_or_removes_only_its_own_source_and_changes_the_table(codegen, entry):
    codegen(GENERATE, entry())
    for text in (entry(tile="[256x128x32, 64x64x32]"), entry()):
        before = snapshot()
        codegen(GENERATE, text)
        source, table = changes(before)
        assert re.fullmatch(r"contraction_gfx90a_\w+_f16_mk_nk_64x64x32_\w+\.hip", source)
        assert table == "table.c"


def test_a_new_op_changes_only_general_instances(codegen, entry):
    named = "  mine: {inputs: x, expr: 2 * x}\n" + entry(epilogue="[none, mine]")
    codegen(GENERATE, "element_ops:\n" + named)
    before = snapshot()
    codegen(GENERATE, "element_ops:\n  earlier: {inputs: x, expr: -x}\n" + named)
    rows = json.loads(codegen("list my.yaml --json --arch gfx90a,generic").out)
    assert {Path(name).stem for name in changes(before)} == {
        "table",
        *(row["name"] for row in rows if row["always_built"]),
    }


def test_a_run_touches_only_its_own_arches(codegen, entry):
    codegen(GENERATE, entry())
    Path("out/README.md").write_text("mine")
    before = snapshot()
    codegen("generate --arch avx2 --out out", entry(arch="avx2", dtype="f32", tile="6x16x256"))
    assert {path: state for path, state in snapshot().items() if "avx2" not in Path(path).parts} == before


CONFIGURE = "configure --arch gfx90a --no-gpu-code --out out --rules out/rules"


@pytest.mark.parametrize("command", [GENERATE, CONFIGURE])
def test_the_users_files_among_the_generated_ones_stay(codegen, entry, command):
    codegen(command, entry())
    (kernel,) = Path("out/gfx90a").glob("*256x128x32*")
    Path("out/rules/gfx90a").mkdir(parents=True)
    Path("out/gfx90a/folder.c").mkdir()
    for name in ("generic/mine.c", "gfx90a/mine.hip", "gfx90a/mine.cu", "rules/gfx90a/mine.co"):
        Path("out", name).write_text("mine")
    shutil.copy(kernel, "out/gfx90a/my_copy.hip")
    shutil.copy("out/gfx90a/table.c", "out/gfx90a/old_table.c")
    before = snapshot()
    assert codegen(command, entry(tile="64x64x32")).status == 0
    assert before.keys() - snapshot().keys() == {str(kernel)}


@pytest.mark.parametrize("name", ["generic/table.c", "rules/index.c", "rules/manifest.json", "rules/rules.cmake"])
def test_a_file_of_the_users_is_never_overwritten(codegen, entry, name):
    (path := Path("out", name)).parent.mkdir(parents=True)
    path.write_text("mine")
    (error,) = codegen(CONFIGURE, entry()).errors
    assert error.endswith(f"{path} was not written by the generator; move it, or choose another folder")
    assert path.read_text() == "mine"


@pytest.mark.parametrize("output", ["my.yaml", "base.yaml", "link.yaml", "./folder/../my.yaml"])
def test_an_output_is_never_an_input(codegen, entry, output):
    Path("base.yaml").write_text(entry())
    Path("link.yaml").symlink_to("base.yaml")
    Path("folder").mkdir()
    (error,) = codegen(f"sample --arch gfx90a -o {output}", "include: base.yaml").errors
    assert error.endswith("is also an input; write to another file")
    assert (Path("my.yaml").read_text(), Path("base.yaml").read_text()) == ("include: base.yaml", entry())


def test_an_output_is_replaced_whole_behind_its_link_and_keeps_its_mode(codegen, entry):
    (old := Path("old.yaml")).write_text("old")
    old.chmod(0o640)
    Path("link.yaml").symlink_to(old)
    with old.open() as reader:
        assert codegen("sample --arch gfx90a -o link.yaml", entry()).status == 0
        assert reader.read() == "old"
    assert "256x128x32" in old.read_text()
    assert old.stat().st_mode & 0o777 == 0o640
    assert sorted(path.name for path in Path().iterdir()) == ["link.yaml", "my.yaml", "old.yaml"]


def test_an_error_leaves_the_output_as_it_was(codegen, entry):
    codegen(GENERATE, entry())
    before = snapshot()
    assert codegen(GENERATE, entry(tile="64x64x32") + "  - {op: gemm}").status == 1
    assert changes(before) == []


def test_a_failure_while_rendering_leaves_the_output_as_it_was(codegen, entry, monkeypatch):
    codegen(GENERATE, entry())
    before = snapshot()
    monkeypatch.setattr("codegen.tables.arch_table", lambda *_: 1 // 0)
    (error,) = codegen(GENERATE, entry(tile="64x64x32")).errors
    assert "met a fault in the generator (ZeroDivisionError" in error
    assert changes(before) == []


def test_a_folder_that_cannot_be_made_is_an_error(codegen, entry):
    assert codegen("generate --out my.yaml/out", entry()).errors == ["codegen: error: my.yaml/out: Not a directory"]


def test_show_prints_the_parameters_and_the_source(codegen, entry):
    (name,) = codegen("list --arch gfx90a", entry()).names
    codegen(GENERATE, entry())
    shown = codegen(f"show {name} my.yaml").out
    assert " * tile: 256x128x32\n" in shown
    assert shown.endswith(Path(f"out/gfx90a/{name}.hip").read_text())
    assert codegen(f"show {name[:-1]} my.yaml").errors[0].endswith(f"did you mean '{name}'?")


def test_check_counts_instances_and_estimates_the_build(codegen, entry):
    count = len(codegen("list --arch gfx90a", entry()).out.split())
    assert re.search(
        rf"^{count} instances; estimated build time: about \d+ s on", codegen("check --arch gfx90a", entry()).out, re.M
    )


def test_a_sample_has_every_arch_and_each_familys_every_type(codegen):
    codegen("sample -o sample.yaml")
    sample, full = (json.loads(codegen(f"list {file} --json").out) for file in ("sample.yaml", ""))
    for keys in (("op", "family", "dtype"), ("arch",)):
        assert {tuple(map(row.get, keys)) for row in sample} == {tuple(map(row.get, keys)) for row in full}
    assert len(sample) < len(full) / 4


@pytest.fixture
def validator(codegen):
    schema = json.loads(codegen("schema").out)
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_the_schema_accepts_the_shipped_file_and_other_spellings(validator, entry):
    validator.validate(yaml.safe_load(paths.SHIPPED_INSTANCES.read_text()))
    validator.validate(yaml.safe_load(entry(dtype="FP16", tile="[[64, 64, 32], 128X64x32]", exclude="{layout: nt}")))


@pytest.mark.parametrize("mistake", [{"tiles": "64x64x32"}, {"tile": "64x64"}, {"arch": None}, {"stages": -1}], ids=str)
def test_the_schema_refuses_mistakes(validator, entry, mistake):
    assert not validator.is_valid(yaml.safe_load(entry(**mistake)))


def test_the_schema_offers_the_values_to_complete(validator):
    assert {"gfx942", "cdna", "sm_90a", "avx2"} <= set(validator.schema["definitions"]["arch"]["anyOf"][0]["enum"])
