"""Puts a call of a public function in Dynamo's graph. The stage after Dynamo runs it on fake tensors, and so finds the
operators that it comes to."""

import importlib
from collections.abc import Callable
from typing import Any

torch = importlib.import_module("torch")


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def tilewright_call(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return getattr(importlib.import_module("tilewright"), name)(*arguments, **keywords)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _outside_graph(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return function(*arguments, **keywords)


def call(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    for argument in (*arguments, *keywords.values()):
        if isinstance(argument, torch.Tensor):
            return tilewright_call(function.__name__, arguments, keywords)
    return _outside_graph(function, arguments, keywords)
