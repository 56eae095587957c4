"""The functions under jit, grad and vmap, and the handler that XLA calls."""

from functools import partial
from types import SimpleNamespace

import pytest
from framework_cases import CASES
from numpy.testing import assert_allclose


def load(jax, name):
    nn, case = jax.nn, CASES[name]
    own = {"relu": nn.relu, "gelu": partial(nn.gelu, approximate=False), "fast_gelu": nn.gelu, "silu": nn.silu}
    x = SimpleNamespace(**vars(jax.numpy) | own, constant=lambda array, like: array)
    return case.ours, partial(case.theirs, x), case.inputs()


def derivatives(jax, function, *inputs):
    """Of a batch of two: results, tangents, cotangents, and the tangents of those."""

    def first_order(*inputs):
        result, pull = jax.vjp(function, *inputs)
        return result, pull(result * (1 + 2j if result.dtype.kind == "c" else 2))

    batches = [jax.numpy.stack([array, array + 1], -1) for array in inputs]
    return jax.jvp(jax.vmap(first_order, -1), batches, [batch[..., ::-1] for batch in batches])


@pytest.mark.parametrize("name", CASES)
def test_derivatives_and_batches_are_jaxs(jax_device, name):
    jax, device = jax_device
    with jax.enable_x64(), jax.default_device(device):
        ours, theirs, inputs = load(jax, name)
        got, expected = jax.jit(lambda *arrays: [derivatives(jax, f, *arrays) for f in (ours, theirs)])(*inputs)
        jax.tree.map(partial(assert_allclose, rtol=1e-9, atol=1e-9, strict=True), got, expected)
