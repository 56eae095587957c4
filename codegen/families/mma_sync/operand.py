"""An input's tile in shared memory, and how threads share its copy."""

import math
from dataclasses import dataclass

LANES = 32
BANK_ROW_BYTES = 128
WIDEST_COPY = 16


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


@dataclass(frozen=True)
class Operand:
    """One input's tile in shared memory: lines that are cut into panels, each of which holds all the lines."""

    name: str
    side: int
    k_major: bool  # in global memory
    copy_widths: tuple[int, ...]  # widest first
    lines_are_rows: bool
    lines: int
    line_bytes: int
    panel_bytes: int  # of one line
    swizzle_bytes: int  # the units that are exchanged within a panel's line, or all of it for no swizzle

    @property
    def bytes(self) -> int:
        return round_up(self.lines * self.line_bytes, BANK_ROW_BYTES)


@dataclass(frozen=True)
class CopyShape:
    """How a block's threads share the copy of a tile, whose lines are contiguous in global memory."""

    threads: int
    lines: int
    pieces: int  # in a line

    @property
    def threads_along(self) -> int:
        return math.gcd(self.pieces, LANES)

    @property
    def lines_in_pass(self) -> int:
        return self.threads // self.threads_along

    @property
    def passes(self) -> int:
        return -(-self.lines // self.lines_in_pass)

    def group(self, most: int) -> int:
        """How many passes to unroll, so that none leaves the tile."""
        return 1 if self.lines % self.lines_in_pass else math.gcd(self.passes, most)
