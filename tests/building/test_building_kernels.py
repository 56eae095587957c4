"""The rules for kernels: what an edit recompiles, compiler caches, and reproducible code.

The real families are replaced by one whose kernels compile at once.
"""

import os
import re
import shutil
import subprocess

import pytest

from tests.slow import slow

FAMILY = """
from codegen.kernel import Kernel

class Toy(Kernel):
    family = "toy"
    template = "toy/kernel.j2"
    serves = classmethod(lambda *_: True)
    faults = name_parts = lambda _: ()
    parameters = needs = lambda _: {}
"""
TEMPLATE = """\
#include "toy/args.h"
{% if kernel.spec.arch.backend == "cpu" %}
const int twk_{{ name }} = VALUE + 1;
{% else %}
extern "C" __attribute__((global)) void {{ name }}(int *out) { *out = VALUE + 1; }
{% endif %}
"""
HEADER = "typedef struct { int unused; } twk_toy_needs;\n#define VALUE 7\n"
YAML = "version: 1\ninstances: {op: contraction, arch: all, dtype: f32, tile: [1x1x1]}\n"

GPU_ARCHES = [arch for arch, compiler in (("gfx90a", "clang-22"), ("sm_90a", "nvcc")) if shutil.which(compiler)]


class Project:
    def __init__(self, run, root):
        self.run, self.root = run, root
        self.env = {"CCACHE_DIR": str(root / "ccache"), "CCACHE_BASEDIR": str(root), "CMAKE_C_COMPILER_LAUNCHER": ""}
        for path in (root / "codegen/families").glob("[!_]*"):
            if path.name != "common":
                shutil.rmtree(path)
        (root / "codegen/families/toy").mkdir()
        (root / "codegen/families/toy/__init__.py").write_text(FAMILY)
        (root / "codegen/families/toy/kernel.j2").write_text(TEMPLATE)
        (root / "codegen/families/toy/args.h").write_text(HEADER)
        (root / "instances.yaml").write_text(YAML)

    def configure(self, arches, *options, folder="build"):
        options = (f"-DTW_ARCHS={';'.join(arches)}", "-DTW_BUILD_TESTS=OFF", *options)
        self.run("cmake", "-S", self.root, "-B", self.root / folder, *options, env=self.env)

    def build(self, folder="build"):
        """Returns what was compiled, as "arch tile" or "arch table"."""
        output = self.run("cmake", "--build", self.root / folder, "--target", "tilewright_kernels", env=self.env)
        kernels = re.findall(r"Building .*contraction_(\w+)_toy_f32_(\w+)", output)
        tables = re.findall(r"Building C object .*/(\w+)/(table)\.c", output)
        return {" ".join(pair) for pair in (*kernels, *tables)}

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))

    def code(self, folder):
        return {path.name: path.read_bytes() for path in (self.root / folder).rglob("*.co")}

    def identity(self, arch):
        """The two halves of the first instance's identity."""
        table = (self.root / f"generated/{arch}/table.c").read_text()
        rules = (self.root / "build/tilewright_kernels/rules.cmake").read_text()
        return re.findall("TWK_IDENTITY_OF.*", table)[0], re.findall("compiler_hash 0x.*", rules)[0]


@pytest.fixture
def project(run, checkout):
    return Project(run, checkout)


@pytest.mark.parametrize(
    ("generator", "program"), [("Ninja", "ninja"), pytest.param("Unix Makefiles", "make", marks=slow)]
)
def test_an_edit_compiles_only_what_it_changes(project, needs, generator, program):
    def on_each_arch(*parts):
        return {f"{arch} {part}" for arch in arches for part in parts}

    needs(program)
    arches = ["generic", *GPU_ARCHES[:1]]
    project.configure(arches, "-G", generator)
    assert project.build() == on_each_arch("1x1x1", "table")
    project.edit("instances.yaml", "version", "# a comment\nversion")
    assert project.build() == set()
    project.edit("codegen/families/toy/kernel.j2", "+ 1", "+ 2")
    assert project.build() == on_each_arch("1x1x1", "table")
    project.edit("codegen/families/toy/args.h", "7", "8")
    assert project.build() == on_each_arch("1x1x1", "table")
    project.edit("instances.yaml", "1x1x1", "1x1x1, 2x1x1")
    assert project.build() == on_each_arch("2x1x1", "table")
    project.edit("instances.yaml", "1x1x1, ", "")
    assert project.build() == on_each_arch("table")
    assert list(project.root.rglob("*1x1x1.c")) + list(project.root.rglob("*1x1x1.co")) == []


