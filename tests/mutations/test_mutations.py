"""The faults of scripts/mutate still fit the kernels. Whether they are caught is for that script to say."""

import subprocess
import sys

import pytest

from tests.emulator import toolchain
from tests.mutations import catalog


@pytest.fixture(scope="module")
def generated_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    command = [sys.executable, "-m", "codegen", "generate", catalog.INSTANCES, "--arch", catalog.ARCHES, "-o", folder]
    subprocess.run(command, cwd=toolchain.ROOT, check=True)
    return folder


@pytest.mark.parametrize("fault", list(catalog.load()), ids=str)
def test_a_fault_changes_exactly_one_place(fault, generated_dir):
    files = catalog.read_files(fault.source(generated_dir))
    for edit in filter(None, (fault.edit, fault.guard)):
        assert catalog.mutate(files, edit) != files


@pytest.mark.parametrize(
    ("edit", "result"),
    [
        ("f([-x-]{+y+})", "f(y);\n  g(x);"),
        ("f(x); g(x{+ + 1+})", "f(x);\n  g(x + 1);"),
        ("f( ... [-g(x);-]", "f(x);\n  "),
    ],
)
def test_an_edit_replaces_inserts_or_removes(edit, result):
    assert catalog.mutate({"a": "f(x);\n  g(x);"}, edit) == {"a": result}


@pytest.mark.parametrize(("edit", "count"), [("[-x-]", 2), ("[-y-]", 0)])
def test_an_edit_that_has_no_single_place_is_an_error(edit, count):
    with pytest.raises(catalog.StaleError, match=f"matches in {count} places"):
        catalog.mutate({"a": "f(x);", "b": "g(x);"}, edit)
