"""The functions under a framework that records, traces or transforms them. What PyTorch and JAX share is here, and
their registrations are tilewright.torch and tilewright.jax, which are imported when they are first needed."""

import functools
import importlib
from collections.abc import Callable, Sequence
from sys import modules
from typing import Any, TypeVar

from .._call import Array, call
from .._dispatch import prepare
from .._errors import TracedError
from .op import PRODUCTS

_Function = TypeVar("_Function", bound=Callable[..., Any])


def apply(request: tuple[Any, ...], inputs: Sequence[Array], out: Any, scalars: Any) -> Array:
    """Runs on the arrays' memory, unless their framework must see the call."""
    torch = modules.get("torch")
    if torch and torch._C._is_any_autocast_enabled() and out is None and _is_autocast(request[0], inputs):
        name = "torch"
    else:
        try:
            return call(prepare, request, inputs, out, scalars)
        except TracedError as error:
            name = error.framework
    return framework_module(name).FRAMEWORK.apply(request, inputs, out, scalars)  # type: ignore[no-any-return]


@functools.cache
def framework_module(name: str) -> Any:
    return importlib.import_module(f"tilewright.{name}")


def _is_autocast(operation: str, inputs: Sequence[Any]) -> bool:
    return operation in PRODUCTS and any(map(framework_module("_kinds.torch").autocast_type, inputs[:2]))


def _has_dynamo() -> bool:
    return "torch._dynamo" in modules


# What assume_constant_result does. Dynamo would otherwise walk sys.modules, and fail if that made it import anything.
_has_dynamo._dynamo_marked_constant = True  # type: ignore[attr-defined]


def is_compiling() -> bool:
    """Whether torch.compile is reading the caller's bytecode."""
    if not _has_dynamo():
        return False
    import torch

    return torch.compiler.is_dynamo_compiling()  # type: ignore[no-any-return]


def as_one_step(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Calls a public function so that torch.compile does not read any further."""
    from . import dynamo  # Dynamo really runs an import, so this registers all that it needs

    return dynamo.call(function, arguments, keywords)


def compilable(function: _Function) -> _Function:
    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        if is_compiling():
            return as_one_step(function, arguments, keywords)
        return function(*arguments, **keywords)

    return wrapper  # type: ignore[return-value]
