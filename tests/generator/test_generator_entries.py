"""What entries mean, however they are spelled."""

import codecs
import json

import pytest

from codegen.hardware import ARCHES
from codegen.paths import SHIPPED_INSTANCES


def listed(codegen, yaml, *keys):
    result = codegen("list --json", yaml)
    assert result.status == 0, result.err
    rows = [row for row in json.loads(result.out) if not row["always_built"]]
    return sorted(" ".join(row[key] for key in keys) for row in rows)


def test_four_keys_are_enough(codegen, entry):
    assert listed(codegen, entry(layout=None), "arch", "dtype", "tile", "layout") == [
        f"gfx90a f16 256x128x32 {layout}" for layout in ("km_kn", "km_nk", "mk_kn", "mk_nk")
    ]


def test_an_entry_is_the_cross_product_of_its_lists(codegen, entry):
    yaml = entry(dtype="[f16, bf16]", tile="[256x128x32, 128x128x64]")
    assert listed(codegen, yaml, "dtype", "tile") == [
        "bf16 128x128x64",
        "bf16 256x128x32",
        "f16 128x128x64",
        "f16 256x128x32",
    ]


@pytest.mark.parametrize(
    "spelling",
    [
        *({"dtype": dtype} for dtype in ("FP16", "half", "float16", "[f16]", "'f16'", "[f16, half]")),
        *({"tile": tile} for tile in ("256X128x32", "[256, 128, 32]", "[[256, 128, 32]]", "256 x 128 x 32")),
        *({"layout": layout} for layout in ("nt", "NT", "MK_NK")),
        {"arch": "GFX90A"},
        {"op": "Contraction"},
        {"epilogue": "[none, add_gelu, bilinear]", "a_op": "scale"},
    ],
    ids=str,
)
def test_other_spellings_give_the_same_instance(codegen, entry, spelling):
    assert codegen("list --arch gfx90a", entry(**spelling)).names == codegen("list --arch gfx90a", entry()).names


def test_blas_layout_names_are_row_major(codegen, entry):
    layouts = [listed(codegen, entry(layout=name), "layout") for name in ("nn", "nt", "tn", "tt")]
    assert layouts == [["mk_kn"], ["mk_nk"], ["km_kn"], ["km_nk"]]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: ("# café\n" + text).encode("cp1252"),
        lambda text: f"%YAML 1.1\n---\n{text}...\n".encode(),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace(" ", "\N{NO-BREAK SPACE}").encode(),
        lambda text: text.replace("  - ", "  ").encode(),
    ],
    ids=["bom", "crlf", "utf-16", "cp1252", "markers", "no final newline", "pasted", "one entry in place of a list"],
)
def test_files_work_however_they_were_saved(codegen, entry, save):
    assert listed(codegen, save(entry()), "tile") == ["256x128x32"]


def test_merged_keys_yield_to_the_entrys_own(codegen):
    yaml = """
        x-base: &base {op: contraction, arch: gfx90a, dtype: f16, tile: &small 64x64x32, layout: nt}
        instances:
          - <<: *base
          - {dtype: bf16, <<: [{tile: [*small, 128x64x32]}, *base]}
    """
    assert listed(codegen, yaml, "dtype", "tile") == ["bf16 128x64x32", "bf16 64x64x32", "f16 64x64x32"]


def test_named_lists_nest(codegen, entry):
    lists = "lists: {small: [64, 64, 32], tiles: [small, 128x64x32]}\n"
    assert listed(codegen, lists + entry(tile="[tiles, 128x128x32]"), "tile") == ["128x128x32", "128x64x32", "64x64x32"]


def test_a_list_named_like_a_value_hides_it_only_from_the_keys_that_it_suits(codegen, entry):
    lists = "lists: {small: [4x4x1], cdna: [gfx942]}\n"
    text = lists + entry(arch="cdna", family="small", tile="small", layout=None)
    assert [listed(codegen, text, key) for key in ("arch", "tile")] == [["gfx942"], ["4x4x1"]]


def test_a_group_stands_for_its_arches(codegen, entry):
    assert listed(codegen, entry(arch="cdna"), "arch") == ["gfx908", "gfx90a", "gfx942", "gfx950"]


