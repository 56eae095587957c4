"""What the families of linear contractions refuse."""

import pytest

from codegen.families.cpu_linear.family import DotLinear
from codegen.families.mma_linear.family import MmaLinear
from codegen.families.wgmma_linear.family import WgmmaLinear
from codegen.hardware import ARCHES
from codegen.hardware.dtypes import DTYPES
from codegen.kernel import Spec


@pytest.mark.parametrize(
    ("family", "arch", "dtype", "tile", "options", "fault"),
    [
        (WgmmaLinear, "sm_90a", "bf16", (48, 128, 64), {}, "a tile height of 48 is neither 16 nor a multiple of 32"),
        (WgmmaLinear, "sm_90a", "bf16", (256, 256, 64), {}, "needs 256 registers a thread"),
        (WgmmaLinear, "sm_90a", "e4m3", (128, 256, 128), {}, "with a height of 128 has a width of 64 or 128, not 256"),
        (WgmmaLinear, "sm_90a", "i8", (32, 64, 128), {"b_dtype": "u4"}, "codes are widened to f16 or bf16, not to i8"),
        (MmaLinear, "gfx942", "e4m3", (16, 32, 128), {"mx": True}, "mx needs CDNA 4"),
        (MmaLinear, "gfx942", "f16", (8, 32, 128), {"split": 4}, "a tile height of 8 is not a multiple of 16"),
        (DotLinear, "avx2", "bf16", (4, 2, 4096), {"b_dtype": "u4"}, "codes are widened to f32, or on avx512 u4"),
    ],
)
def test_a_tile_that_cannot_work_says_why(family, arch, dtype, tile, options, fault):
    (found,) = family(Spec("contraction", ARCHES[arch], DTYPES[dtype], tile, options=options)).faults()
    assert fault in found
