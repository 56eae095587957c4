import numpy as np
import pytest


@pytest.fixture
def values():
    """Makes arrays of small integers, whose sums and products are exact in every type."""
    random = np.random.default_rng(0)

    def make(*shape, dtype=np.float32):
        real = random.integers(-2, 3, shape)
        is_complex = np.dtype(dtype).kind == "c"
        return np.asarray(real + 1j * random.integers(-2, 3, shape) if is_complex else real).astype(dtype)

    return make
