"""GPU transposes and elementwise operations through shared memory."""

from collections.abc import Iterator, Mapping, Sequence

from codegen.families.common.gpu_map import THREAD_BYTES, VECTOR_BYTES, GpuMap
from codegen.kernel import CValue, Key, Value

LOADS = Key("loads", "int", "vectors that a thread has in flight while it stages a tile")
MAX_STAGED_BYTES = 32 * 1024
MAX_LOADS = 8


class Staged(GpuMap):
    """Any lengths and alignment. One input's tile passes through shared memory."""

    family = "staged"
    template = "staged_map/kernel.j2"
    priority = 1
    tile_ranks = (2,)
    keys = (*GpuMap.keys, LOADS)
    compile_seconds = 0.8

    @property
    def loads(self) -> int:
        """One more than an aligned tile needs, since covering a misaligned one takes more vectors."""
        return int(str(self.spec.options.get("loads", THREAD_BYTES // VECTOR_BYTES + 1)))

    def tile_faults(self) -> Iterator[str]:
        if (staged := self.volume * self.a_dtype.bytes) > MAX_STAGED_BYTES:
            yield f"needs {staged:,} bytes of shared memory; a staged tile may have {MAX_STAGED_BYTES:,}"
        if self.loads > MAX_LOADS:
            yield f"a thread may have at most {MAX_LOADS} loads in flight, not {self.loads}"

    def parameters(self) -> Mapping[str, Value]:
        return {**super().parameters(), "loads": self.loads}

    def name_parts(self) -> Sequence[str]:
        return [f"t{self.threads}", f"l{self.loads}", *self.type_name_parts()]

    def needs(self) -> Mapping[str, CValue]:
        return {**super().needs(), "loads": self.loads}
