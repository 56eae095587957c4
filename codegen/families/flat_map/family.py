"""GPU copies and elementwise operations that need no transposition."""

from collections.abc import Iterator

from codegen.families.common.gpu_map import THREAD_BYTES, GpuMap

MAX_FLAT_SLOTS = 4


class Flat(GpuMap):
    """Inputs that are laid out like E or broadcast, with any lengths and alignment."""

    family = "flat"
    template = "flat_map/kernel.j2"
    tile_ranks = (1,)
    thread_bytes = THREAD_BYTES // 2
    entry_suffixes = ("", "_ragged", "_gathering")
    compile_seconds = 1.4

    @property
    def slots(self) -> int:
        """Vectors for each thread."""
        return self.volume // (self.vector * self.threads)

    def tile_faults(self) -> Iterator[str]:
        if self.volume % (self.vector * self.threads):
            yield f"a tile of {self.volume} is not a multiple of {self.threads} threads x {self.vector} elements"
        if self.slots > MAX_FLAT_SLOTS:
            yield f"a thread would have {self.slots} vectors, past {MAX_FLAT_SLOTS}; use a smaller tile or more threads"
        if (narrowest := self.vector * min(dtype.bytes for dtype in self.inputs.values())) < 4:
            yield f"a vector of the narrowest input has {narrowest} bytes, under 4; the general instance takes that"
