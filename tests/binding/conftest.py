import numpy as np
import pytest

import tilewright as tw


@pytest.fixture
def values():
    """Makes arrays of small integers, whose sums and products are exact in every type."""
    random = np.random.default_rng(0)

    def make(*shape, dtype=np.float32):
        real = random.integers(-2, 3, shape)
        is_complex = np.dtype(dtype).kind == "c"
        return np.asarray(real + 1j * random.integers(-2, 3, shape) if is_complex else real).astype(dtype)

    return make


def require_gpu():
    if not any(device.id != "cpu" and not device.unusable for device in tw.devices()):
        pytest.skip("there is no usable GPU")


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="PyTorch is not installed")


@pytest.fixture
def gpu_torch(torch):
    require_gpu()
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no GPU support")
    return torch


@pytest.fixture(params=["cpu", "cuda"])
def torch_device(request):
    request.getfixturevalue("torch" if request.param == "cpu" else "gpu_torch")
    return request.param


@pytest.fixture
def cupy():
    require_gpu()
    return pytest.importorskip("cupy", reason="CuPy is not installed")


@pytest.fixture
def jax(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    monkeypatch.setenv("XLA_FLAGS", "--xla_force_host_platform_device_count=2")
    jax = pytest.importorskip("jax", reason="JAX is not installed")
    jax.devices()  # reads the environment
    return jax


@pytest.fixture(params=["cpu", "gpu"])
def jax_device(request, jax):
    if request.param == "gpu":
        require_gpu()
        if jax.default_backend() != "gpu":
            pytest.skip("this JAX has no GPU support")
    return jax, jax.devices(request.param)[0]
