"""Choosing arches and compilers."""

import json
import os
from pathlib import Path

import pytest

from codegen.diagnostics import InputError
from codegen.toolchain import arches


def selected(text, machine="x86_64"):
    return [arch.name for arch in arches.select(text, machine).arches]


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Puts a shell script on a PATH that has nothing else."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for variable in ("PATH", "ROCM_PATH", "CUDA_HOME"):
        monkeypatch.setenv(variable, str(folder))
    monkeypatch.delenv("CUDACXX", raising=False)

    def add(name, body):
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)

    return add


def hip_compiler(version, known):
    return (
        f'case "$*" in *--version*) echo "clang version {version}.0";; *={known}\\ *) ;; *) echo no >&2; exit 1;; esac'
    )


def compilers_used(codegen, arch_list):
    result = codegen(f"configure --arch {arch_list} --out out --rules rules", "version: 1")
    assert result.status == 0, result.err
    rows = json.loads(Path("rules/manifest.json").read_text())
    return {row["arch"]: os.path.basename(row["command"][0]) for row in rows if row["arch"] != "generic"}


def test_lists_take_commas_semicolons_and_rocms_suffixes():
    assert selected("sm_90a;gfx90a:sramecc+:xnack-, AVX2") == ["avx2", "gfx90a", "sm_90a"]


def test_all_leaves_out_sibling_chips_and_other_processors():
    assert {"avx512", "gfx1100", "sm_80"} <= set(selected("all"))
    assert {"neon", "gfx1101"}.isdisjoint(selected("all"))
    assert selected("cpu", "aarch64") == ["generic", "neon"]


def test_gfx1250_is_built_only_when_it_is_named():
    assert "gfx1250" not in selected("all,gpu,hip,amd,cdna,rdna")
    assert selected("gfx1250") == selected("cdna5") == ["gfx1250"]


def test_an_unknown_arch_suggests_the_nearest(codegen):
    assert codegen("check --arch sm_90").errors == ["codegen: error: unknown arch 'sm_90'; did you mean 'sm_90a'?"]


def test_native_cpu_arches_need_all_their_flags(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("", "", "", "", "x86_64")))
    (tmp_path / "cpuinfo").write_text("flags : fma avx2 f16c avx512f\n")
    assert list(arches.native_cpus("x86_64", tmp_path / "cpuinfo")) == ["generic", "avx2"]


def test_amd_gpus_are_read_from_the_drivers_topology(tmp_path):
    for node, version in enumerate((0, 90010, 90402, 110501)):
        (tmp_path / str(node)).mkdir()
        (tmp_path / str(node) / "properties").write_text(f"simd_count 4\ngfx_target_version {version}\n")
    assert sorted(arches.amd_gpus(tmp_path)) == ["gfx1151", "gfx90a", "gfx942"]


def test_an_override_changes_the_arch_as_it_does_for_the_runtime(tmp_path, monkeypatch):
    for node, version in enumerate((0, 100302, 110003)):
        (tmp_path / str(node)).mkdir()
        (tmp_path / str(node) / "properties").write_text(f"gfx_target_version {version}\n")
    monkeypatch.setenv("HSA_OVERRIDE_GFX_VERSION", "11.0.0")
    monkeypatch.setenv("HSA_OVERRIDE_GFX_VERSION_1", "9.0.10")
    assert sorted(arches.amd_gpus(tmp_path)) == ["gfx1100", "gfx90a"]
    monkeypatch.setenv("HSA_OVERRIDE_GFX_VERSION", "gfx1100")
    with pytest.raises(InputError, match="HSA_OVERRIDE_GFX_VERSION is 'gfx1100'"):
        list(arches.amd_gpus(tmp_path))


def test_with_no_topology_the_runtime_is_asked(program, tmp_path):
    lines = ["  Name:    AMD Ryzen 9", "  Name:    gfx1201   ", "      Name:    amdgcn-amd-amdhsa--gfx12-generic"]
    program("rocminfo", "\n".join(f"echo '{line}'" for line in lines))
    assert list(arches.amd_gpus(tmp_path / "absent")) == ["gfx1201"]


def test_an_nvidia_gpu_gets_the_newest_arch_that_runs_on_it(program):
    program("nvidia-smi", "printf '7.5\\n8.6\\n9.0\\n12.0\\n'")
    assert list(arches.nvidia_gpus()) == ["sm_75", "sm_80", "sm_90a", "sm_80"]


def test_hipcc_is_used_where_it_knows_the_arch(codegen, program):
    program("hipcc", hip_compiler(19, "gfx942"))
    program("clang-22", hip_compiler(22, "gfx*"))
    assert compilers_used(codegen, "gfx942,gfx950") == {"gfx942": "hipcc", "gfx950": "clang-22"}


def test_an_old_hipcc_is_used_only_without_a_newer_clang(codegen, program):
    program("hipcc", hip_compiler(15, "gfx90a"))
    assert compilers_used(codegen, "gfx90a") == {"gfx90a": "hipcc"}
    program("clang-22", hip_compiler(22, "gfx*"))
    assert compilers_used(codegen, "gfx90a") == {"gfx90a": "clang-22"}


def test_each_arch_that_cannot_be_built_says_what_to_install(codegen, program):
    program("hipcc", hip_compiler(15, "gfx90a"))
    cpu, amd, nvidia = codegen(
        "configure --arch neon,gfx942,sm_80 --machine x86_64 --out out --rules rules", "version: 1"
    ).errors
    assert "cannot build neon: the C compiler builds for x86_64" in cpu
    assert "cannot build gfx942: " in amd
    assert "apt install hipcc clang-22 lld-22" in amd
    assert "cannot build sm_80: install the CUDA toolkit" in nvidia
    assert not Path("out").exists()


def test_a_native_gpu_without_a_compiler_is_left_out_with_a_warning(codegen, program):
    program("nvidia-smi", "echo 9.0")
    result = codegen("configure --arch native --out out --rules rules", "version: 1")
    assert result.status == 0
    assert "warning: cannot build sm_90a" in result.err
    assert "-DTW_ARCHS=all" in result.out
    assert not Path("out/sm_90a").exists()
