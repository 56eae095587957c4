"""The operators behind quantised tensors, gates and moe, for torch.compile and torch.export."""

import functools
import importlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from .._call import Prepared, call
from .._coded import Coding
from .._describe_linear import INPUT_NAMES, Linear, result_shape, result_type
from .._dispatch import prepare
from .._dtypes import DTYPES
from .._errors import ArgumentError
from .._kinds.torch import KIND
from .._quantized import encode_eagerly, new_parts

torch = importlib.import_module("torch")


def prepare_in_kernel(*key: Any) -> Prepared:
    """Every mode has seen the call by the time that it reaches the kernel."""
    return prepare(*key)._replace(check_mode=None)


def linear(request: Linear, inputs: Sequence[Any], out: Any, scalars: Mapping[str, Any]) -> Any:
    if out is not None:
        raise ArgumentError("while PyTorch is tracing, a call with scales, a gate or ids takes no out")
    constants = {name: float(value) for name, value in scalars.items()}
    return torch.ops.tilewright.linear(json.dumps([request, constants]), list(inputs))


def quantize(w: Any, format: str, blocks: Sequence[int], axes: Sequence[int]) -> Any:
    return torch.ops.tilewright.quantize(w, format, list(blocks), list(axes))


@functools.lru_cache(maxsize=1024)
def _read(text: str) -> tuple[Linear, Mapping[str, float]]:
    (operation, terms, codings, *rest), scalars = json.loads(text)
    read = tuple(one and Coding(one[0], one[1], tuple(one[2]), one[3]) for one in codings)
    return Linear(operation, tuple(terms), read, *rest), scalars


def _run(text: str, inputs: Sequence[Any]) -> Any:
    request, scalars = _read(text)
    return call(prepare_in_kernel, request, [array if array is None else array.data for array in inputs], None, scalars)


def _fake(text: str, inputs: Sequence[Any]) -> Any:
    request, (a, b) = _read(text)[0], inputs[:2]
    shapes = {name: array.shape for name, array in zip(INPUT_NAMES, inputs, strict=True) if array is not None}
    dtype = result_type(request, KIND, KIND.dtype(a), None if b is None else KIND.dtype(b))
    return a.new_empty(result_shape(request, shapes), dtype=getattr(torch, DTYPES[dtype].array_name))


def _register(name: str, schema: str, kernel: Any, fake: Any) -> None:
    _LIBRARY.define(name + schema, tags=(torch.Tag.pt2_compliant_tag,))
    _LIBRARY.impl(name, kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(f"tilewright::{name}", fake, lib=_LIBRARY)


_LIBRARY = torch.library.Library("tilewright", "FRAGMENT")
_register("linear", "(str call, Tensor?[] inputs) -> Tensor", _run, _fake)
_register(
    "quantize",
    "(Tensor w, str format, int[] blocks, int[] axes) -> Tensor[]",
    functools.partial(encode_eagerly, planner=prepare_in_kernel),
    new_parts,
)
