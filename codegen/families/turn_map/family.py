"""GPU transposes in registers."""

from collections.abc import Iterator, Sequence

from codegen.families.common.gpu_map import THREADS, USUAL_THREADS, VECTOR_BYTES, GpuMap
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import STORED, DType
from codegen.kernel import Key

VECTOR = Key("vector", "int", "elements in one access to global memory")
MAX_THREAD_BYTES = 256  # more would not fit its registers
MAX_SQUARES = 8


class Turn(GpuMap):
    """Plain transposes with aligned rows. A thread transposes squares of vector x vector elements in its registers."""

    family = "turn"
    template = "turn_map/kernel.j2"
    tile_ranks = (2,)
    yaml_op_roles = ()
    keys = (THREADS, VECTOR)

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return op == "transpose" and super().serves(op, arch, dtype)

    @property
    def vector(self) -> int:
        return int(str(self.spec.options.get("vector", VECTOR_BYTES // self.a_dtype.bytes)))

    @property
    def threads(self) -> int:
        wave = self.spec.arch.wave_size
        one_square_each = -(-self.volume // (self.vector**2 * wave)) * wave
        return super().threads if "threads" in self.spec.options else min(super().threads, one_square_each)

    @property
    def squares(self) -> int:
        """For each thread."""
        return -(-self.volume // (self.vector**2 * self.threads))

    @property
    def dtypes(self) -> Sequence[DType]:
        if self.vector > 1:
            return super().dtypes
        return [dtype for dtype in STORED.values() if 0 < dtype.bytes <= self.a_dtype.bytes]

    def tile_faults(self) -> Iterator[str]:
        vector_bytes = self.vector * self.a_dtype.bytes
        if vector_bytes not in (4, 8, VECTOR_BYTES):
            yield f"a vector of {self.vector} has {vector_bytes} bytes; it needs 4, 8 or {VECTOR_BYTES}"
        if any(side % self.vector for side in self.spec.tile):
            yield f"each side of the tile must be a multiple of the vector, {self.vector}"
        if (held := self.squares * self.vector * vector_bytes) > MAX_THREAD_BYTES or self.squares > MAX_SQUARES:
            yield f"a thread would hold {self.squares} squares in {held:,} bytes; use a smaller tile or more threads"
        elif held * self.threads > MAX_THREAD_BYTES * USUAL_THREADS:
            yield f"a block would hold {held * self.threads:,} bytes in registers; use a smaller tile"

    def name_parts(self) -> Sequence[str]:
        return [f"t{self.threads}", f"v{self.vector}"]
