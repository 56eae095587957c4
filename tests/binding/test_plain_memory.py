"""An array is used only if its memory is there and holds all of its meaning, whatever the call and its place in it."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilewright as tw

GEMM = "contraction mk,kn->mn m=2 n=2 k=2"


def assert_refused(bad, good, message, device="cpu", *, by_plans_only=False):
    """Both are 2 x 2 arrays of f32, and `good` holds ones."""
    out, plan = good + 6, tw.Plan(GEMM, device)
    functions = [
        lambda: tw.einsum("mk,kn", bad, good, out=out),
        lambda: tw.einsum("mk,kn", good, bad, out=out),
        lambda: tw.einsum("mk,kn", good, good, d=bad, epilogue="add", out=out),
        lambda: tw.einsum("mk,kn", good, good, out=bad),
        lambda: tw.einsum("mk,kn", good, good, out=bad, beta=1),
        lambda: tw.einsum("mk->", bad),
        lambda: tw.tensordot(bad, good, 1, out=out),
        lambda: tw.transpose(bad, out=out),
        lambda: tw.transpose(good, out=bad),
        lambda: tw.elementwise("mn,mn", good, bad, out=out),
    ]
    for call in [
        *([] if by_plans_only else functions),
        lambda: tw.Problem.from_arrays("contraction", "mk,kn", good, bad),
        lambda: plan.run(bad, good, out=out),
        lambda: plan.run(good, good, out=bad),
        lambda: tw.reference(GEMM, good, bad, out=out),
    ]:
        with pytest.raises((TypeError, tw.ArgumentError), match=message):
            call()
    assert (out == 7).all()


def ones():
    return np.ones((2, 2), np.float32)


class Metres(np.ndarray):
    unit = "m"


def test_numpy_arrays_that_mean_more_are_refused():
    assert_refused(ones().view(Metres), ones(), "Metres is not a plain ndarray")
    assert_refused(np.ma.masked_array(ones()), ones(), "masked")
    assert_refused(ones().astype(">f4"), ones(), "byte order", by_plans_only=True)
    with pytest.raises(TypeError, match="byte order"):
        tw.transpose(ones().astype(">f4"))


def test_a_quantity_keeps_its_unit():
    units = pytest.importorskip("astropy.units", reason="astropy is not installed")
    assert_refused(ones() * units.m, ones(), "Quantity is not a plain ndarray")


def test_numpys_own_plain_subclasses_are_taken(tmp_path):
    mapped = np.memmap(tmp_path / "out", np.float32, "w+", shape=(2, 2))
    with warnings.catch_warnings(action="ignore"):
        matrix = np.matrix(ones())
    assert tw.einsum("mk,kn", matrix, ones(), out=mapped) is mapped
    assert_array_equal(tw.einsum("mk,kn", mapped, matrix), 4 * ones(), strict=True)
    row = mapped[1]
    mapped._mmap.close()
    with pytest.raises(tw.ArgumentError, match="closed"):
        tw.einsum("n->", row)


@pytest.mark.parametrize("kept_bytes", [0, 16])
@pytest.mark.parametrize("is_view", [False, True])
def test_a_tensor_whose_storage_was_freed_or_cut_is_refused(torch, torch_device, kept_bytes, is_view):
    good, whole = torch.ones(2, 2, device=torch_device), torch.ones(3, 2, device=torch_device)
    bad = whole[1:] if is_view else whole[::2]
    assert (tw.einsum("mk,kn", bad, good) == 2).all()  # so that there is a plan for this layout
    whole.untyped_storage().resize_(kept_bytes)
    assert_refused(
        bad, good, "storage was freed, or is too small", tw.Problem.from_arrays("transpose", "ij", good)._device
    )


def test_a_tensor_may_end_where_its_storage_does_or_have_no_elements(torch):
    assert tw.einsum("i->", torch.arange(7.0)[2::2]) == 12
    assert tw.einsum("i->", torch.empty(0)) == 0


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda torch, t: t.to_sparse(), "sparse_coo"),
        (lambda torch, t: t.to_sparse_csr(), "sparse_csr"),
        (lambda torch, t: torch.nested.nested_tensor(list(t)), "nested"),
        (lambda torch, t: torch.quantize_per_tensor(t, 0.5, 0, torch.qint8), "qint8"),
        (lambda torch, t: torch.masked.masked_tensor(t, t > 0), "MaskedTensor is not a plain"),
        (lambda torch, t: t.as_subclass(type("Scaled", (torch.Tensor,), {})), "Scaled is not a plain"),
        (lambda torch, t: torch._efficientzerotensor(2, 2), "no memory of its own"),
        (lambda torch, t: torch._to_functional_tensor(t), "no memory of its own"),
        (lambda torch, t: torch._neg_view(t), "resolve_neg"),
    ],
)
def test_a_tensor_that_is_not_plain_is_refused(torch, make, message):
    assert_refused(make(torch, torch.ones(2, 2)), torch.ones(2, 2), message)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda torch, t: t.to("meta"), "meta tensor has no memory"),
        (lambda torch, t: torch._subclasses.FakeTensorMode().from_tensor(t), "fake tensor has no memory"),
        (lambda torch, t: t.requires_grad_(), "requires a gradient"),
    ],
)
def test_a_plan_refuses_a_tensor_that_only_an_operator_takes(torch, make, message):
    assert_refused(make(torch, torch.ones(2, 2)), torch.ones(2, 2), message, by_plans_only=True)


@pytest.mark.filterwarnings("ignore")
def test_names_are_not_dropped(torch):
    if not hasattr(torch.Tensor, "has_names"):
        pytest.skip("this PyTorch has no named tensors")
    assert_refused(torch.ones(2, 2, names=("m", "n")), torch.ones(2, 2), "names would be dropped")


@pytest.mark.filterwarnings("ignore")
def test_a_tangent_is_not_dropped(torch, monkeypatch):
    monkeypatch.setenv("PYTORCH_JIT", "0")  # or make_dual spends seconds on loading decompositions
    forward_ad, good = torch.autograd.forward_ad, torch.ones(2, 2)
    with forward_ad.dual_level(), torch.no_grad():
        dual = forward_ad.make_dual(torch.ones(2, 2), torch.ones(2, 2))
        assert_refused(dual, good, "tangent", by_plans_only=True)
        assert (forward_ad.unpack_dual(tw.einsum("mk,kn", good, good, alpha=dual[0, 0])).tangent == 2).all()
        assert (tw.einsum("mk,kn", good, good) == 2).all()


def test_a_scalars_gradient_is_not_dropped(torch):
    alpha = torch.tensor(2.0, requires_grad=True)
    with pytest.raises(tw.ArgumentError, match="requires a gradient"):
        tw.Plan(f"{GEMM} epilogue=scale", "cpu").run(ones(), ones(), alpha=alpha)
    tw.einsum("mk,kn", ones(), ones(), alpha=alpha).sum().backward()
    assert alpha.grad == 8
    assert (tw.einsum("mk,kn", ones(), ones(), alpha=torch.tensor(2.0)) == 4).all()


@pytest.mark.filterwarnings("ignore")
def test_a_trace_or_a_transform_sees_a_function_and_refuses_a_plan(torch):
    from torch.fx.experimental.proxy_tensor import make_fx

    x, plan = torch.ones(2, 2), tw.Plan(GEMM, "cpu")
    for transform in [
        make_fx,
        lambda f: make_fx(f, pre_dispatch=True),
        lambda f: lambda t: torch.vmap(f)(t[None]),
        torch.func.functionalize,
        *[lambda f: lambda t: torch.jit.trace(f, t)] * hasattr(torch.jit, "trace"),
    ]:
        plan.run(x, x)
        with pytest.raises(tw.ArgumentError, match="tracing or transforming"):
            transform(lambda t: plan.run(t, t))(x)
    for trace in [lambda f: make_fx(f)(x), lambda f: make_fx(f, pre_dispatch=True)(x), torch.func.functionalize]:
        assert trace(lambda t: tw.einsum("mk->m", tw.einsum("mk,kn", t, t)))(3 * x).tolist() == [36, 36]


def test_modes_that_leave_tensors_plain_are_taken(torch):
    weights = torch.nn.Parameter(torch.ones(2, 2))
    for mode in (torch.inference_mode(), torch.autocast("cpu"), torch.device("meta")):
        with torch.no_grad(), mode:
            got = tw.einsum("mk,kn", weights, weights, out=tw.einsum("mk->km", weights), beta=1)
        assert (type(got), got.tolist()) == (torch.Tensor, [[3, 3], [3, 3]])


def test_a_refused_call_does_not_count_as_a_write(torch):
    out = torch.ones(2, 2)
    with pytest.raises(tw.ArgumentError, match="shape"):
        tw.transpose(torch.ones(3, 2), out=out)
    assert out._version == 0


def test_freed_storage_is_refused_through_dlpack(torch):
    tensor = torch.ones(2, 2)
    tensor.untyped_storage().resize_(0)
    exporter = type("Exporter", (), {"__dlpack__": tensor.__dlpack__, "__dlpack_device__": tensor.__dlpack_device__})
    assert_refused(exporter(), ones(), "no memory")


def test_jax_arrays_that_are_not_in_one_piece_of_memory_are_refused(jax):
    devices = jax.devices("cpu")
    deleted = jax.device_put(ones(), devices[0])
    deleted.delete()
    rows = jax.sharding.NamedSharding(jax.sharding.Mesh(devices, "x"), jax.sharding.PartitionSpec("x"))
    assert_refused(deleted, ones(), "deleted|immutable")
    assert_refused(jax.device_put(ones(), rows), ones(), "sharded|immutable", by_plans_only=True)
    assert_refused(jax.random.split(jax.random.key(0), (2, 2)), ones(), "not a plain jax.Array|immutable")
    jax.make_jaxpr(lambda tracer: assert_refused(tracer, ones(), "tracers|immutable", by_plans_only=True))(ones())


def test_cupy_arrays_that_are_not_plain_are_refused(cupy):
    good, freed = cupy.ones((2, 2), np.float32), cupy.ones((2, 2), np.float32)
    device = tw.Problem.from_arrays("transpose", "ij", good)._device
    assert_refused(good.view(type=type("Metres", (cupy.ndarray,), {})), good, "Metres is not a plain", device)
    freed.data.mem.free()
    assert_refused(freed, good, "freed", device)
