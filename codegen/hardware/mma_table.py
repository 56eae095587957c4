"""The matrix instruction table as C, for tw_mma_select, and beside it the AMD facts that occupancy depends on."""

from collections.abc import Iterable

from codegen.hardware import ARCHES, amd, mma
from codegen.hardware.mma.instruction import Instruction


def _mma_row(arch: str, each: Instruction) -> tuple[str | int, ...]:
    texts = (f'"{text}"' for text in (arch, each.name, each.kind))
    types = (dtype.constant for dtype in (each.a, each.b, each.accumulator))
    return *texts, *types, *each.shape, each.lanes, each.flops_per_cycle


def _amd_row(arch: amd.AmdArch) -> tuple[str | int, ...]:
    facts = arch.generation
    registers = (facts.simd_registers, facts.register_granule, int(facts.accumulator_file))
    return f'"{arch}"', facts.simds, facts.max_waves, *registers


def _table(row_type: str, rows: Iterable[tuple[str | int, ...]]) -> str:
    lines = "".join("    {" + ", ".join(map(str, row)) + "},\n" for row in rows)
    count = f"const size_t {row_type}_count = sizeof {row_type}s / sizeof {row_type}s[0];\n"
    return f"\nconst {row_type} {row_type}s[] = {{\n{lines}}};\n{count}"


def c_source() -> str:
    instructions = (_mma_row(name, each) for name, arch in ARCHES.items() for each in mma.instructions(arch))
    return (
        '/* Generated from codegen/hardware. Do not edit. */\n#include "common/abi/hardware_rows.h"\n'
        + _table("twi_mma_row", instructions)
        + _table("twi_amd_row", map(_amd_row, amd.ARCHES))
    )
