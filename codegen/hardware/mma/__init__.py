"""The matrix instruction table and its selector. The C library gets the same table from index.c.j2."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from codegen.hardware.amd import AmdArch
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DType
from codegen.hardware.mma import amd, nvidia
from codegen.hardware.mma.instruction import Instruction

AnyInstruction = TypeVar("AnyInstruction", bound=Instruction)


def instructions(arch: Arch) -> Sequence[Instruction]:
    if isinstance(arch, AmdArch):
        return amd.BY_GENERATION[arch.generation.name]
    return nvidia.BY_ARCH.get(arch.name, ())


def of_types(
    table: Iterable[AnyInstruction], a: DType, b: DType | None = None, accumulator: DType | None = None
) -> list[AnyInstruction]:
    """B defaults to A's type, and the accumulator to the usual one."""
    wanted = (a, b or a, accumulator or a.accumulator)
    return [each for each in table if (each.a, each.b, each.accumulator) == wanted]


def best(candidates: Iterable[AnyInstruction], m: int, n: int, k: int) -> AnyInstruction | None:
    """Of those that tile the fragment: one of exactly its M and N with the longest K, or else the fastest.

    At equal rates 16x16 comes first, since it draws less power than 32x32, and then the largest.
    """

    def merit(each: Instruction) -> tuple[int, ...]:
        exact_k = each.k if (each.m, each.n) == (m, n) else 0
        return exact_k, each.flops_per_cycle, (each.m, each.n) == (16, 16), each.m * each.n, each.k

    return max((each for each in candidates if each.tiles(m, n, k)), key=merit, default=None)
