"""Building packs, and using them."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import tilewright as tw
from codegen import abi, paths
from codegen.cli import main
from codegen.diagnostics import Report
from codegen.generate import generate
from codegen.hardware import ARCHES
from codegen.pack.contents import choose
from tests.emulator import machine, toolchain

MINE = Path(__file__).parent / "mine.yaml"
TILE = "contraction_generic_outer_f32_3x8x96"


@pytest.fixture(scope="module")
def other(build):
    """It shares an instance and an op with `mine`."""
    ops = 'shift: {inputs: [y], scalars: {by: 3}, expr: "y+by"}, halve: {inputs: x, expr: x / 2}'
    tile = "{op: contraction, arch: generic, dtype: f32, tile: 3x8x96}"
    return build("other", f"{{element_ops: {{{ops}}}, instances: [{tile}]}}")


def contents(file, arch, standalone=False):
    return choose(file, "test", [ARCHES[arch]], standalone, Report())


def test_ops_run_on_the_cpu_and_in_the_reference(scenario, mine):
    scenario("ops_run", mine, "cpu", "f2", "f4", "f8", "i1", "i4", "i8")


def test_a_pack_joins_open_devices_once_and_a_clash_adds_nothing(scenario, build, mine, other):
    clashing = build("clashing", "element_ops: {innocent: {inputs: x, expr: x}, SHIFT: {inputs: x, expr: x + 4}}")
    scenario("a_pack_arrives_late", mine, other, clashing)


def test_tuning_goes_on_to_the_instances_of_a_pack_that_came_during_it(scenario, mine):
    scenario("a_pack_arrives_during_tuning", mine)


def test_threads_load_packs_while_others_plan_and_run(scenario, mine, other):
    scenario("threads_load_and_plan", mine, other)


def test_the_command_lists_checks_and_caches_a_packs_instances(command, mine):
    (row,) = (row for row in json.loads(command(["", mine, mine], "list", "--json")) if "pack" in row)
    assert (row["name"], row["pack"]) == (TILE, "mine")
    assert "1 instances passed" in command([mine], "selftest", "--quick", "--device=cpu", f"--instance={TILE}")
    problem = ("contraction mk,kn->mn m=9 n=16 k=32", "--device=cpu", "--threads=1")
    for _ in range(20):  # other work may disturb one
        command([mine], "profile", *problem)
        if TILE in command([mine], "cache", "show", "--all"):
            break
    else:
        pytest.fail("its time was not cached")
    assert TILE not in command([], "explain", *problem)


def test_a_pack_has_only_what_its_file_adds():
    assert [instance.name for instance in contents(MINE, "generic").expansion.instances] == [TILE]
    on_gpu = contents(MINE, "gfx942")
    assert list(on_gpu.ops) == ["shift", "twice_less"]
    (entry,) = (instance for instance in on_gpu.expansion.instances if not instance.always_built)
    assert entry.name.endswith("_e_twice_less")
    general = [instance.name for instance in on_gpu.expansion.instances if instance.always_built]
    assert len(general) > 4
    assert all(re.fullmatch(r"(?!.*_c64_).*_ops[0-9a-f]{8}", name) for name in general)


def test_a_pack_of_the_shipped_file_has_all_of_its_arch():
    whole = contents(paths.SHIPPED_INSTANCES, "generic")
    built = {row["name"] for row in tw.instances(arch="generic")}
    assert built <= {instance.name for instance in whole.expansion.instances}
    assert "clamp" in whole.ops


@pytest.mark.parametrize(
    ("yaml", "options", "environment", "cause"),
    [
        ("instances: {op: transpose, arch: gfx942, dtype: f32, tile: 64x64}", [], {}, "its 1 entry with --arch"),
        ("include: instances.yaml", [], {}, "adds no element op, and no instance for generic"),
        ("instances: {op: contraction, arch: generic, dtype: f32, tile: 3x7x96}", [], {}, "my.yaml:1:12: error"),
        (MINE.read_text(), [], {"CC": "no-such-compiler"}, "a pack needs a C compiler"),
        (MINE.read_text(), [], {"CFLAGS": "--no-such-flag"}, "no-such-flag"),
        (MINE.read_text(), ["--arch=gfx942"], {"TW_HIP_COMPILER": "no-such-compiler"}, "cannot build gfx942"),
        ("element_ops: {same: {inputs: x, expr: x}}", ["-o", "my.yaml"], {}, "is also an input"),
    ],
    ids=range(7),
)
def test_a_failed_build_says_why_and_keeps_the_files(tmp_path, monkeypatch, capsys, yaml, options, environment, cause):
    monkeypatch.chdir(tmp_path)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    files = {"my.yaml": yaml, "my.twpack": "the old pack"}
    for name, text in files.items():
        Path(name).write_text(text)
    assert main(["build", "my.yaml", "--arch=generic", *options]) == 1
    assert cause in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_the_abi_follows_every_kind_of_source(tmp_path, monkeypatch):
    before = abi.abi_hash()
    copy = shutil.copytree(paths.PACKAGE, tmp_path / "codegen", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(paths, "PACKAGE", copy)
    hashes = [abi.abi_hash()]
    assert (hashes, abi.VERSION) == ([before], tw.__version__)
    for example in {path.suffix: path for path in copy.rglob("*.*")}.values():
        example.write_text(example.read_text() + "\n")
        hashes.append(abi.abi_hash())
    assert len(set(hashes)) == len(hashes) > 4


def test_the_library_exports_all_that_a_cpu_kernel_takes_from_another():
    """Or a pack of that kernel would not link."""
    build = Path(os.environ["TW_BUILD_DIR"])
    names = {f"{row['name']}.c.o" for row in tw.instances()}
    objects = [path for path in (build / "CMakeFiles/tilewright_kernels.dir").rglob("*.o") if path.name in names]
    used = set(re.findall(r"\btw[ik]?_\w+", subprocess.check_output(["nm", "-uj", *objects], text=True)))
    assert len(used) > 2
    assert used <= set(re.findall(r'\{"(\w+)", &', (build / "tilewright_kernels/abi.c").read_text()))


@pytest.mark.parametrize(("arch", "compiler"), [("gfx942", "hipcc"), ("sm_90a", "nvcc")])
def test_gpu_code_is_compiled_in_with_its_resources(command, build, arch, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    entry = "instances: {op: contraction, arch: gpu, family: matvec, dtype: f32, tile: 1x1x4}"
    pack = build("gpu", entry, f"--arch={arch}")
    (row,) = (row for row in json.loads(command([pack], "list", "--json", f"--arch={arch}")) if "pack" in row)
    assert row["resources"]["vector_registers"] > 0
    assert row["name"] in command([pack], "explain", "contraction k,nk->n n=64 k=64", f"--arch={arch}")


def test_a_standalone_pack_makes_an_amd_gpu_usable(scenario, build, other, tmp_path):
    if reason := toolchain.missing_requirement():
        pytest.skip(reason)
    pack = build("mine", MINE.read_text(), "--arch=gfx1100", "--standalone", "--no-gpu-code")
    chosen = contents(MINE, "gfx1100", standalone=True)
    generate(chosen.expansion, chosen.kernel_ops, tmp_path / "sources")
    host = machine.Build(Path(os.environ["TW_BUILD_DIR"]))
    cache_dir = machine.Build(host.folder / "emulated").cache_dir
    with machine.emulate("gfx1100", tmp_path / "sources", cache_dir, sanitizers=host.sanitizer_runtimes()) as inside:
        scenario("gpu_pack_runs", pack, other, "hip:0", "f4", environment=inside)


def test_a_pack_runs_on_a_real_gpu(scenario, build, other):
    gpu = next((device for device in tw.devices() if device.id != "cpu" and not device.unusable), None)
    if not gpu:
        pytest.skip("there is no usable GPU")
    pack = build("mine", MINE.read_text(), f"--arch={gpu.arch}")
    scenario("gpu_pack_runs", pack, other, gpu.id, "f2", "f4", "f8", "i1", "i4", "i8")
