"""How a wave multiplies two fragments: with a matrix instruction, or with plain FMAs dressed as one."""

from dataclasses import dataclass, replace
from functools import cache

from codegen.hardware.amd import AmdArch
from codegen.hardware.dtypes import DType
from codegen.hardware.mma.amd import AmdInstruction

CHUNK_BYTES = 16  # of a global load, and of an LDS read
FMA_ROWS = 8  # a wave's lanes are a grid with this many rows

# Integer accumulators are unsigned, so that they wrap.
_ACCUMULATOR_CTYPES = {"f64": "double", "f32": "float", "i32": "twk_u32"}
_SIGNED_CTYPES = {**_ACCUMULATOR_CTYPES, "i32": "int"}


def vector_ctype(element: str, count: int) -> str:
    return element if count == 1 else f"{element} __attribute__((ext_vector_type({count})))"


@dataclass(frozen=True, kw_only=True)
class Multiplier:
    """A fragment of E is m x n. In one step along K a lane reads `chunks` chunks of a row of A and of a row of B.

    For a complex `dtype` the instruction is real, and each operand that it takes is one part of an element."""

    instruction: AmdInstruction | None
    name: str
    dtype: DType
    m: int
    n: int
    lanes: int
    k_groups: int  # sets of lanes that read different chunks of a row
    operand_bytes: int  # that one multiplication takes from a lane
    result_run: int  # adjacent columns in a lane
    flops_per_cycle: int  # of a compute unit
    operand_ctype: str
    statements: tuple[str, ...]  # the body of multiply(a, b, c)
    lane_rows: tuple[str, str]  # the rows of A's and B's fragments that `lane` reads

    @property
    def chunks(self) -> int:
        return max(self.operand_bytes // CHUNK_BYTES, 1)

    @property
    def parts(self) -> int:
        """Multiplications in a step."""
        return self.chunks * CHUNK_BYTES // self.operand_bytes

    @property
    def step_k(self) -> int:
        return self.k_groups * self.chunks * CHUNK_BYTES // self.dtype.bytes

    def lane_chunk(self, chunk: str) -> str:
        """Where in its row `lane` finds that chunk of step `step`."""
        if self.k_groups == 1:
            return f"step * {self.chunks} + {chunk}"
        return f"(step * {self.chunks} + {chunk}) * {self.k_groups} + lane / {self.m}"

    @property
    def result_count(self) -> int:
        return self.m * self.n // self.lanes

    @property
    def run_alignment(self) -> int:
        return min(self.result_run * self.dtype.accumulator.real_part.bytes, CHUNK_BYTES)

    @property
    def accumulator_ctype(self) -> str:
        return _ACCUMULATOR_CTYPES[self.dtype.accumulator.real_part.name]

    @property
    def result_ctype(self) -> str:
        return vector_ctype(_SIGNED_CTYPES[self.dtype.accumulator.real_part.name], self.result_count)

    def for_type(self, dtype: DType) -> "Multiplier":
        """A complex product is four real ones."""
        return replace(self, dtype=dtype, flops_per_cycle=self.flops_per_cycle // 4) if dtype.is_complex else self


@cache
def matrix_multiplier(instruction: AmdInstruction) -> Multiplier:
    return Multiplier(
        instruction=instruction,
        name=instruction.name,
        dtype=instruction.a,
        m=instruction.m,
        n=instruction.n,
        lanes=instruction.lanes,
        k_groups=instruction.k_groups,
        operand_bytes=instruction.operand_bytes,
        result_run=instruction.result_run,
        flops_per_cycle=instruction.flops_per_cycle,
        operand_ctype=vector_ctype(instruction.operand_ctype, instruction.operand_count),
        statements=(f"return {instruction.builtin}({instruction.arguments.format(a='a', b='b', c='c')});",),
        lane_rows=(f"lane % {instruction.m}", f"lane % {instruction.n}"),
    )


@dataclass(frozen=True)
class _Fma:
    name: str
    operand_ctype: str
    speedup: int  # over an f32 FMA
    statements: tuple[str, ...]


FMAS = {
    "f64": _Fma("v_fma_f64", "double", 1, ("return __builtin_fma(a, b, c);",)),
    "f32": _Fma("v_fma_f32", "float", 1, ("return __builtin_fmaf(a, b, c);",)),
    "f16": _Fma("v_dot2_f32_f16", vector_ctype("_Float16", 2), 2, ("return __builtin_amdgcn_fdot2(a, b, c, false);",)),
    "i8": _Fma("v_dot4_i32_i8", "int", 4, ("return __builtin_amdgcn_sdot4(a, b, c, false);",)),
    "bf16": _Fma(
        "v_fma_f32",
        "twk_u32",
        1,
        (
            "c = __builtin_fmaf(twk_f32_from_bits(a << 16), twk_f32_from_bits(b << 16), c);",
            "return __builtin_fmaf(twk_f32_from_bits(a & 0xffff0000U), twk_f32_from_bits(b & 0xffff0000U), c);",
        ),
    ),
}


def fma_multiplier(arch: AmdArch, dtype: DType) -> Multiplier:
    fma = FMAS[dtype.name]
    rate = arch.generation.f64_flops if dtype.name == "f64" else arch.generation.f32_flops
    return Multiplier(
        instruction=None,
        name=fma.name,
        dtype=dtype,
        m=FMA_ROWS,
        n=arch.wave_size // FMA_ROWS,
        lanes=arch.wave_size,
        k_groups=1,
        operand_bytes=max(dtype.bytes, 4),
        result_run=1,
        flops_per_cycle=rate * fma.speedup,
        operand_ctype=fma.operand_ctype,
        statements=fma.statements,
        lane_rows=(f"lane % {FMA_ROWS}", f"lane / {FMA_ROWS}"),
    )
