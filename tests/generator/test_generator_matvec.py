"""What the matrix-vector family refuses."""

import pytest

from codegen.families.matvec.family import MatrixVector
from codegen.hardware import ARCHES
from codegen.hardware.dtypes import DTYPES
from codegen.kernel import Spec


@pytest.mark.parametrize(
    ("tile", "faults"),
    [
        ((4, 4, 16), []),
        ((1, 4, 12), ["a tile depth of 12 is not a multiple of 8, the elements of one load"]),
        ((4, 8, 8), ["a thread would have 32 sums; it can have 16"]),
        ((1, 8, 16), ["a thread would have 18 loads in flight; it can have 16"]),
    ],
)
def test_a_tile_that_cannot_work_says_why(tile, faults):
    assert list(MatrixVector(Spec("contraction", ARCHES["gfx942"], DTYPES["f16"], tile)).faults()) == faults
