"""A layer's tensors, and its result in single precision."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

import tilewright as tw

from ..peers.torch_library import torch_dtype
from .tables import Layer

_MOST_COPIES, _ROUTINGS, _CHECKED_ROWS = 24, 8, 48


class Inputs(NamedTuple):
    """Of one call. `ids` and `shares` are [tokens, slots]. A grouped product's rows are already sorted."""

    x: Any
    weights: Sequence[Any]
    ids: Any
    shares: Any
    offsets: Any


def values(operand: Any) -> Any:
    return operand.dequantize(torch.float32) if isinstance(operand, tw.Quantized) else operand


@functools.lru_cache(maxsize=2)
def _weights(shape: tuple[int, ...], layer: Layer, device: str, least_bytes: int) -> list[Any]:
    """Enough copies to pass through the cache."""
    weight = torch.empty(shape, dtype=torch_dtype(layer.dtype), device=device).normal_(0, shape[-1] ** -0.5)
    if layer.weights.startswith("prepacked"):
        return [tw.prepack("mk,nk->mn", weight) for _ in range(math.ceil(least_bytes / weight.nbytes))]
    copies = [tw.quantize(weight, layer.format) if layer.format else weight]
    while len(copies) < _MOST_COPIES and len(copies) * copies[0].nbytes < least_bytes:
        copies.append(tw.quantize(weight, layer.format) if layer.format else weight.clone())
    return copies


def draw(layer: Layer, device: str, cache_bytes: int) -> list[Inputs]:
    """If the routing is skewed, the chance of the expert of rank r goes as 1 / r."""
    copies = [
        _weights(shape, layer._replace(tokens=0, routing=""), device, 3 * cache_bytes) for shape in layer.weight_shapes
    ]
    rows = layer.tokens * (layer.slots if layer.kind == "grouped" else 1)
    x = torch.randn(rows, layer.k, dtype=torch_dtype(layer.dtype), device=device)
    x = tw.quantize(x, "fp8", 128) if layer.weights == "fp8_block" else x
    drawn = []
    for index in range(max(*map(len, copies), _ROUTINGS if layer.tokens * layer.slots < 4 * layer.experts > 4 else 1)):
        chances = (torch.randperm(layer.experts, device=device) + 1.0) ** -float(layer.routing == "skewed")
        ids = torch.multinomial(chances.expand(layer.tokens, -1), layer.slots)
        offsets = torch.bincount(ids.ravel(), minlength=layer.experts).cumsum(0).int()
        shares = torch.rand(ids.shape, device=device).softmax(-1)
        drawn.append(Inputs(x, [each[index % len(each)] for each in copies], ids.int(), shares, offsets))
    return drawn


def least_bytes(layer: Layer, drawn: Sequence[Inputs]) -> float:
    """The rows in and out, and the weights of the experts that have any."""
    used = sum(len(inputs.ids.unique()) for inputs in drawn) / len(drawn) / layer.experts
    x, weights = drawn[0][:2]
    result = x.shape[0] * (layer.k if layer.kind == "moe" else layer.n) * tw.DTYPES[layer.dtype].size
    return float(x.nbytes + result + used * sum(weight.nbytes for weight in weights))


def swiglu(both: Any) -> Any:
    gate, up = both.chunk(2, -1)
    return torch.nn.functional.silu(gate) * up


def expected(layer: Layer, inputs: Inputs) -> tuple[Any, Any]:
    """Some rows, from the first to the last, and their results."""
    x, weights = values(inputs.x).float(), [values(weight) for weight in inputs.weights]
    rows = torch.linspace(0, len(x) - 1, min(len(x), _CHECKED_ROWS), device=x.device).long()
    if layer.experts == 1:
        product = x[rows] @ weights[0].float().T
        return rows, swiglu(product) if layer.kind == "swiglu" else product
    is_moe = layer.kind == "moe"
    ids = inputs.ids[rows] if is_moe else torch.searchsorted(inputs.offsets, rows.int(), right=True)[:, None]
    total = 0
    for expert in ids.unique().tolist():
        product = x[rows] @ weights[0][expert].float().T
        product = swiglu(product) @ weights[1][expert].float().T if is_moe else product
        total = total + product * ((ids == expert) * (inputs.shares[rows] if is_moe else 1)).sum(1, keepdim=True)
    return rows, total
