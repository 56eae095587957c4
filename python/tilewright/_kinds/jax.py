"""JAX arrays, by DLPack. A result is a new array, filled before anyone else has seen it."""

import importlib
from typing import Any

from .._errors import ArgumentError
from .dlpack import DLPack
from .kind import View, Workspace

jax = importlib.import_module("jax")


class Jax(DLPack):
    name = "JAX"

    def view(self, array: Any) -> View:
        if isinstance(array, jax.core.Tracer):
            raise TypeError("JAX tracers are not supported; call outside jit, grad and vmap")
        return super().view(array.block_until_ready())

    def output_view(self, array: Any) -> View:
        raise ArgumentError("out cannot be a JAX array, since those are immutable")

    def workspace(self, device: str, size: int, like: Any) -> Workspace:
        """From JAX's pool, which holds most of the GPU's memory."""
        memory = jax.numpy.empty(size, dtype="int8", device=like.device)
        return self.address(memory), memory


KIND = Jax()