def test_an_exclusion_removes_what_matches_all_its_keys(codegen, entry):
    exclude = "[{arch: gfx90a, dtype: bf16}, {layout: [nn, tn, tt]}]"
    yaml = entry(arch="[gfx90a, gfx942]", dtype="[f16, bf16]", layout=None, exclude=exclude)
    assert listed(codegen, yaml, "arch", "dtype", "layout") == [
        "gfx90a f16 mk_nk",
        "gfx942 bf16 mk_nk",
        "gfx942 f16 mk_nk",
    ]


def test_an_instance_listed_twice_is_built_once(codegen, entry):
    result = codegen("list --arch gfx90a", entry() + entry(dtype="half").removeprefix("instances:\n"))
    assert len(result.names) == 1
    assert "1 combination repeated an instance" in result.err


def test_layouts_and_epilogues_do_not_multiply_cpu_instances(codegen, entry):
    ops = "element_ops: {twice: {inputs: x, expr: 2 * x}}\n"
    yaml = ops + entry(arch="avx2", dtype="f32", tile="6x16x256", layout="[nn, nt]", epilogue="[none, twice]")
    assert len(codegen("list --arch avx2", yaml).names) == 1


def test_an_input_op_that_packing_applies_needs_no_other_instance(codegen, entry):
    yaml = "element_ops: {twice: {inputs: x, expr: 2 * x}}\n" + entry(a_op="[none, twice]", epilogue="[none, twice]")
    plain, fused = codegen("list --arch gfx90a", yaml).names
    assert fused == f"{plain}_e_twice"


def test_the_tiles_rank_chooses_the_family(codegen, entry):
    yaml = entry(op="elementwise", layout=None, tile="[4096, 64x64]")
    assert listed(codegen, yaml, "family", "tile") == ["flat 4096", "staged 64x64"]


def test_two_bare_numbers_are_one_tile_and_nested_ones_are_two(codegen, entry):
    keys = {"op": "elementwise", "layout": None}
    assert listed(codegen, entry(**keys, tile="[32, 64]"), "tile") == ["32x64"]
    assert listed(codegen, entry(**keys, tile="[[2048], [4096]]"), "tile") == ["2048", "4096"]


def test_a_derived_value_can_be_overridden(codegen, entry):
    assert listed(codegen, entry(tile="128x128x32", waves="[2x2, [4, 1]]"), "waves") == ["2x2", "4x1"]


def test_an_include_is_found_beside_the_file_first(codegen, entry, tmp_path):
    (tmp_path / "instances.yaml").write_text("lists: {mine: 64x64x32}\n" + entry())
    assert listed(codegen, "include: instances.yaml\n" + entry(tile="mine"), "tile") == ["256x128x32", "64x64x32"]


@pytest.mark.parametrize("name", ["mine.yaml", "instances.yaml"])
def test_an_include_is_then_found_among_the_shipped_files(codegen, entry, tmp_path, name):
    (tmp_path / name).write_text("include: instances.yaml\n" + entry(arch="avx2", dtype="f32", tile="3x8x72"))
    added = set(codegen(f"list {name} --arch avx2").names) ^ set(codegen("list --arch avx2").names)
    assert [name.split("_")[4] for name in added] == ["3x8x72"]


def test_a_file_included_twice_is_read_once(codegen, entry, tmp_path):
    (tmp_path / "lists.yaml").write_text("lists: {mine: 64x64x32}")
    (tmp_path / "other.yaml").write_text("include: ./lists.yaml")
    assert listed(codegen, "include: [lists.yaml, other.yaml]\n" + entry(tile="mine"), "tile") == ["64x64x32"]


def test_every_arch_gets_general_instances_for_every_op_without_an_entry(codegen):
    rows = json.loads(codegen(f"list --json --arch {','.join(ARCHES)}", "version: 1").out)
    served = {(row["arch"], row["op"]) for row in rows}
    for arch in ("generic", "gfx942", "gfx1101", "sm_80", "sm_90a"):
        assert {(arch, "contraction"), (arch, "transpose"), (arch, "elementwise")} <= served


def test_the_shipped_file_is_short_and_has_no_warnings(codegen):
    assert len(SHIPPED_INSTANCES.read_text().splitlines()) < 300
    result = codegen("check --strict")
    assert (result.status, result.err) == (0, "")
