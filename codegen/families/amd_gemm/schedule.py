"""The order of an interleaved main loop: what a wave issues after each of its matrix instructions.

A step multiplies the halves of a wave's fragments in four quadrants: A0 B0, A0 B1, A1 B0 and A1 B1. Each quadrant reads
a half that it does not use: B1, A1, and then the next step's A0 and B0. So every read is a quadrant ahead, in no more
registers than one step needs, and the barrier falls where the fragments that follow it are already there.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

from codegen.families.amd_gemm.block import Block
from codegen.families.amd_gemm.operand import Operand

QUADRANTS = 4
HIDDEN_INSTRUCTIONS = 3  # that a wave can issue while the shortest matrix instruction runs

Statement = tuple[str, int]  # its text, and about how many instructions it takes


@dataclass
class Slot:
    """A matrix instruction, and the statements that it hides."""

    m: int
    n: int
    part: int
    statements: list[str] = field(default_factory=list)
    instructions: int = 0

    def add(self, statement: Statement) -> None:
        self.statements.append(statement[0])
        self.instructions += statement[1]


def _half(x: Operand, which: int) -> range:
    return range(which * x.fragments // 2, (which + 1) * x.fragments // 2)


def _reads(x: Operand, which: int, stage: str, step: int) -> Iterator[Statement]:
    """LDS answers in order, so the fragment that is needed first goes last, and one wait covers them all."""
    for order, (index, piece) in enumerate(product(reversed(_half(x, which)), range(x.read_pieces))):
        finds_address = order == 0 if x.k_contiguous else piece == 0
        yield f"{x}_read_piece(&f.{x}[{index}], lds + {stage}, {step}, {index}, {piece}, thread);", 1 + finds_address


def _moves(x: Operand) -> Iterator[Statement]:
    for patch in range(x.patches):
        for piece in range(x.pieces):
            yield f"{x}_write_piece({x}, {patch}, {piece}, lds + next, thread);", 3 if x.turns_in_registers else 2
        for load in range(x.depth):
            yield f"{x}_load_one({x}, {patch * x.depth + load}, k, k < last);", 1


def _fetches(x: Operand) -> list[Statement]:
    return [(f"{x}_fetch({x}, {load}, lds);", 2) for load in range(x.loads)]


def _cursor_steps(x: Operand) -> list[Statement]:
    at = f"&{x}->fetch"
    return [(f"step_address({at}, {x}->k_stride);", 3), (f"step_bytes({at});", 3), (f"step_stage({at});", 2)]


def _spread(statements: Sequence[Statement], slots: Sequence[Slot]) -> None:
    """Evenly and in order. Within its share of the slots, each takes the first that has room, or else the emptiest."""
    for index, statement in enumerate(statements):
        first, end = (i * len(slots) // len(statements) for i in (index, index + 1))
        share = slots[first : max(end, first + 1)]
        min(share, key=lambda slot: max(slot.instructions + statement[1], HIDDEN_INSTRUCTIONS)).add(statement)


def interleave(block: Block) -> list[Slot]:
    a, b = block.a, block.b
    slots = [
        Slot(m, n, part)
        for _, a_half, b_half in product(range(block.steps), (0, 1), (0, 1))
        for part, m, n in product(range(block.multiplier.parts), _half(a, a_half), _half(b, b_half))
    ]
    quadrant = len(slots) // block.steps // QUADRANTS
    for slot in slots[quadrant - 1 :: quadrant]:
        slot.instructions += 1  # the wait for the next quadrant's fragments

    # Loads into LDS start at the barrier, so for them it comes early. Writes end at it, so for them it comes late.
    barrier = len(slots) - (2 if block.loads_direct else 1) * quadrant - 1

    for step in range(block.steps):
        following = ("current", step + 1) if step + 1 < block.steps else ("next", 0)
        halves = [(b, 1, "current", step), (a, 1, "current", step), (a, 0, *following), (b, 0, *following)]
        for number, (x, which, stage, read_step) in enumerate(halves, QUADRANTS * step):
            first = max(number * quadrant, barrier + 1 if stage == "next" else 0)
            reads = list(_reads(x, which, stage, read_step))
            _spread(reads, slots[first : first + min(len(reads), -(-3 * quadrant // 4))])
    slots[barrier].add(("stage_barrier();", 2))  # after the slot's own reads, which are of the current stage

    before, after = slots[:barrier], slots[barrier + 1 :]
    if not block.loads_direct:
        _spread([*_moves(a), *_moves(b)], before[: barrier - quadrant // 4])
    elif block.fetches_b_late:
        _spread(_fetches(a), after)
        _spread(_fetches(b), before[: len(before) // 2 + 1])
        _spread([*_cursor_steps(a), *_cursor_steps(b)], before[len(before) // 2 :])
    else:
        _spread([*_fetches(a), *_fetches(b)], after)
        _spread([*_cursor_steps(a), *_cursor_steps(b)], before)
    return slots
