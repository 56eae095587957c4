"""Kernel families. Every concrete subclass of Kernel in a module under this folder is one."""

import importlib
import inspect
import pkgutil
from functools import cache

from codegen.kernel import Kernel


@cache
def all_families() -> tuple[type[Kernel], ...]:
    """Highest priority first."""
    found = {
        member
        for module in pkgutil.walk_packages(__path__, f"{__name__}.")
        for _, member in inspect.getmembers(importlib.import_module(module.name), inspect.isclass)
        if issubclass(member, Kernel) and not inspect.isabstract(member) and hasattr(member, "family")
    }
    return tuple(sorted(found, key=lambda family: (-family.priority, family.family, family.__qualname__)))
