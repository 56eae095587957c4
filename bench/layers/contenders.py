"""Each contender turns a layer and one call's inputs into a call. What it does before that is not timed."""

import functools
from collections.abc import Callable
from typing import Any

import torch

import tilewright as tw

from ..arenas.arena import Call
from ..formula import Declined
from . import ggml
from .data import Inputs, swiglu, values
from .tables import Layer


def ours(layer: Layer, inputs: Inputs) -> Call:
    x, weights, ids, shares, offsets = inputs
    options: dict[str, Any] = {"batch_invariant": True} if layer.batch_invariant else {}
    if layer.kind == "moe":
        return functools.partial(tw.moe, x, weights[0], weights[1], ids, shares, **options)
    if layer.kind == "grouped":
        return functools.partial(tw.grouped_mm, x, weights[0].mT, offsets, **options)
    options |= {"gate": "silu"} if layer.kind == "swiglu" else {}
    return functools.partial(tw.einsum, "mk,nk->mn", x, weights[0], **options)


def own_rival(name: str, layer: Layer) -> Layer | None:
    rivals = {"own bf16": layer._replace(weights="bf16"), "own default": layer._replace(batch_invariant=False)}
    return rivals.get(name)


def _own_bf16(layer: Layer, inputs: Inputs) -> Call:
    return ours(layer, inputs._replace(weights=[values(weight).bfloat16() for weight in inputs.weights]))


@functools.cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Only the number of rows is left open. On a CPU, the steps between the products take too little time to matter."""
    torch._dynamo.config.recompile_limit = 100
    compiled = torch.compile(function, dynamic=False, fullgraph=True)

    def call(*arguments: Any) -> Any:
        for argument in arguments:
            if isinstance(argument, torch.Tensor):
                torch._dynamo.maybe_mark_dynamic(argument, 0)
        return (compiled if arguments[0].is_cuda else function)(*arguments)

    return call


def _gather(x: Any, order: Any, slots: int) -> tuple[Any, Any]:
    places = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=x.device))
    return x[order // slots], places


def _combine(terms: Any, places: Any, shares: Any) -> Any:
    return (terms[places.view(shares.shape)] * shares[..., None]).sum(1).to(terms.dtype)


def _grouped_mm(layer: Layer, inputs: Inputs) -> Call:
    x, (w1, w2), ids, shares, _ = inputs
    experts = torch.arange(layer.experts, dtype=torch.int32, device=x.device)

    def call() -> Any:
        in_order, order = ids.ravel().sort()
        offsets = torch.searchsorted(in_order, experts, right=True, out_int32=True)
        rows, places = _compiled(_gather)(x, order, layer.slots)
        hidden = _compiled(swiglu)(torch._grouped_mm(rows, w1.mT, offsets))
        return _compiled(_combine)(torch._grouped_mm(hidden, w2.mT, offsets), places, shares)

    return call


def _torch_compile(layer: Layer, inputs: Inputs) -> Call:
    return lambda: _compiled(swiglu)(inputs.x @ inputs.weights[0].T)


def _scaled_mm(layer: Layer, inputs: Inputs) -> Call:
    """It needs rows in fours, and their scales in columns."""
    x, (w,) = inputs[:2]
    codes, scales = (torch.nn.functional.pad(part, (0, 0, 0, -layer.tokens % 4)) for part in (x.codes, x.scales))
    a, b = codes.view(torch.float8_e4m3fn), w.codes.view(torch.float8_e4m3fn).T
    columns = torch.empty_strided(scales.shape, (1, len(scales)), device=scales.device).copy_(scales)
    return functools.partial(torch._scaled_mm, a, b, columns, w.scales.T, out_dtype=torch.bfloat16)


def _int4pack_mm(layer: Layer, inputs: Inputs) -> Call:
    """Its weight is (code - 8) * scale + an offset."""
    x, (w,) = inputs[:2]
    if w.format != "int4":
        raise Declined("it has only int4")
    table = torch.stack((w.scales.T, ((8 - w.zeros.float()) * w.scales).bfloat16().T), -1).contiguous()
    if x.is_cuda:
        packed = torch._convert_weight_to_int4pack(w.codes << 4 | w.codes >> 4, 8)
        return functools.partial(torch._weight_int4pack_mm, x, packed, w.blocks[1], table)
    packed = torch._convert_weight_to_int4pack_for_cpu(
        torch.stack((w.codes & 15, w.codes >> 4), -1).flatten(1).int(), 2
    )
    return functools.partial(torch._weight_int4pack_mm_for_cpu, x, packed, w.blocks[1], table)


def _int8pack_mm(layer: Layer, inputs: Inputs) -> Call:
    x, (w,) = inputs[:2]
    return functools.partial(torch._weight_int8pack_mm, x, w.codes, w.scales.ravel().bfloat16())


def _onednn(layer: Layer, inputs: Inputs) -> Call:
    packed = torch.ops.mkldnn._reorder_linear_weight(inputs.weights[0].contiguous(), layer.tokens)
    return functools.partial(torch.ops.mkldnn._linear_pointwise, inputs.x, packed, None, "none", [], "")


PEERS: dict[str, Callable[[Layer, Inputs], Call]] = {
    "own bf16": _own_bf16,
    "own default": lambda layer, inputs: ours(layer._replace(batch_invariant=False), inputs),
    "grouped_mm": _grouped_mm,
    "torch.compile": _torch_compile,
    "scaled_mm": _scaled_mm,
    "int4pack_mm": _int4pack_mm,
    "int8pack_mm": _int8pack_mm,
    "oneDNN": _onednn,
    "ggml": ggml.product,
}
