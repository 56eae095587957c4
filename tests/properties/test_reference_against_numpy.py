import numpy as np
import pytest

from tests.properties.draw import SEEDS, Draw
from tests.properties.numpy_model import DTYPES
from tests.properties.trial import Trial


@pytest.mark.parametrize("seed", range(3 * SEEDS.start, 3 * SEEDS.stop))
@pytest.mark.parametrize("operation", ["contraction", "transpose", "elementwise", "reduce"])
def test_the_reference_agrees_with_numpy(operation, seed):
    text, arguments = Draw(operation, seed).trial_arguments()
    Trial(text, device="cpu", **arguments).check_reference()


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_reference_stores_every_half_as_numpy_does(dtype):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    finite = halves[np.isfinite(halves)]
    text = f"transpose i->i i={finite.size} dtype=f16 e.dtype={dtype}"
    Trial(text, device="cpu", values={"a": finite}).check_reference()
