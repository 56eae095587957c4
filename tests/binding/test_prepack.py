import numpy as np
import pytest

import tilewright as tw


@pytest.mark.parametrize(
    ("spec", "a_shape", "b_shape"),
    [
        ("mk,kn->mn", (3, 300), (300, 7)),
        ("...k,nk->...n", (2, 3, 256), (5, 256)),
        ("thd,gdnh->gtn", (3, 2, 40), (2, 40, 5, 2)),
    ],
)
def test_the_result_stands_as_b(values, spec, a_shape, b_shape):
    a, b = values(*a_shape), values(*b_shape)
    packed = tw.prepack(spec, b)
    assert np.array_equal(packed, b) and not np.shares_memory(packed, b)
    assert np.array_equal(tw.einsum(spec, a, packed), np.einsum(spec, a, b))


def test_its_rows_run_along_k_and_are_aligned(torch, torch_device):
    packed = tw.prepack("mk,kn->mn", torch.ones(301, 7, device=torch_device, requires_grad=True))
    assert (packed.stride(), packed.data_ptr() % 128, packed.requires_grad) == ((1, 320), 0, False)


def test_a_quantized_is_packed_already(values):
    w = tw.quantize(values(4, 32), "int4")
    assert tw.prepack("mk,nk->mn", w) is w