@slow
def test_ccache_serves_every_back_end(project, needs):
    needs("ccache")
    project.configure(GPU_ARCHES, "-DCMAKE_C_COMPILER_LAUNCHER=ccache")
    project.build()
    code = project.code("build")
    project.run("cmake", "--build", project.root / "build", "--target", "clean")
    project.run("ccache", "--zero-stats", env=project.env)
    assert len(project.build()) == 2 + 2 * len(GPU_ARCHES)

    counters = dict(map(str.split, project.run("ccache", "--print-stats", env=project.env).splitlines()))
    hits = int(counters["direct_cache_hit"]) + int(counters["preprocessed_cache_hit"])
    assert (counters["cache_miss"], counters["called_for_link"]) == ("0", "0")
    assert hits >= 3 + len(GPU_ARCHES)  # the kernels, and the index and instruction tables
    assert project.code("build") == code


SPILLING = """\
#include "toy/args.h"
{% if kernel.spec.arch.backend == "cpu" %}
const int twk_{{ name }} = 1;
{% else %}
{% set count = kernel.spec.tile[0] %}
{% set is_amd = kernel.spec.arch.backend == "hip" %}
extern "C" __attribute__((global, {{ "amdgpu_flat_work_group_size(1024, 1024)" if is_amd else "launch_bounds(1024)" }}))
void {{ name }}(volatile int *data) {
{% for i in range(count) %}
    const int v{{ i }} = data[{{ i }}];
{% endfor %}
{% for i in range(count) %}
    data[{{ i }}] = v{{ i }};
{% endfor %}
}
{% endif %}
"""


@pytest.mark.parametrize("arch", GPU_ARCHES)
def test_the_build_says_how_much_a_tile_spills_even_from_a_compiler_cache(project, needs, arch):
    def warnings():
        command = ["cmake", "--build", project.root / "build", "--target", "tilewright_kernels"]
        environment = os.environ | project.env
        done = subprocess.run(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True
        )
        assert "remark" not in done.stdout and "ptxas info" not in done.stdout
        return re.findall(r"warning: \w+_(\d+)x1x1 spills (\d+) registers beyond the (\d+) .* (\d+) bytes", done.stdout)

    needs("ccache")
    (project.root / "codegen/families/toy/kernel.j2").write_text(SPILLING)
    project.edit("instances.yaml", "1x1x1", "8x1x1, 200x1x1")
    project.configure([arch], "-DCMAKE_C_COMPILER_LAUNCHER=ccache")
    first = warnings()
    ((values, spills, registers, scratch_bytes),) = (map(int, found) for found in first)
    assert values == 200 and registers <= 128
    assert 200 - registers <= spills <= scratch_bytes / 4 < 200
    project.run("cmake", "--build", project.root / "build", "--target", "clean")
    assert warnings() == first


@slow
def test_code_objects_do_not_depend_on_the_folder(project):
    if not GPU_ARCHES:
        pytest.skip("neither clang-22 nor nvcc is installed")
    shutil.copy(project.root / "instances.yaml", project.root / "other.yaml")
    project.configure(GPU_ARCHES)
    project.configure(GPU_ARCHES, f"-DTW_INSTANCES={project.root}/other.yaml", folder="elsewhere")
    assert project.build() == project.build("elsewhere")
    assert len(project.code("build")) == len(GPU_ARCHES)
    assert project.code("build") == project.code("elsewhere")


def test_an_identity_follows_the_source_the_headers_and_the_flags(project):
    def identity_with(flags):
        project.configure(["generic"], f"-DCMAKE_C_FLAGS={flags}")
        return project.identity("generic")

    identities = [identity_with(""), identity_with("-g")]
    for name, old, new in (("codegen/families/toy/kernel.j2", "+ 1", "+ 2"), ("codegen/families/toy/args.h", "7", "8")):
        project.edit(name, old, new)
        identities.append(identity_with("-g"))
    assert len(set(identities)) == 4


def test_a_mistake_in_the_yaml_stops_the_build_and_its_repair_resumes_it(project):
    project.configure(["generic"])
    project.edit("instances.yaml", "f32", "f33")
    command = ["cmake", "--build", project.root / "build", "--target", "tilewright_kernels"]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    assert result.returncode != 0
    assert f"\n{project.root}/instances.yaml:2:48: error: unknown dtype 'f33'" in "\n" + result.stdout
    project.edit("instances.yaml", "f33", "f32")
    assert project.build() == {"generic 1x1x1", "generic table"}
