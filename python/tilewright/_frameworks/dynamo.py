"""Puts a call of a public function in Dynamo's graph. The stage after Dynamo runs it on fake tensors, and so finds the
operators that it comes to."""

import importlib
from collections.abc import Callable
from typing import Any

from .._coded import Coded, Coding
from .._kinds.torch import has_tangent

torch = importlib.import_module("torch")
_forward_ad = torch.autograd.forward_ad


def _in_parts(value: Any) -> Any:
    """A graph has only tensors, constants and containers of those."""
    if not isinstance(value, Coded):
        return value
    return {"coding": tuple(value._coding), "axes": value._axes, "arrays": value._arrays()}


def _whole(value: Any) -> Any:
    if not (isinstance(value, dict) and "coding" in value):
        return value
    codes, has_e8m0, blocks, dtype = value["coding"]
    coding = Coding(codes, has_e8m0, (int(blocks[0]), int(blocks[1])), dtype)  # Dynamo may have made them symbols
    return importlib.import_module("tilewright").Quantized(coding, [*map(int, value["axes"])], *value["arrays"])


def _is_dual(value: Any) -> bool:
    is_plain = type(value) is torch.Tensor and not torch._C._are_functorch_transforms_active()
    return is_plain and has_tangent(value)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def tilewright_call(module: str, name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """A graph that is run as it is enters a dual level without telling Python, where the functions look for one."""
    function = getattr(importlib.import_module(module), name)
    arguments, keywords = tuple(map(_whole, arguments)), {key: _whole(value) for key, value in keywords.items()}
    if _forward_ad._current_level >= 0 or not any(
        map(_is_dual, torch.utils._pytree.tree_leaves((arguments, keywords)))
    ):
        return function(*arguments, **keywords)
    _forward_ad._current_level = 0
    try:
        return function(*arguments, **keywords)
    finally:
        _forward_ad._current_level = -1


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _outside_graph(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return function(*arguments, **keywords)


def call(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    for argument in (*arguments, *keywords.values()):
        if isinstance(argument._codes if isinstance(argument, Coded) else argument, torch.Tensor):
            parts = tuple(_in_parts(value) for value in arguments)
            keywords = {key: _in_parts(value) for key, value in keywords.items()}
            return tilewright_call(function.__module__, function.__name__, parts, keywords)
    return _outside_graph(function, arguments, keywords)
