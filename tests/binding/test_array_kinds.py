"""PyTorch, CuPy, JAX and plain DLPack arrays: uncopied, of the caller's kind, and in the caller's stream."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilewright as tw

# A product with few outputs and a long sum is split along K, which takes workspace.
SPLIT_SHAPES = (16, 32768), (32768, 32)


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


@pytest.fixture(params=["cpu", "gpu"])
def jax_device(request, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax", reason="JAX is not installed")
    if request.param == "gpu":
        require_gpu()
        if jax.default_backend() != "gpu":
            pytest.skip("this JAX has no GPU support")
    return jax, jax.devices(request.param)[0]


class Exporter:
    """An array that offers nothing but DLPack."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


class OldExporter(Exporter):
    def __dlpack__(self, stream=None):
        return self._array.__dlpack__(stream=stream)


@pytest.mark.parametrize("exporter", [Exporter, OldExporter])
def test_any_dlpack_array_is_read_and_written_in_place(values, exporter):
    a, b, out = values(4, 6)[::-1, ::2], values(5, 3).T, np.empty((5, 4), np.float32).T
    references = sys.getrefcount(a)
    tw.einsum("mk,kn", exporter(a), exporter(b), exporter(out))
    assert sys.getrefcount(a) == references
    assert_array_equal(out, a @ b)


def test_a_dlpack_array_that_cannot_hold_the_result_is_refused(values):
    a, out = values(3, 3), values(3, 3)
    out.flags.writeable = False
    with pytest.raises(tw.ArgumentError, match="read-only"):
        tw.transpose(Exporter(a), out=Exporter(out))
    with pytest.raises(TypeError, match="pass out"):
        tw.transpose(Exporter(a))


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16", "float8_e4m3fn", "int8", "complex64"])
def test_torch_types(values, torch, torch_device, dtype):
    a, b = values(2, 5), values(2, 4)
    x, y = (torch.tensor(array, device=torch_device).to(getattr(torch, dtype)) for array in (a, b))
    for got, expected in [(tw.einsum("mk,kn", x.T, y), a.T @ b), (tw.einsum("km->m", x), a.sum(0))]:
        assert (type(got), got.dtype, got.device, got.is_contiguous()) == (torch.Tensor, x.dtype, x.device, True)
        assert_array_equal(got.to(torch.complex128).cpu().numpy(), expected)


def test_torch_out_and_d_may_be_misaligned_views(values, torch, torch_device):
    a, b, bias = (torch.tensor(values(*shape), device=torch_device) for shape in [(64, 64), (64, 64), (65,)])
    buffer = torch.zeros(64 * 64 + 1, device=torch_device)
    out = buffer[1:].view(64, 64)
    assert tw.einsum("mk,kn", a, b, out, d=bias[1:], epilogue="add_relu") is out
    assert torch.equal(out, (a @ b + bias[1:]).relu())
    assert buffer[0] == 0
    assert torch.equal(tw.transpose(out), out.T)
    assert torch.equal(tw.elementwise("mn,n->mn", a, bias[1:], "multiply"), a * bias[1:])


def test_torchs_lazy_conjugate_is_honoured(values, torch):
    a, b = torch.tensor(values(3, 4, dtype=complex)), torch.tensor(values(4, 5, dtype=complex))
    assert torch.equal(tw.einsum("mk,kn", a.conj(), b), a.conj() @ b)
    assert torch.equal(tw.einsum("mk,kn", a.conj(), b, conjugate="a"), a @ b)
    with pytest.raises(tw.ArgumentError, match="resolve_neg"):
        tw.transpose(a.conj().imag)


def test_a_gradient_is_never_dropped_silently(torch):
    weights = torch.nn.Parameter(torch.ones(2, 2))
    with pytest.raises(tw.ArgumentError, match="requires a gradient"):
        tw.einsum("mk,kn", weights, weights)
    with torch.no_grad():
        assert tw.einsum("mk,kn", weights, weights).sum() == 8


