import os

import pytest

import tilewright as tw
from tests.properties.numpy_model import DTYPES
from tests.properties.trial import DEVICE, EMULATED


def needs_arch(*arches):
    """Inside a test or a fixture, since it asks the library."""
    (arch,) = (device.arch for device in tw.devices() if device.id == DEVICE)
    if arch not in arches:
        pytest.skip(f"it needs the kernels of {' or '.join(arches)}, and {DEVICE} is {arch}")


every_dtype = pytest.mark.parametrize("dtype", DTYPES)
some_dtypes = pytest.mark.parametrize("dtype", ["f64", "f32", "f16", "bf16", "i8", "e4m3"])
large = pytest.mark.skipif(
    EMULATED and "TW_TEST_LARGE" not in os.environ, reason="it takes minutes in the emulator; TW_TEST_LARGE=1 runs it"
)
on_cpu = pytest.mark.skipif(DEVICE != "cpu", reason="it is about CPU threads")
on_gpu = pytest.mark.skipif(DEVICE == "cpu", reason="TW_TEST_DEVICE is not a GPU")
