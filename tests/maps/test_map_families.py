"""What the generator derives and refuses for the transpose and elementwise families, and what AMD's compiler makes."""

import pytest

from codegen.families.cpu_map import family as cpu
from codegen.families.flat_map.family import Flat
from codegen.families.staged_map.family import Staged
from codegen.families.turn_map.family import Turn
from codegen.hardware import ARCHES
from codegen.hardware.dtypes import DTYPES
from codegen.instance import Instance
from codegen.kernel import Spec
from tests.amd import code_objects


def kernel(family, dtype, tile, op="transpose", arch="gfx942", **options):
    return family(Spec(op, ARCHES[arch], DTYPES[dtype], tile, options=options))


def test_a_plain_transpose_is_one_instance_for_all_types_of_a_size():
    halves = [kernel(Staged, dtype, (64, 64)) for dtype in ("f16", "bf16")]
    assert {Instance.of(each).name for each in halves} == {"transpose_gfx942_staged_b16_64x64_t128_l5"}
    assert [dtype.name for dtype in halves[0].dtypes] == ["f16", "bf16"]


def test_a_transpose_with_an_output_type_computes():
    scaling = kernel(Staged, "f32", (64, 64), e_dtype="bf16")
    assert Instance.of(scaling).name == "transpose_gfx942_staged_f32_64x64_t256_l5_to_bf16"
    assert scaling.needs()["types"] == {"dtype": ["TWK_F32", "TWK_F32", "TWK_BF16"], "math": "TWK_F32"}


@pytest.mark.parametrize(
    ("good", "bad", "fault"),
    [
        (kernel(Staged, "f32", (64, 128)), kernel(Staged, "f32", (64, 129)), "needs 33,024 bytes of shared"),
        (kernel(Turn, "f16", (64, 72)), kernel(Turn, "f16", (64, 68)), "a multiple of the vector, 8"),
        (kernel(Turn, "f32", (128, 128)), kernel(Turn, "f32", (128, 256)), "8 squares in 512 bytes"),
        (kernel(Flat, "f32", (4096,)), kernel(Flat, "f32", (5120,)), "5 vectors, past 4"),
        (kernel(Flat, "f32", (768,), threads=192), kernel(Flat, "f32", (768,), threads=96), "multiple of 64"),
        (
            kernel(cpu.Staged, "f64", (64, 128), arch="avx2"),
            kernel(cpu.Staged, "f64", (128, 128), arch="avx2"),
            "a buffer of 131,072 bytes",
        ),
    ],
)
def test_a_tile_that_cannot_work_says_why(good, bad, fault):
    assert list(good.faults()) == []
    assert fault in "; ".join(bad.faults())


@pytest.mark.skipif(bool(code_objects.missing_tools()), reason="LLVM 22's tools are not installed")
@pytest.mark.parametrize(
    "aligned",
    [
        kernel(Turn, "i8", (128, 128)),
        kernel(Turn, "f16", (128, 128), arch="gfx1100"),
        kernel(Staged, "f16", (64, 64), arch="gfx90a"),
        kernel(Flat, "bf16", (2048,), "elementwise"),
    ],
    ids=lambda each: Instance.of(each).name,
)
def test_amd_kernels_load_and_store_128_bits_and_use_no_scratch(aligned, tmp_path):
    compiled = code_objects.compile_kernel(aligned, tmp_path)
    assembly = code_objects.output_of(code_objects.OBJDUMP, "-d", compiled.path).replace("dwordx4", "b128")
    assert "global_load_b128" in assembly
    assert "global_store_b128" in assembly
    assert compiled.remarks["ScratchSize"] == 0
