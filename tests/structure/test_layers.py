"""Who may use whom, read from the includes, the imports and the objects' symbols."""

import ast
import os
import re
import subprocess
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SRC, KERNELS = ROOT / "src", ROOT / "codegen/families"
INCLUDE = re.compile(r'(?:#\s*include|\{%-?\s*(?:include|import|from))\s+"([^"]+)"')

# Earliest first. Those that share a place may not use each other, and "families/*" is any one family.
LIBRARY = (
    "base pack problem mma reference fold backend cpu,hip,cuda device registry families/common families/* "
    "route rank launch tune cache plan calibrate,xla"
)
GENERATOR = (
    "paths,diagnostics hardware expression,kernel,output families/common families/* families load instance,schema "
    "expand,render,subset,fit abi,dtype_views,summary,tables generate toolchain commands,pack cli __main__,__init__"
)


def stage_of(parts):
    parts = [part.removesuffix(".py") for part in parts]
    return "/".join(parts[:2]) if parts[0] == "families" and parts[1:] not in ([], ["__init__"]) else parts[0]


def place(order, stage):
    places = {name: index for index, names in enumerate(order.split()) for name in names.split(",")}
    stage = "families/*" if stage.startswith("families/") and stage not in places else stage
    assert stage in places, f"{stage} has no place in the order of stages"
    return places[stage]


def may_use(order, user, used):
    return user == used or place(order, used) < place(order, user)


def includes(path):
    return INCLUDE.findall(path.read_text())


def imports(path, top):
    """The modules of the package `top` that a file imports, each as its path."""
    package = path.relative_to(top.parent).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            base = ".".join(
                [*package[: len(package) + 1 - node.level if node.level else 0], *filter(None, [node.module])]
            )
            names = [f"{base}.{alias.name}" for alias in node.names]
        for name in names:
            stem = top.parent.joinpath(*name.split("."))
            options = (each for one in (stem, stem.parent) for each in (one.with_suffix(".py"), one / "__init__.py"))
            if found := next((option for option in options if option.is_relative_to(top) and option.exists()), None):
                yield found


def library_files():
    return [path for path in SRC.rglob("*.[ch]") if path.parent.name != "cli"]


def test_a_stage_of_the_library_includes_only_earlier_ones():
    faults = []
    for path in library_files():
        user = stage_of(path.relative_to(SRC).parts)
        family = user.removeprefix("families/")
        kernel_headers = ("common/", f"{family}/") if family != user else ("common/abi/",)
        for name in includes(path):
            if not (
                may_use(LIBRARY, user, stage_of(name.split("/")))
                if (SRC / name).exists()
                else name.startswith(kernel_headers)
            ):
                faults.append(f"{path} includes {name}")
    assert faults == []


def test_a_stage_of_the_library_calls_only_earlier_ones():
    if "TW_BUILD_DIR" not in os.environ:
        pytest.skip("TW_BUILD_DIR does not name a build")
    folder = Path(os.environ["TW_BUILD_DIR"], "CMakeFiles/tilewright_objects.dir/src")
    definers, users = {}, []
    for source in (path.relative_to(SRC) for path in library_files() if path.suffix == ".c"):
        for line in subprocess.check_output(["nm", "-gP", folder / f"{source}.o"], text=True).splitlines():
            symbol, kind = line.split()[:2]
            users.append((source, symbol)) if kind == "U" else definers.update({symbol: source})
    calls = [(user, definers[symbol], symbol) for user, symbol in users if symbol in definers]
    assert len(calls) > 100
    assert [call for call in calls if not may_use(LIBRARY, stage_of(call[0].parts), stage_of(call[1].parts))] == []


def test_a_kernel_includes_only_its_own_folder_and_common():
    for path in (*KERNELS.rglob("*.h"), *KERNELS.rglob("*.j2")):
        own = "common/abi/" if path.parent.name == "abi" else ("common/", f"{path.relative_to(KERNELS).parts[0]}/")
        assert [name for name in includes(path) if not name.startswith(own)] == [], path


def test_no_header_includes_itself_by_way_of_others():
    graph = {str(path.relative_to(top)): includes(path) for top in (SRC, KERNELS) for path in top.rglob("*.h")}
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)


def test_a_stage_of_the_generator_imports_only_earlier_ones():
    top = ROOT / "codegen"
    edges = {(path, used) for path in top.rglob("*.py") for used in imports(path, top)}
    assert len(edges) > 100
    assert [
        edge for edge in edges if not may_use(GENERATOR, *(stage_of(each.relative_to(top).parts) for each in edge))
    ] == []


@pytest.mark.parametrize("package", ["codegen", "python/tilewright", "bench"])
def test_no_module_imports_itself_by_way_of_others(package):
    graph = {path: set(imports(path, ROOT / package)) - {path} for path in (ROOT / package).rglob("*.py")}
    assert any(graph.values())
    TopologicalSorter(graph).prepare()


def test_programs_use_the_public_interface_alone():
    for path in (*(SRC / "cli").glob("*.[ch]"), *(ROOT / "bench").rglob("*.[ch]"), *(ROOT / "examples").glob("*.c")):
        assert [
            name for name in includes(path) if not name.startswith("cli/") and not (path.parent / name).exists()
        ] == [], path
    for path in (ROOT / "bench").rglob("*.py"):
        assert not re.search(r"\btilewright(\.| import )_[a-z]|\bcodegen\b.*import|import codegen", path.read_text()), (
            path
        )


def test_a_family_is_two_mirrored_folders():
    names = {path.parent.name for path in KERNELS.glob("*/args.h")}
    assert names | {"common"} == {path.parent.name for path in KERNELS.glob("*/*.py")}
    assert names == {path.parent.name for path in SRC.glob("families/*/family.c")}
