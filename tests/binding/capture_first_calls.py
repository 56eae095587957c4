"""Run in a process of its own, so that each call below is the first of its kind, and is made while capturing."""

import numpy as np
import torch
from numpy.testing import assert_array_equal

import tilewright as tw

CASES = [
    ("ij,kl->ik", [(64, 256), (32, 128)], np.float32),  # each operand is summed first
    ("ij,jk->k", [(512, 256), (256, 128)], np.float32),
    ("ij,kl->ik", [(64, 32), (48, 40)], np.complex64),
    ("mk,kn->mn", [(256, 256), (256, 256)], np.complex64),  # as a real product
    ("mk,kn->mn", [(16, 32768), (32768, 32)], np.float32),  # with a split sum
    ("mk,kn->mn", [(255, 129), (129, 131)], np.float16),
    ("ij->i", [(300, 200)], np.float32),
    ("ij->", [(300, 200)], np.complex64),
    ("ii", [(64, 64)], np.float64),
    ("ij->ji", [(300, 200)], np.float16),
]

random = np.random.default_rng(0)


def draw(shape, dtype):
    real, imag = random.integers(-1, 2, (2, *shape))
    return (real + 1j * imag if dtype is np.complex64 else real).astype(dtype)


for spec, shapes, dtype in CASES:
    operands = [torch.from_numpy(draw(shape, dtype)).cuda() for shape in shapes]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = tw.einsum(spec, *operands)
    for _ in range(2):
        arrays = [draw(shape, dtype) for shape in shapes]
        for operand, array in zip(operands, arrays, strict=True):
            operand.copy_(torch.from_numpy(array))
        graph.replay()
        expected = np.einsum(spec, *(array.astype(complex) for array in arrays), optimize=True)
        assert_array_equal(result.cpu().numpy(), expected, err_msg=f"{spec} of {dtype.__name__}")
