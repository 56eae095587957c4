"""What the GPU maps share, for HIP and CUDA alike. docs/transpose-elementwise.md says which suits what."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from codegen.families.common.map_kernel import B_DTYPE, E_DTYPE, MapKernel
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DType
from codegen.hardware.nvidia import NvidiaArch
from codegen.kernel import CValue, Key, Value

THREADS = Key("threads", "int", "threads in a block")

VECTOR_BYTES = 16
MAX_THREADS = 1024
USUAL_THREADS = 256
THREAD_BYTES = 64  # what a thread should have in flight


class GpuMap(MapKernel):
    yaml_op_roles: ClassVar[tuple[str, ...]] = ("a_op", "b_op", "e_op")
    keys: ClassVar[tuple[Key, ...]] = (THREADS, B_DTYPE, E_DTYPE)
    thread_bytes: ClassVar[int] = THREAD_BYTES

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return arch.backend != "cpu" and cls.serves_map(op, dtype)

    @property
    def widest_bytes(self) -> int:
        return max(dtype.bytes for dtype in (*self.inputs.values(), self.e_dtype))

    @property
    def vector(self) -> int:
        return VECTOR_BYTES // self.widest_bytes

    @property
    def threads(self) -> int:
        wave = self.spec.arch.wave_size
        waves = -(-self.volume * self.widest_bytes // (self.thread_bytes * wave))
        return int(str(self.spec.options.get("threads", min(waves * wave, USUAL_THREADS))))

    def tile_faults(self) -> Iterator[str]:
        return iter(())

    def faults(self) -> Iterator[str]:
        yield from self.type_faults()
        wave = self.spec.arch.wave_size
        if self.threads % wave or self.threads > MAX_THREADS:
            yield f"{self.threads} threads is not a multiple of {wave} up to {MAX_THREADS}"
        else:
            yield from self.tile_faults()

    def parameters(self) -> Mapping[str, Value]:
        return {"threads": self.threads, "vector": self.vector, **self.type_parameters()}

    def name_parts(self) -> Sequence[str]:
        return [f"t{self.threads}", *self.type_name_parts()]

    def needs(self) -> Mapping[str, CValue]:
        arch = self.spec.arch
        overlaps = isinstance(arch, NvidiaArch) and arch.has_wgmma
        return {"types": self.map_types(), "threads": self.threads, "vector": self.vector, "overlaps": overlaps}
