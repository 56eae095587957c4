"""One module for each kind of array. None imports its array library until the caller has passed one of its arrays."""

import functools
import importlib
from collections.abc import Callable

from .kind import Kind, Layout

__all__ = ["Kind", "Layout", "kind_of"]

_MODULES = {"numpy": "numpy", "torch": "torch", "cupy": "cupy", "jax": "jax", "jaxlib": "jax"}


def _find_kind(array_type: type) -> Kind:
    packages = (base.__module__.partition(".")[0] for base in array_type.__mro__)
    module = next((_MODULES[package] for package in packages if package in _MODULES), "dlpack")
    if module == "dlpack" and not hasattr(array_type, "__dlpack__"):
        raise TypeError(f"expected an array that supports DLPack, not {array_type.__name__}")
    kind: Kind = importlib.import_module(f"{__name__}.{module}").KIND
    return kind


kind_of: Callable[[type], Kind] = functools.lru_cache(maxsize=256)(_find_kind)
