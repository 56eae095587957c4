import ml_dtypes
import numpy as np
import pytest

from codegen.dtype_views import views
from codegen.hardware.dtypes import STORED


def test_the_committed_views_are_those_of_the_table():
    for path, text in views().items():
        assert path.read_text() == text, f"{path} is stale: run python3 -m codegen.dtype_views"


@pytest.mark.parametrize("dtype", STORED.values(), ids=str)
def test_the_table_agrees_with_numpy(dtype):
    theirs = np.dtype(dtype.array_name)
    info = ml_dtypes.iinfo(theirs) if dtype.kind == "integer" else ml_dtypes.finfo(theirs)
    digits = info.bits - 1 if dtype.kind == "integer" else info.nmant + 1
    bits = info.bits * (2 if dtype.is_complex else 1)
    assert (dtype.bits, dtype.digits, dtype.largest) == (bits, digits, float(info.max))
