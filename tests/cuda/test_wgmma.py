"""The wgmma family, with no GPU."""

import re
import shutil
import subprocess

import pytest

from codegen import paths
from codegen.families.wgmma.family import WgmmaKernel
from codegen.hardware import ARCHES
from codegen.hardware.dtypes import DTYPES
from codegen.kernel import Spec
from codegen.render import render
from codegen.toolchain.compilers import CUDA_FLAGS


def wgmma(dtype, tile, **options):
    return WgmmaKernel(Spec("contraction", ARCHES["sm_90a"], DTYPES[dtype], tile, options=options))


@pytest.mark.parametrize(
    "kernel",
    [
        wgmma("bf16", (128, 256, 64)),
        wgmma("i8", (128, 128, 128), schedule="pingpong"),
        wgmma("f16", (176, 128, 64), swap=True),
    ],
    ids=["cluster reduction", "integer accumulators", "transposed store"],
)
def test_wide_tiles_keep_their_accumulators_in_registers_and_overlap_their_instructions(kernel, tmp_path):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    (tmp_path / "kernel.cu").write_text(render(kernel.template, kernel=kernel, name="kernel"))
    command = ["nvcc", *CUDA_FLAGS, *kernel.spec.arch.flags, f"-I{paths.HEADERS}", "-Xptxas", "-v", "kernel.cu"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}
    assert "serialized" not in report


@pytest.mark.parametrize(
    ("kernel", "parts"),
    [
        (wgmma("f16", (128, 128, 64)), {"by_gather", "by_realigning", "reduce_workspace", "store_unaligned"}),
        (wgmma("f16", (256, 192, 64)), {"reduce_workspace", "store_unaligned"}),
        (wgmma("f16", (128, 48, 64), schedule="pingpong"), {"by_gather", "by_realigning"}),
        (wgmma("f16", (80, 128, 64), swap=True), {"by_gather", "by_realigning", "store_transposed"}),
        (wgmma("tf32", (64, 64, 64)), {"by_gather", "reduce_workspace", "store_unaligned"}),
    ],
)
def test_a_source_has_only_the_parts_that_its_instance_can_run(kernel, parts):
    text = render(kernel.template, kernel=kernel, name="kernel")
    assert (
        set(re.findall(r"(by_gather|by_realigning|reduce_workspace|store_unaligned|store_transposed)[<(]", text))
        == parts
    )
    assert re.findall(r"^kernel(\w*)\(", text, re.MULTILINE) == list(kernel.entry_suffixes)


@pytest.mark.parametrize(
    ("kernel", "fault"),
    [
        (wgmma("f16", (128, 72, 64)), "a tile width of 72 is not a multiple of 16"),
        (wgmma("f16", (96, 64, 64)), "a tile height of 96 is not a multiple of 64"),
        (wgmma("f16", (72, 128, 64), swap=True), "a tile height of 72 is not a multiple of 16"),
        (wgmma("f16", (128, 96, 64), swap=True), "a tile width of 96 is not a multiple of 64"),
        (wgmma("i8", (128, 128, 64)), "a tile depth of 64 is not a multiple of 128, the 128 bytes that TMA swizzles"),
        (wgmma("f16", (256, 256, 64)), "needs 256 accumulator registers a thread; at most 192 are free"),
        (wgmma("f16", (128, 256, 256)), "needs 411648 bytes of shared memory for two stages; sm_90a has 232448"),
    ],
)
def test_a_kernel_that_cannot_work_says_why(kernel, fault):
    assert list(kernel.faults()) == [fault]
