"""The matrix instruction table as C, for tw_mma_select."""

from codegen.hardware import ARCHES, mma
from codegen.hardware.mma.instruction import Instruction


def _row(arch: str, each: Instruction) -> str:
    types = (dtype.constant for dtype in (each.a, each.b, each.accumulator))
    numbers = map(str, (*each.shape, each.lanes, each.flops_per_cycle))
    return "    {" + ", ".join((f'"{arch}"', f'"{each.name}"', f'"{each.kind}"', *types, *numbers)) + "},\n"


def c_source() -> str:
    rows = "".join(_row(name, each) for name, arch in ARCHES.items() for each in mma.instructions(arch))
    return (
        "/* Generated from codegen/hardware/mma. Do not edit. */\n"
        '#include "twk/mma_row.h"\n\n'
        f"const twi_mma_row twi_mma_rows[] = {{\n{rows}}};\n"
        "const size_t twi_mma_row_count = sizeof twi_mma_rows / sizeof twi_mma_rows[0];\n"
    )
