"""The GPU maps, each written once for HIP and CUDA. docs/transpose-elementwise.md says which suits what."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Self

from codegen.families.maps.types import B_DTYPE, E_DTYPE, MAP_OPS, MATHS, STORED, MapKernel, Math
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DTYPES, DType
from codegen.hardware.nvidia import NvidiaArch
from codegen.kernel import CValue, Key, Spec, Value

THREADS = Key("threads", "int", "threads in a block")
VECTOR = Key("vector", "int", "elements in one access to global memory")
LOADS = Key("loads", "int", "vectors that a thread has in flight while it stages a tile")

VECTOR_BYTES = 16
MAX_THREADS = 1024
USUAL_THREADS = 256
THREAD_BYTES = 64  # what a thread should have in flight
MAX_THREAD_BYTES = 256  # more would not fit its registers
MAX_STAGED_BYTES = 32 * 1024
MAX_FLAT_SLOTS = 4
MAX_SQUARES = 8
MAX_LOADS = 8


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

    @abstractmethod
    def tile_faults(self) -> Iterator[str]: ...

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


class Turn(GpuMap):
    """Plain transposes with aligned rows. A thread turns squares of vector x vector elements in its registers."""

    family = "turn"
    host = "gpu_turn"
    template = "map/turn.gpu.j2"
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
        return [dtype for dtype in STORED.values() if dtype.bytes <= self.a_dtype.bytes]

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


class Staged(GpuMap):
    """Any lengths and alignment. One input's tile passes through shared memory."""

    family = "staged"
    host = "gpu_staged"
    template = "map/staged.gpu.j2"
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


class Flat(GpuMap):
    """Inputs that are laid out like E or broadcast, with any lengths and alignment."""

    family = "flat"
    host = "gpu_flat"
    template = "map/flat.gpu.j2"
    tile_ranks = (1,)
    thread_bytes = THREAD_BYTES // 2
    entry_suffixes = ("", "_ragged")
    compile_seconds = 1.0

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


class General(GpuMap):
    """Any problem, an element at a time."""

    family = "general"
    host = "gpu_general_map"
    template = "map/general.gpu.j2"
    general = True
    vector = 1
    threads = USUAL_THREADS
    dtype_name = "any"
    dtypes = tuple(STORED.values())
    maths: Sequence[Math] = tuple(MATHS.values())
    compile_seconds = 1.5

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return False

    @classmethod
    def general_kernels(cls, op: str, arch: Arch) -> Iterator[Self]:
        if op in MAP_OPS and arch.backend != "cpu":
            yield cls(Spec(op, arch, DTYPES["f32"], (32, 64)))

    def tile_faults(self) -> Iterator[str]:
        return iter(())

    def type_parameters(self) -> dict[str, str]:
        return {}
