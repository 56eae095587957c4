"""What a release offered, every later one does. Add to the files beside this one; never change or remove a line."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
HEADERS = sorted((ROOT / "include/tilewright").glob("*.h"))


def output_of(*words, **env):
    done = subprocess.run(list(map(str, words)), env=os.environ | env, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def declarations():
    text = re.sub(r"/\*.*?\*/", " ", "".join(header.read_text() for header in HEADERS), flags=re.S)
    return text, " ".join(re.sub(r"(?m)^#.*$", "", text).split())


def struct_fields(code):
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", code):
        fields = []
        for statement in filter(str.strip, body.split(";")):
            base, names = re.fullmatch(r" ?((?:const )?\w+) (.*)", statement).groups()
            fields += [(re.search(r"\w+", each)[0], f"{base} {each.strip()}") for each in names.split(",")]
        yield name, fields


def printed(tmp_path, lines):
    source = tmp_path / "probe.c"
    source.write_text("#include <stdio.h>\n#include <tilewright/tilewright.h>\nint main(void) {\n" + lines + "}\n")
    output_of(os.environ.get("CC", "cc"), "-I", ROOT / "include", source, "-o", tmp_path / "probe")
    return output_of(tmp_path / "probe").splitlines()


def interface(tmp_path):
    """Every function's and callback's signature, constant's value, and field's type and offset."""
    text, code = declarations()
    signatures = re.findall(r"TW_API (.*?);", code) + re.findall(r"(typedef \w+ \(\*.*?);", code)
    constants = re.findall(r"\b(TW_\w+) = ", code) + re.findall(r"#define (TW_(?!VERSION)\w+) \d", text)
    probe = "".join(f'printf("{name} = %ld\\n", (long){name});\n' for name in constants)
    for struct, fields in struct_fields(code):
        probe += "".join(f'printf("{struct}: {d} at %zu\\n", offsetof({struct}, {name}));\n' for name, d in fields)
    return signatures + printed(tmp_path, probe)


def test_the_c_interface_is_the_recorded_one(tmp_path):
    recorded = {line for path in HERE.glob("c-interface*.txt") for line in path.read_text().splitlines()}
    present = set(interface(tmp_path))
    assert recorded - present == set(), "these were released, and must stay as they are"
    assert present - recorded == set(), "add these lines to c-interface-added.txt"


def test_no_struct_has_tail_padding(tmp_path):
    probe = "".join(
        f'printf("{struct} %zu\\n", sizeof({struct}) - offsetof({struct}, {last}) - sizeof((({struct} *)0)->{last}));\n'
        for struct, last in ((struct, fields[-1][0]) for struct, fields in struct_fields(declarations()[1]))
    )
    lines = printed(tmp_path, probe)
    assert len(lines) > 10
    assert [line for line in lines if not line.endswith(" 0")] == []


def test_the_library_exports_the_declared_functions_and_no_more():
    declared = set(re.findall(r"TW_API [^(]*?(\w+)\(", declarations()[1]))
    symbols = output_of("nm", "--dynamic", "--defined-only", os.environ["TW_LIBRARY"])
    assert {line.split()[-1] for line in symbols.splitlines()} == declared


@pytest.mark.parametrize(
    "line", [line for path in sorted(HERE.glob("command-options*.txt")) for line in path.read_text().splitlines()]
)
def test_a_command_keeps_its_options(line):
    command, *options = line.split()
    assert set(options) <= set(output_of(os.environ["TW_COMMAND"], command, "--help").split())


def test_a_version_1_workload_reads_whole(tmp_path):
    path = HERE / "workload-v1.txt"
    words = ("tune", path, "--device", "cpu", "--budget", "1e-9", "--json")
    rows = json.loads(output_of(os.environ["TW_COMMAND"], *words, TW_CACHE_DIR=str(tmp_path)))
    lines = [line.partition("#")[0].strip() for line in path.read_text().splitlines()]
    assert [row["problem"] for row in rows] == [line for line in lines if line]


def test_a_version_1_cache_reads_whole(tmp_path):
    command, exported = os.environ["TW_COMMAND"], tmp_path / "exported.txt"
    output_of(command, "cache", "export", exported, TW_CACHE_DIR=str(HERE / "cache-v1"))
    assert exported.read_text() == (HERE / "cache-v1.txt").read_text()
    output_of(command, "cache", "merge", HERE / "cache-v1.txt", TW_CACHE_DIR=str(tmp_path))
    output_of(command, "cache", "export", exported, TW_CACHE_DIR=str(tmp_path))
    assert exported.read_text() == (HERE / "cache-v1.txt").read_text()


def test_a_version_1_instance_file_yields_the_same_instances():
    listed = output_of(sys.executable, "-m", "codegen", "list", HERE / "instances-v1.yaml", "--arch", "all")
    names = {line.split()[0] for line in listed.splitlines() if line}
    assert set((HERE / "instances-v1.txt").read_text().split()) - names == set()
