"""JAX arrays, by DLPack. A result is a new array, filled before anyone else has seen it."""

import importlib
from collections.abc import Callable
from typing import Any

from .._dtypes import of_array
from .._errors import ArgumentError, traced
from .dlpack import DLPack
from .kind import Layout, View, Workspace

jax = importlib.import_module("jax")


def check_type_exists(dtype: str) -> None:
    if dtype in ("f64", "c128", "i64") and not jax.config.jax_enable_x64:
        raise ArgumentError(f"the result is {dtype}, which JAX has only with jax_enable_x64")


class Jax(DLPack):
    name = "JAX"
    floats_absorb_integers = True

    def view(self, array: Any) -> View:
        if isinstance(array, jax.core.Tracer):
            raise traced("jax", "a plan does not take JAX tracers; call it outside jit, grad and vmap")
        if not (isinstance(array, jax.Array) and type(array).__module__.startswith("jaxlib")):
            raise TypeError(f"{type(array).__name__} is not a plain jax.Array")
        if array.is_deleted():
            raise ArgumentError("a JAX array was deleted or donated, so it has no memory")
        if len(array.devices()) != 1:
            raise traced("jax", "a JAX array is sharded or replicated over several devices; use device_put()")
        signature, address, capsule = super().view(array.block_until_ready())
        return (*signature, jax.config.jax_enable_x64), address, capsule

    def dtype(self, array: Any) -> str:
        return of_array(array.dtype)

    def default_float(self, signature: Any) -> str:
        return "f64" if signature[-1] else "f32"

    def ratio_type(self, default_float: str) -> str:
        return "f32"

    def allocator(self, layout: Layout) -> Callable[[Any], Any]:
        check_type_exists(layout.dtype)
        return super().allocator(layout)

    def output_view(self, array: Any) -> View:
        raise ArgumentError("out cannot be a JAX array, since those are immutable")

    def workspace(self, device: str, size: int, like: Any) -> Workspace:
        """From JAX's pool, which holds most of the GPU's memory."""
        memory = jax.numpy.empty(size, dtype="int8", device=like.device)
        return self.address(memory), memory


KIND = Jax()
