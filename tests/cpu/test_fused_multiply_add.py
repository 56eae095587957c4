"""Instances add alike, as batch invariance needs, only if all of them fuse each multiplication with its addition."""

import json
import os
import subprocess

import pytest

from codegen.cli import main

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="it reads x86 assembly")


@pytest.mark.parametrize(
    "entry", ["arch: avx2, dtype: f32", "arch: avx512, dtype: f64", "arch: avx2, dtype: c64"], ids=str
)
def test_a_micro_kernel_does_not_leave_fusing_to_the_compiler(entry, tmp_path):
    """From version 13, GCC does not contract the chains of sums in some loops."""
    (instances := tmp_path / "one.yaml").write_text(
        f"version: 1\ninstances: [{{op: contraction, {entry}, tile: 1x16x96}}]"
    )
    assert main(["configure", str(instances), "--arch=avx2,avx512", f"--out={tmp_path}", f"--rules={tmp_path}"]) == 0
    (kernel,) = (each for each in json.loads((tmp_path / "manifest.json").read_text()) if "_1x16x96" in each["name"])
    command = ["cc", "-O1", "-S", "-o-", *kernel["command"], "-ffp-contract=off", kernel["source"]]
    assembly = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "vfmadd" in assembly
