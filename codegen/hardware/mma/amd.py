"""AMD's dense MFMA and WMMA instructions.

Shapes, rates and lane layouts follow AMD's Matrix Instruction Calculator. It lacks CDNA 4, whose layouts follow
Composable Kernel and IREE and whose rates follow LLVM's scheduling model.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from codegen.hardware.dtypes import DTYPES, DType
from codegen.hardware.mma.instruction import Instruction

F64, F32, XF32, F16, BF16, I8 = (DTYPES[name] for name in ("f64", "f32", "tf32", "f16", "bf16", "i8"))
FNUZ_FLOATS = {"fp8": DTYPES["e4m3fnuz"], "bf8": DTYPES["e5m2fnuz"]}
OCP_FLOATS = {"fp8": DTYPES["e4m3"], "bf8": DTYPES["e5m2"]}


@dataclass(frozen=True, kw_only=True)
class AmdInstruction(Instruction):
    """Every one is square. Lane l belongs to group l / m, and holds part of row l % m of A and of column l % m of B.

    The groups share K out among them, unless `repeats_operands`. Of D the lane holds column l % m: the rows are dealt
    to the groups in turn, `result_run` at a time.
    """

    builtin: str
    arguments: str  # a format of the builtin's arguments, from a, b and c
    operand_ctype: str  # of an element of the builtin's A and B
    operand_count: int
    result_run: int
    repeats_operands: bool = False

    @property
    def lane_groups(self) -> int:
        return self.lanes // self.m

    @property
    def k_groups(self) -> int:
        return 1 if self.repeats_operands else self.lane_groups

    @property
    def operand_bytes(self) -> int:
        """Of A or B in one lane."""
        return self.k // self.k_groups * self.a.bytes

    @property
    def result_count(self) -> int:
        """Elements of D in one lane."""
        return self.m * self.n // self.lanes


_CTYPE_BYTES = {"double": 8, "float": 4, "_Float16": 2, "__bf16": 2, "short": 2, "int": 4, "long": 8}


def _mfma(
    shape: tuple[int, int], a: DType, suffix: str, ctype: str, rate: int, b: DType | None = None
) -> AmdInstruction:
    """`shape` is M and K, and `suffix` ends the builtin's name."""
    m, k = shape
    stem = f"mfma_{a.accumulator}_{m}x{m}x{k}{suffix}"
    return AmdInstruction(
        name=f"v_{stem}",
        kind="mfma",
        a=a,
        b=b or a,
        accumulator=a.accumulator,
        m=m,
        n=m,
        k=k,
        lanes=64,
        flops_per_cycle=rate,
        builtin=f"__builtin_amdgcn_{stem}",
        arguments="{a}, {b}, {c}, 0, 0, 0",
        operand_ctype=ctype,
        operand_count=m * k * a.bytes // 64 // _CTYPE_BYTES[ctype],
        result_run=1 if a == F64 else 4,
    )