def test_autograd_notices_that_out_was_written(torch):
    x, saved = torch.ones(2, 2, requires_grad=True), torch.ones(2, 2)
    loss = (x * saved).sum()
    tw.transpose(torch.zeros(2, 2), out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_kinds_mix_on_the_cpu_and_the_first_is_returned(values, torch):
    a, b = values(3, 4), values(4, 5)
    assert torch.equal(tw.einsum("mk,kn", torch.tensor(a), b), torch.tensor(a @ b))
    assert_array_equal(tw.einsum("mk,kn", a, torch.tensor(b)), a @ b, strict=True)


def test_arrays_on_two_devices_are_refused(gpu_torch):
    with pytest.raises(tw.ArgumentError, match="are on both"):
        tw.einsum("i,i", gpu_torch.ones(3, device="cuda"), gpu_torch.ones(3))


def test_a_gpu_array_that_offers_only_dlpack(values, gpu_torch):
    a, b = (gpu_torch.tensor(values(*shape), device="cuda") for shape in SPLIT_SHAPES)
    out = gpu_torch.empty(16, 32, device="cuda")
    tw.einsum("mk,kn", Exporter(a), Exporter(b), Exporter(out))
    assert gpu_torch.equal(out, a @ b)


def test_torch_streams_and_threads_run_side_by_side(values, gpu_torch):
    torch = gpu_torch
    a, b = (torch.tensor(values(*shape), device="cuda").bfloat16() for shape in SPLIT_SHAPES)
    expected = a.float() @ b.float()
    torch.cuda.synchronize()

    def is_right(factor):
        with torch.cuda.stream(torch.cuda.Stream()):
            late = torch.zeros_like(a)
            torch.cuda._sleep(20_000_000)
            late.copy_(a * factor)
            results = [tw.einsum("mk,kn", late, b, dtype="f32") for _ in range(20)]
            return all(torch.equal(result, expected * factor) for result in results)

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(is_right, range(1, 7)))


def test_a_first_call_can_be_captured_in_a_torch_graph(values, gpu_torch):
    torch = gpu_torch
    a, b = (torch.tensor(values(*shape), device="cuda").bfloat16() for shape in SPLIT_SHAPES)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = tw.einsum("mk,kn->nm", a, b, dtype="f32")
    tw._dispatch.prepare.cache_clear()
    for _ in range(3):
        a.neg_()
        graph.replay()
        assert torch.equal(result, (a.float() @ b.float()).T)


def test_cupy_arrays_in_the_current_stream(values, cupy):
    a, b = (values(*shape) for shape in SPLIT_SHAPES)
    with cupy.cuda.Stream(non_blocking=True):
        x, y = cupy.asarray(a), cupy.asarray(b)
        got = tw.einsum("mk,kn", x[::-1], y)
        assert type(got) is cupy.ndarray
        assert_array_equal(got.get(), a[::-1] @ b, strict=True)
        assert_array_equal(tw.einsum("mk->m", x).get(), a.sum(1))


def test_a_cupy_graph_keeps_its_workspace(values, cupy):
    a, b = (values(*shape) for shape in SPLIT_SHAPES)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x, y, out = cupy.asarray(a), cupy.asarray(b), cupy.empty((16, 32), np.float32)
        size = tw.Plan(tw.Problem.from_arrays("contraction", "mk,kn", x, y, out)).workspace_size
        if not size:
            pytest.skip("this build has no instance that splits an f32 sum")
        stream.begin_capture()
        tw.einsum("mk,kn", x, y, out)
        graph = stream.end_capture()
        later = cupy.zeros(size, np.uint8)
        graph.launch(stream)
        assert_array_equal(out.get(), a @ b)
        assert not later.get().any()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_jax_arrays(values, jax_device, dtype):
    jax, device = jax_device
    a, b = (values(*shape) for shape in SPLIT_SHAPES)
    x, y = (jax.device_put(array.astype(dtype), device) for array in (a, b))
    got = tw.einsum("mk,kn", x, y, dtype="f32")
    assert (isinstance(got, jax.Array), got.device) == (True, device)
    assert_array_equal(np.asarray(got), a @ b, strict=True)


def test_each_jax_result_has_memory_of_its_own(jax_device):
    jax, device = jax_device
    results = [tw.einsum("i->", jax.device_put(np.full(3, value, np.float32), device)) for value in (1, 2)]
    assert [float(result) for result in results] == [3, 6]
    assert jax.numpy.zeros((), "float32", device=device) == 0


def test_jax_refuses_out_and_tracers(jax_device):
    jax, device = jax_device
    x = jax.device_put(np.ones((2, 2), np.float32), device)
    with pytest.raises(tw.ArgumentError, match="immutable"):
        tw.transpose(x, out=x + 1)
    with pytest.raises(TypeError, match="outside jit"):
        jax.jit(tw.transpose)(x)
