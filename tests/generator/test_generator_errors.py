"""Mistakes are reported where they were made, with their cause and their fix."""

import random
import re

import pytest

from codegen.load.document import MAX_BYTES, MAX_DEPTH
from codegen.load.entries import MAX_INSTANCES

FILE = """\
version: 1
instances:
  - op: contraction
    arch: gfx90a
    dtype: f16
    tile: 256x128x32
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("tile:", "tiles:", "6:5: error: unknown key 'tiles'; did you mean 'tile'?"),
        ("instances", "instance", "2:1: error: unknown key 'instance'; did you mean 'instances'?"),
        ("gfx90a", "[gfx90a, gxf942]", "4:20: error: unknown arch 'gxf942'; did you mean 'gfx942'?"),
        ("f16", "bfloat", "5:12: error: unknown dtype 'bfloat'; did you mean 'bfloat16'?"),
        ("contraction", "gemm", "3:9: error: unknown op 'gemm'; use contraction, transpose or elementwise"),
        ("x32", "", "6:11: error: '256x128' has 2 numbers; 'tile' needs 3, as in 128x64x32"),
        ("256x128x32", "[256, 128]", "6:11: error: '256x128' has 2 numbers; 'tile' needs 3, as in 128x64x32"),
        ("256x", "0x", "6:11: error: numbers in 'tile' go from 1 to 65,536, not '0x128x32'"),
        ("256x", "-256x", "6:11: error: 'tile' is a shape such as 128x64x32, not '-256x128x32'"),
        ("f16", "[]", "5:12: error: 'dtype' is an empty list; give it a value"),
        ("f16", "{a: b}", "5:12: error: expected a name for 'dtype', but found a mapping"),
        (" f16", "", "5:11: error: expected a name for 'dtype', but found nothing"),
        ("    dtype: f16\n", "", "3:5: error: the entry needs 'dtype'"),
        ("f16", "f16\n    dtype: bf16", "6:5: error: duplicate key 'dtype'; merge it with the one on line 5"),
        ("f16", "f16\n    stages: 2.5", "6:13: error: 'stages' is a whole number from 1 up, not '2.5'"),
        ("f16", "f16\n    epilogue: glu", "6:15: error: unknown element op 'glu'; did you mean 'gelu'?"),
        ("f16", "f16\n    exclude: {dtype: f16}", "3:5: error: the entry yields nothing: all of it is excluded"),
        ("f16", "f16\n    exclude: {dtyp: f16}", "6:15: error: unknown key 'dtyp'; did you mean 'dtype'?"),
        ("f16", "*types", "5:12: error: no anchor '&types' is complete before this alias"),
        ("f16", "&loop [*loop]", "5:19: error: no anchor '&loop' is complete before this alias"),
        ("f16", "!!python/name:os.getcwd", "5:12: error: the tag 'tag:yaml.org,2002:python/name:os.getcwd' means"),
        ("f16", "f\x0716", "5:13: error: the character U+0007 is not allowed; remove it"),
        ("version: 1", "version: 2", "1:10: error: this generator reads version 1, not '2'"),
        ("version: 1", "include: my.yaml", "1:10: error: 'my.yaml' includes itself; remove this include"),
        ("version: 1", "include: lost.yaml", "1:10: error: there is no file 'lost.yaml' beside my.yaml or among"),
        ("version: 1", "lists: {relu: [f16]}", "1:9: error: 'relu' already has a meaning as a value"),
        ("version: 1", "lists: {a: [b], b: [a]}", None),
        ("version: 1", "version: 1\n---", "3:1: error: a file holds one YAML document; remove the '---' before this"),
        (FILE, "# nothing\n", "1:1: error: the file is empty; it needs 'version: 1' and 'instances:'"),
        (FILE, "- op: transpose", "1:1: error: expected a mapping with 'version' and 'instances', but found a list"),
    ],
)
def test_a_mistake_is_reported_once_where_it_is(codegen, old, new, message):
    text = FILE.replace(old, new)
    if message is None:
        text, message = text.replace("dtype: f16", "dtype: a"), "1:13: error: the list 'b' contains itself"
    (error,) = codegen("check --arch gfx90a", text).errors
    assert error.startswith(f"my.yaml:{message}")


def test_a_tab_is_named_as_the_cause(codegen):
    (error,) = codegen("check", FILE.replace("    dtype", "\tdtype")).errors
    assert re.fullmatch(r"my.yaml:5:1: error: this is not valid YAML: .*; indent with spaces, not tabs", error)


def test_a_misspelled_list_suggests_the_nearest(codegen, entry):
    errors = codegen("check", "lists: {big_tiles: 256x128x32}\n" + entry(tile="big_tile")).errors
    assert errors == ["my.yaml:3:55: error: unknown list 'big_tile'; did you mean 'big_tiles'?"]


def test_a_key_of_another_op_is_refused(codegen, entry):
    (error,) = codegen("check", entry(element_op="add")).errors
    assert "'element_op' does not apply to contraction" in error


def test_a_missing_file_is_an_error(codegen):
    assert codegen("check lost.yaml").errors == [
        "lost.yaml:1:1: error: cannot read the file: No such file or directory"
    ]


def test_one_run_reports_every_mistake_in_order(codegen):
    yaml = """\
        element_ops:
          bad: {inputs: [x], expr: "x +"}
        instances:
          - {op: contraction, arch: gfx9, dtype: f17, tile: 64x64x32}
          - {op: contraction, arch: gfx90a, dtype: f16, tile: 256x256x256}
          - {op: contraction, arch: gfx90a, dtype: f16, tile: 64x64x32, epilogue: bad}
          - 7
    """
    places = [error.split(": ")[0] for error in codegen("check", yaml).errors]
    assert places == ["my.yaml:2:32", "my.yaml:4:29", "my.yaml:4:42", "my.yaml:5:5", "my.yaml:7:5"]


def test_a_tile_that_cannot_work_says_why_in_numbers(codegen, entry):
    (error,) = codegen("check", entry(tile="256x128x128")).errors
    assert re.match(
        r"my.yaml:2:5: error: the entry yields nothing: .*needs [\d,]+ bytes of LDS; gfx90a has 65,536", error
    )


def test_dropped_combinations_are_counted_and_can_be_listed(codegen, entry):
    yaml = entry(arch="[gfx90a, gfx950]", tile="[128x128x32, 256x128x128]")
    checked = codegen("check", yaml)
    assert (checked.status, checked.err) == (0, "")
    assert "1 combination dropped" in checked.out
    (line,) = codegen("list --dropped", yaml).out.splitlines()
    assert re.match(r"my.yaml:2:5: arch=gfx90a dtype=f16 .*tile=256x128x128 layout=mk_nk: .*bytes of LDS", line)


def test_a_tile_that_is_always_dropped_gets_a_warning(codegen, entry):
    yaml = entry(tile="[128x128x32, 256x128x128]")
    result = codegen("check", yaml)
    assert result.status == 0
    assert result.err.startswith("my.yaml:2:68: warning: tile 256x128x128 yields nothing: ")
    assert codegen("check --strict", yaml).status == 1


def test_an_exclusion_that_matches_nothing_gets_a_warning(codegen, entry):
    result = codegen("check", entry(exclude="{tile: 256x128x23}"))
    assert result.err == "my.yaml:2:98: warning: this excludes nothing: the entry has no such tile\n"


def test_an_entry_that_works_only_on_an_arch_left_out_is_no_error(codegen, entry):
    result = codegen("check --arch gfx90a", entry(arch="cdna", tile="256x128x128"))
    assert (result.status, result.err) == (0, "")


def test_entries_for_other_arches_are_counted(codegen, entry):
    assert "1 entry left out, being only for gfx90a" in codegen("check --arch avx2", entry()).out


def test_the_size_of_a_file_is_limited(codegen):
    full = FILE + "#" * (MAX_BYTES - len(FILE))
    assert codegen("check", full).status == 0
    assert codegen("check", full + "#").errors == [
        "my.yaml:1:1: error: the YAML is larger than the limit of 1,048,576 bytes"
    ]


def test_nesting_is_limited(codegen):
    def nested(levels):
        return "x-deep: " + "[" * (levels - 1) + "]" * (levels - 1)

    assert codegen("check", nested(MAX_DEPTH)).status == 0
    for levels in (MAX_DEPTH + 1, 400_000):
        (error,) = codegen("check", nested(levels)).errors
        assert error == "my.yaml:1:40: error: the YAML is nested deeper than the limit of 32 levels"


def test_nesting_through_aliases_is_limited(codegen):
    yaml = "x-0: &a0 f16\n" + "".join(f"x-{level + 1}: &a{level + 1} [*a{level}]\n" for level in range(2000))
    (error,) = codegen("check", yaml).errors
    assert "nested deeper than the limit of 32 levels" in error


def test_the_expansion_of_aliases_is_limited(codegen):
    yaml = "x-0: &a0 f16\n" + "".join(f"x-{i + 1}: &a{i + 1} [{f'*a{i}, ' * 10}]\n" for i in range(12))
    (error,) = codegen("check", yaml).errors
    assert "with aliases expanded, the YAML passes the limit of 150,000 values" in error


def test_the_expansion_of_named_lists_is_limited(codegen, entry):
    lists = "lists:\n  l0: f16\n" + "".join(f"  l{i + 1}: [{f'l{i}, ' * 10}]\n" for i in range(12))
    (error,) = codegen("check", lists + entry(dtype="l12")).errors
    assert "with lists expanded, the YAML passes the limit of 150,000 values" in error


def test_the_number_of_instances_is_limited(codegen, entry):
    tiles = [f"{m}x{n}x32" for m in range(1, 251) for n in range(1, 101)]
    assert 4 * len(tiles) == MAX_INSTANCES
    assert codegen("check --arch avx2", entry(layout=None, tile=f"[{', '.join(tiles)}]")).status == 0
    (error,) = codegen("check", entry(layout=None, tile=f"[{', '.join(tiles)}, 1x1x1]")).errors
    assert "100,004 combinations, past the limit of 100,000 instances" in error


def test_damaged_files_never_meet_a_fault_in_the_generator(codegen):
    sound = 'lists: {t: &t [64x64x32]}\nelement_ops:\n  f: {inputs: [x], scalars: {s: 2}, expr: "s * exp(x)"}\n' + FILE
    pieces = [*"[]{}:,-&*!|>'\"#\n\t ?\\\0é", "<<: ", "*t", "t", "null", "9" * 30, "exclude: ", "include: ", "a_op: f"]
    generator = random.Random(7)
    for _ in range(400):
        text = sound
        for _ in range(generator.randint(1, 3)):
            at = generator.randrange(len(text))
            text = text[:at] + generator.choice(pieces) + text[at + generator.randint(0, 4) :]
        result = codegen("check --arch gfx90a", text.encode())
        assert result.status == 0 or all(re.match(r"my.yaml:\d+:\d+: error: ", line) for line in result.errors), text
