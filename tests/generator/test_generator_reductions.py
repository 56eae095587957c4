"""What the GPU reduction families refuse."""

import pytest

from codegen.families.gram.family import Gram
from codegen.families.reduction.family import Reduction
from codegen.families.transposed_dot.family import TransposedDot
from codegen.hardware import ARCHES
from codegen.hardware.dtypes import DTYPES
from codegen.kernel import Spec


@pytest.mark.parametrize(
    ("family", "dtype", "tile", "options", "faults"),
    [
        (Reduction, "f16", (4, 1, 8), {}, []),
        (Reduction, "f16", (3, 1, 8), {}, ["3 loads in flight is not a power of two"]),
        (Reduction, "f32", (2, 1, 8), {}, ["a load of 32 bytes is not a power of two up to 16"]),
        (Reduction, "f32", (8, 1, 4), {}, ["a thread would load 32 registers of each input; it can load 16"]),
        (Reduction, "i8", (4, 1, 16), {}, ["a thread would have 256 bytes of sums; it can have 128"]),
        (Reduction, "f32", (4, 1, 1), {"sums": "bigint"}, ["bigint sums need integers, not f32"]),
        (Gram, "f32", (8, 4, 16), {}, []),
        (Gram, "f32", (4, 4, 6), {}, ["a tile depth of 6 is not a multiple of 4 up to 16"]),
        (Gram, "f64", (8, 8, 8), {}, ["a thread would have 512 bytes of sums; it can have 256"]),
        (TransposedDot, "f32", (64, 1, 64), {}, []),
        (TransposedDot, "f64", (64, 1, 64), {}, ["a thread would load 32 registers of each input; it can load 16"]),
    ],
)
def test_a_tile_that_cannot_work_says_why(family, dtype, tile, options, faults):
    spec = Spec("contraction", ARCHES["gfx942"], DTYPES[dtype], tile, options=options)
    assert list(family(spec).faults()) == faults
