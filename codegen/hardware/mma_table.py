"""The matrix instruction table as C, for tw_mma_select."""

from codegen.hardware import ARCHES, mma
from codegen.hardware.mma.instruction import Instruction


def _mma_row(arch: str, each: Instruction) -> tuple[str | int, ...]:
    texts = (f'"{text}"' for text in (arch, each.name, each.kind))
    types = (dtype.constant for dtype in (each.a, each.b, each.accumulator))
    return *texts, *types, *each.shape, each.lanes, each.flops_per_cycle


def c_source() -> str:
    rows = (_mma_row(name, each) for name, arch in ARCHES.items() for each in mma.instructions(arch))
    lines = "".join("    {" + ", ".join(map(str, row)) + "},\n" for row in rows)
    return (
        '/* Generated from codegen/hardware. Do not edit. */\n#include "common/abi/hardware_rows.h"\n\n'
        f"const twi_mma_row twi_mma_rows[] = {{\n{lines}}};\n"
        "const size_t twi_mma_row_count = sizeof twi_mma_rows / sizeof twi_mma_rows[0];\n"
    )
