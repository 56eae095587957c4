"""PyTorch, CuPy, JAX and plain DLPack arrays: uncopied, of the caller's kind, and in the caller's stream."""

import itertools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilewright as tw

# A product with few outputs and a long sum is split along K, which takes workspace.
SPLIT_SHAPES = (16, 32768), (32768, 32)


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
    tw.einsum("mk,kn", exporter(a), exporter(b), out=exporter(out))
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
    result = {"int8": torch.int32, "float8_e4m3fn": torch.float32}.get(dtype, x.dtype)
    for got, expected in [(tw.einsum("mk,kn", x.T, y), a.T @ b), (tw.einsum("km->m", x), a.sum(0))]:
        assert (type(got), got.dtype, got.device, got.is_contiguous()) == (torch.Tensor, result, x.device, True)
        assert_array_equal(got.to(torch.complex128).cpu().numpy(), expected)


def test_torch_out_and_d_may_be_misaligned_views(values, torch, torch_device):
    a, b, bias = (torch.tensor(values(*shape), device=torch_device) for shape in [(64, 64), (64, 64), (65,)])
    buffer = torch.zeros(64 * 64 + 1, device=torch_device)
    out = buffer[1:].view(64, 64)
    assert tw.einsum("mk,kn", a, b, out=out, d=bias[1:], epilogue="add_relu") is out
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
    assert tw.einsum("mk,kn", weights, weights).requires_grad
    with torch.no_grad():
        assert not tw.einsum("mk,kn", weights, weights).requires_grad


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
    tw.einsum("mk,kn", Exporter(a), Exporter(b), out=Exporter(out))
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


def test_the_first_call_of_a_process_and_of_each_route_can_be_captured(gpu_torch):
    environment = {**os.environ, "PYTHONPATH": str(Path(tw.__file__).parent.parent)}
    subprocess.run([sys.executable, Path(__file__).with_name("capture_first_calls.py")], env=environment, check=True)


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
        size = tw.Plan(tw.Problem.from_arrays("contraction", "mk,kn", x, y, out=out)).workspace_size
        if not size:
            pytest.skip("this build has no instance that splits an f32 sum")
        stream.begin_capture()
        tw.einsum("mk,kn", x, y, out=out)
        graph = stream.end_capture()
        later = cupy.zeros(size, np.uint8)
        graph.launch(stream)
        assert_array_equal(out.get(), a @ b)
        assert not later.get().any()


def test_a_cupy_graph_keeps_the_one_that_a_sum_multiplies_by(values, cupy):
    a = values(8, 8)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x, out = cupy.asarray(a), cupy.empty(8, np.float32)
        stream.begin_capture()
        tw.einsum("mk->m", x, out=out)
        graph = stream.end_capture()
        later = [cupy.zeros((), np.float32) for _ in range(8)]
        graph.launch(stream)
        assert_array_equal(out.get(), a.sum(1))
        assert not any(array.get() for array in later)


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


def test_jax_refuses_out(jax_device):
    jax, device = jax_device
    x = jax.device_put(np.ones((2, 2), np.float32), device)
    with pytest.raises(tw.ArgumentError, match="immutable"):
        tw.transpose(x, out=x + 1)
    with pytest.raises(tw.ArgumentError, match="immutable"):
        jax.jit(lambda x: tw.transpose(x, out=x + 1))(x)


def test_torch_types_are_promoted_as_torch_does(torch):
    names = "int8", "int32", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"
    for first, second in itertools.product((getattr(torch, name) for name in names), repeat=2):
        a, b = torch.full((2,), 3, dtype=first), torch.full((2,), 5, dtype=second)
        expected = torch.int32 if first == second == torch.int8 else torch.promote_types(first, second)
        for got, value in [(tw.einsum("i,i", a, b), 30), (tw.elementwise("i,i", a, b)[0], 8)]:
            assert (got.dtype, got.item()) == (expected, value)


def test_fractions_of_torch_integers_have_its_default_type(torch):
    a = torch.tensor([3], dtype=torch.int32)
    for dtype in (torch.float64, torch.float32):
        torch.set_default_dtype(dtype)
        try:
            results = tw.elementwise("i,i", a, 2 * a, "divide"), tw.einsum("i,i", a, a, alpha=0.5)
        finally:
            torch.set_default_dtype(torch.float32)
        assert [(result.dtype, result.item()) for result in results] == [(dtype, 0.5), (dtype, 4.5)]


def test_i8_has_one_meaning_in_torch(torch):
    assert tw.transpose(torch.ones(2), dtype="i8").dtype == torch.int8


@pytest.mark.parametrize("x64", [False, True])
def test_jax_types_are_promoted_as_jax_does(jax, x64):
    def full(value, dtype):
        return jax.device_put(np.full(1, value, dtype), jax.devices("cpu")[0])

    with jax.enable_x64(x64):
        a = full(3, "int32")
        for name in ("float16", "bfloat16", "float32", "complex64", "int8", *["float64"] * x64):
            got = tw.einsum("i,i", a, full(5, name))
            assert (got.dtype, got.item()) == (jax.numpy.promote_types("int32", name), 15)
        for got, expected in [(tw.elementwise("i,i", a, a, "divide"), a / a), (tw.transpose(a, alpha=0.5), a * 0.5)]:
            assert_array_equal(np.asarray(got), np.asarray(expected), strict=True)


def test_a_type_that_jax_would_change_is_refused(jax):
    a = jax.device_put(np.ones(2, np.float32), jax.devices("cpu")[0])
    with pytest.raises(tw.ArgumentError, match="only with jax_enable_x64"):
        tw.transpose(a, dtype="f64")
    with pytest.raises(tw.ArgumentError, match="ambiguous"):
        tw.transpose(a, dtype="i8")
