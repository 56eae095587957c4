"""Linear contractions on CPUs. B is read where it lies. A tile is rows of A, by rows of B, by steps of K."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Self

from codegen.families.common.cpu_simd import Simd
from codegen.families.common.linear_kernel import B_DTYPE
from codegen.hardware.arch import Arch
from codegen.hardware.cpu import CpuArch
from codegen.hardware.dtypes import CODES, DTYPES, DType
from codegen.kernel import CValue, Kernel, Shape, Spec, Value

F64, F32, BF16 = (DTYPES[name] for name in ("f64", "f32", "bf16"))
SCRATCH_BYTES = 64 * 1024  # for a tile's rows of both inputs, when there is no workspace
TILE_SIDE = 32  # two of AMX's tiles


class CpuLinear(Kernel):
    priority = -3
    general = True
    compile_seconds = 1.5
    is_dot: ClassVar[bool] = False

    @property
    def arch(self) -> CpuArch:
        assert isinstance(self.spec.arch, CpuArch)
        return self.spec.arch

    @property
    def simd(self) -> Simd:
        return Simd(self.arch, self.spec.dtype.accumulator)

    @property
    def routines(self) -> str:
        return f"twk_linear_routines_{self.arch}_{self.simd.dtype}"

    @property
    def has_pairs(self) -> bool:
        """Whether it multiplies words of two bf16."""
        return self.spec.dtype == BF16

    @property
    def needs_extension(self) -> bool:
        return self.has_pairs and not self.arch.has_tiles

    @property
    def dtypes(self) -> Sequence[DType]:
        if self.spec.dtype == F64:
            return [F64]
        return [DTYPES[name] for name in (*(() if self.has_pairs else ("f32", "tf32", "f16")), "bf16", "e4m3", "i8")]

    @property
    def flags(self) -> Sequence[str]:
        extension = ["-mavx512bf16"] if self.needs_extension else []
        return ("-ffp-contract=fast", "-fno-trapping-math", "-fno-math-errno", *extension)

    def parameters(self) -> Mapping[str, Value]:
        return {"linear": True}

    def needs(self) -> Mapping[str, CValue]:
        simd, pair_cycles = self.simd, 1 / 512 if self.arch.has_tiles else 1 / 64
        return {
            "is_dot": int(self.is_dot),
            "extension": "TWK_CPU_AVX512_BF16" if self.needs_extension else "TWK_CPU_NO_EXTENSION",
            "lanes": simd.lanes,
            "unit": simd.lanes * (8 if self.is_dot and self.has_pairs else 2),
            "real_bytes": simd.dtype.bytes,
            "packed_bytes": 2 if self.has_pairs else simd.dtype.bytes,
            "cycles_per_multiply": pair_cycles if self.has_pairs else simd.cycles_per_multiply / simd.lanes,
        }

    def depth_faults(self) -> Iterator[str]:
        if self.spec.tile[2] % 128:
            yield f"a tile depth of {self.spec.tile[2]} is not a multiple of 128"


class DotLinear(CpuLinear):
    """For a few rows. Each vector of B is widened in registers, and multiplied by every row's."""

    family = "dot_linear"
    template = "cpu_linear/dot.c.j2"
    keys = (B_DTYPE,)
    is_dot = True

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return (
            op == "contraction"
            and isinstance(arch, CpuArch)
            and not arch.has_tiles
            and dtype.name in ("f32", "f16", "bf16")
        )

    @property
    def b_dtype(self) -> DType:
        return {**DTYPES, **CODES}[str(self.spec.options.get("b_dtype", self.spec.dtype.name))]

    @property
    def has_pairs(self) -> bool:
        return self.spec.dtype == BF16 and self.b_dtype.name == "u4" and self.arch.name == "avx512"

    def faults(self) -> Iterator[str]:
        tokens, rows, depth = self.spec.tile
        yield from self.depth_faults()
        if self.b_dtype != self.spec.dtype and self.spec.dtype != F32 and not self.has_pairs:
            yield f"codes are widened to f32, or on avx512 u4 to bf16, not to {self.spec.dtype}"
        if (needed := tokens * rows + rows + 4) > self.arch.registers:
            yield f"needs {needed} vector registers; {self.arch} has {self.arch.registers}"
        if (needed := (2 if self.has_pairs else 4) * depth * tokens) > SCRATCH_BYTES:
            yield f"{tokens} rows of {depth} take {needed} bytes; they can take {SCRATCH_BYTES}"

    def parameters(self) -> Mapping[str, Value]:
        return {**super().parameters(), "b_dtype": self.b_dtype.name}

    def name_parts(self) -> Sequence[str]:
        return [self.b_dtype.name] if self.b_dtype != self.spec.dtype else []

    def needs(self) -> Mapping[str, CValue]:
        return {**super().needs(), "b_dtype": self.b_dtype.constant}


def _built_in_tile(arch: CpuArch, dtype: DType) -> Shape:
    lanes = arch.vector_bytes // dtype.accumulator.bytes
    if arch.has_tiles:
        return TILE_SIDE, TILE_SIDE, 512
    return (3 * lanes, 8, 512) if arch.registers > 16 else (2 * lanes, 6, 512)


class OuterLinear(CpuLinear):
    """For many rows, and every type and stride. A few of B's rows at a time are widened into the first cache."""

    family = "outer_linear"
    template = "cpu_linear/outer.c.j2"

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        if op != "contraction" or not isinstance(arch, CpuArch):
            return False
        return dtype == cls.built_in_type(arch) or (dtype, arch.name) in ((F64, "generic"), (BF16, "avx512"))

    @staticmethod
    def built_in_type(arch: CpuArch) -> DType:
        return BF16 if arch.has_tiles else F32

    @classmethod
    def general_kernels(cls, op: str, arch: Arch) -> Iterator[Self]:
        if isinstance(arch, CpuArch):
            types = (dtype for dtype in (cls.built_in_type(arch), F64) if cls.serves(op, arch, dtype))
            yield from (cls(Spec(op, arch, dtype, _built_in_tile(arch, dtype))) for dtype in types)

    @property
    def holds_routines(self) -> bool:
        return not self.needs_extension and self.spec.tile == _built_in_tile(self.arch, self.spec.dtype)

    def faults(self) -> Iterator[str]:
        (tokens, rows, depth), lanes = self.spec.tile, self.simd.lanes
        yield from self.depth_faults()
        if self.arch.has_tiles:
            if (tokens, rows) != (TILE_SIDE, TILE_SIDE):
                yield f"AMX's tile is {TILE_SIDE}x{TILE_SIDE}, not {tokens}x{rows}"
        elif tokens % lanes:
            yield f"a tile height of {tokens} is not a multiple of {lanes}"
        elif (needed := (rows + 1) * (tokens // lanes) + 1) > self.arch.registers:
            yield f"needs {needed} vector registers; {self.arch} has {self.arch.registers}"
        if (needed := (lanes + rows) * depth * self.spec.dtype.bytes) > SCRATCH_BYTES:
            yield f"{lanes} and {rows} rows of {depth} take {needed} bytes; they can take {SCRATCH_BYTES}"