def _mfma_pair(k: int, a: DType, suffix: str, ctype: str, rate: int, b: DType | None = None) -> list[AmdInstruction]:
    """A 16x16xK instruction, and the 32x32 one with half its K."""
    return [_mfma(shape, a, suffix, ctype, rate, b) for shape in ((16, k), (32, k // 2))]


def _mfma_8_bit_floats(floats: dict[str, DType]) -> Iterator[AmdInstruction]:
    for a, b in product(floats, repeat=2):
        yield from _mfma_pair(32, floats[a], f"_{a}_{b}", "long", 4096, floats[b])


def _mfma_f8f6f4() -> Iterator[AmdInstruction]:
    """Their types are arguments. Given constant scales of 0, the compiler emits the form that has no scales."""
    for (a_code, a), (b_code, b) in product(enumerate(OCP_FLOATS.values()), repeat=2):
        for each in _mfma_pair(128, a, "_f8f6f4", "int", 8192, b):
            yield replace(
                each,
                builtin=each.builtin.replace("mfma_", "mfma_scale_"),
                arguments=f"{{a}}, {{b}}, {{c}}, {a_code}, {b_code}, 0, 0, 0, 0",
            )


def _with_cdna3_name(instruction: AmdInstruction) -> AmdInstruction:
    """CDNA 3 renamed the older instructions, while their builtins stayed."""
    stem = f"v_mfma_{instruction.accumulator}_{instruction.m}x{instruction.n}x{instruction.k}"
    return replace(instruction, name=f"{stem}_{instruction.a}")


def _wmma(a: DType, suffix: str, rate: int, *, rdna4: bool, result: DType, b: DType | None = None) -> AmdInstruction:
    stem = f"wmma_{result}_16x16x16_{suffix}"
    ctype = {F16: "_Float16", BF16: "short"}.get(a, "int")
    arguments = "true, {a}, true, {b}, {c}, false" if a == I8 else "{a}, {b}, {c}"
    return AmdInstruction(
        name=f"v_{stem}",
        kind="wmma",
        a=a,
        b=b or a,
        accumulator=result,
        m=16,
        n=16,
        k=16,
        lanes=32,
        flops_per_cycle=rate,
        builtin=f"__builtin_amdgcn_{stem}_w32" + ("_gfx12" if rdna4 else ""),
        arguments=arguments + (", false" if result.bytes == 2 and not rdna4 else ""),
        operand_ctype=ctype,
        operand_count=(8 if rdna4 else 16) * a.bytes // _CTYPE_BYTES[ctype],
        result_run=8 if rdna4 else 1,
        repeats_operands=not rdna4,
    )


def _wmma_16_bit_floats(rate: int, *, rdna4: bool) -> list[AmdInstruction]:
    return [_wmma(a, a.name, rate, rdna4=rdna4, result=result) for a in (F16, BF16) for result in (F32, a)]


def _wmma_cdna5(k: int, a: DType, suffix: str, cycles: int, b: DType | None = None) -> AmdInstruction:
    """Its further arguments would negate an operand, or keep it for the next instruction."""
    stem = f"wmma_{a.accumulator}_16x16x{k}_{suffix}"
    ctype = {F32: "float", F16: "_Float16", BF16: "__bf16"}.get(a, "int")
    of_bytes = "true, {a}, true, {b}, {c}" if a == I8 else "{a}, {b}, 0, {c}"
    return replace(
        _wmma(a, suffix, 4 * 2 * 16 * 16 * k // cycles, rdna4=True, result=a.accumulator, b=b),
        name=f"v_{stem}",
        k=k,
        builtin=f"__builtin_amdgcn_{stem}",
        arguments=(of_bytes if a.bytes == 1 else "false, {a}, false, {b}, 0, {c}") + ", false, false",
        operand_ctype=ctype,
        operand_count=k // 2 * a.bytes // _CTYPE_BYTES[ctype],
    )


_MFMA_F32 = _mfma_pair(4, F32, "f32", "float", 256)

_CDNA1 = (
    *_MFMA_F32,
    *_mfma_pair(16, F16, "f16", "_Float16", 1024),
    *_mfma_pair(8, BF16, "bf16", "short", 512),
    *_mfma_pair(16, I8, "i8", "int", 1024),
)
_CDNA2 = (*_CDNA1, *_mfma_pair(16, BF16, "bf16_1k", "short", 1024), _mfma((16, 4), F64, "f64", "double", 256))

_CDNA3_AND_4 = (
    *map(_with_cdna3_name, _MFMA_F32),
    *map(_with_cdna3_name, _mfma_pair(16, F16, "f16", "_Float16", 2048)),
    *map(_with_cdna3_name, _mfma_pair(16, BF16, "bf16_1k", "short", 2048)),
    *_mfma_pair(32, I8, "_i8", "long", 4096),
)
_CDNA3 = (
    *_CDNA3_AND_4,
    _with_cdna3_name(_mfma((16, 4), F64, "f64", "double", 256)),
    *_mfma_pair(8, XF32, "_xf32", "float", 1024),
    *_mfma_8_bit_floats(FNUZ_FLOATS),
)
_CDNA4 = (
    *_CDNA3_AND_4,
    _with_cdna3_name(_mfma((16, 4), F64, "f64", "double", 128)),
    *_mfma_pair(32, F16, "_f16", "_Float16", 4096),
    *_mfma_pair(32, BF16, "_bf16", "__bf16", 4096),
    *_mfma_pair(64, I8, "_i8", "int", 8192),
    *_mfma_8_bit_floats(OCP_FLOATS),
    *_mfma_f8f6f4(),
)

_RDNA3 = (*_wmma_16_bit_floats(512, rdna4=False), _wmma(I8, "iu8", 512, rdna4=False, result=I8.accumulator))
_RDNA4 = (
    *_wmma_16_bit_floats(1024, rdna4=True),
    _wmma(I8, "iu8", 2048, rdna4=True, result=I8.accumulator),
    *(
        _wmma(OCP_FLOATS[a], f"{a}_{b}", 2048, rdna4=True, result=F32, b=OCP_FLOATS[b])
        for a, b in product(OCP_FLOATS, repeat=2)
    ),
)

# Layouts follow IREE and AMD's simulator, and cycles LLVM 22. The first chips lack the 8-bit floats' 128-deep forms.
_CDNA5 = (
    *(_wmma_cdna5(32, a, a.name, 8) for a in (F16, BF16)),
    _wmma_cdna5(64, I8, "iu8", 16),
    *(_wmma_cdna5(64, OCP_FLOATS[a], f"{a}_{b}", 8, OCP_FLOATS[b]) for a, b in product(OCP_FLOATS, repeat=2)),
)

BY_GENERATION: dict[str, tuple[AmdInstruction, ...]] = {
    "cdna1": _CDNA1,
    "cdna2": _CDNA2,
    "cdna3": _CDNA3,
    "cdna4": _CDNA4,
    "cdna5": _CDNA5,
    "rdna2": (),
    "rdna3": _RDNA3,
    "rdna4": _RDNA4,
}
