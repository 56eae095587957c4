"""What the family of small products derives, and what it refuses."""

import pytest

from codegen.families.small_product.family import SmallProduct
from codegen.hardware import ARCHES
from codegen.hardware.dtypes import DTYPES
from codegen.kernel import Spec


def kernel(dtype, tile, **options):
    return SmallProduct(Spec("contraction", ARCHES["gfx942"], DTYPES[dtype], tile, options=options))


@pytest.mark.parametrize(
    ("dtype", "tile", "threads", "faults"),
    [
        ("c64", (8, 4, 4), 256, []),
        ("f32", (2, 4, 1), 128, ["a tile can have 8 rows, as many columns up to 4, and a depth of 4"]),
        ("c128", (8, 4, 1), 128, ["its sums take 128 registers, not 64 or fewer"]),
        ("f32", (4, 4, 1), 96, ["96 threads is not a multiple of 64 up to 256"]),
    ],
)
def test_a_tile_that_cannot_work_says_why(dtype, tile, threads, faults):
    assert list(kernel(dtype, tile, threads=threads).faults()) == faults


def test_a_kernel_has_the_smaller_tiles_too_and_they_are_deeper():
    tiles = ["x".join(map(str, tile)) for tile in kernel("f32", (6, 2, 1)).tiles]
    assert " ".join(tiles) == "6x2x1 6x1x1 5x2x1 4x2x1 4x1x1 3x2x1 3x1x2 2x2x2 2x1x2 1x1x4"
