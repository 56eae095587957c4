"""How a block moves the tile of A or B into LDS.

A tile that passes through registers is K-contiguous in LDS, in chunks of 16 bytes. A thread moves patches. A patch of a
K-contiguous operand is one chunk. Otherwise it is `depth` loads, one for each k, which are transposed in registers to a
piece of each row.
"""

from dataclasses import dataclass
from functools import cached_property
from math import gcd

from codegen.families.amd_gemm.multiplier import CHUNK_BYTES

SLOTS = 8  # chunks that fill 32 banks, and a 128-byte cache line
WIDE_SLOTS = 16  # chunks that fill 64 banks


@dataclass(frozen=True, kw_only=True)
class Operand:
    name: str  # "a" or "b"
    k_contiguous: bool
    rows: int
    tile_k: int
    element_bytes: int
    threads: int
    waves: int  # that share its rows out
    fragment_rows: int
    fragment_chunks: int  # that a lane holds
    lane_row: str
    lds_start: int

    def __str__(self) -> str:
        return self.name

    @property
    def title(self) -> str:
        return self.name.upper()

    @property
    def wave_row(self) -> str:
        return "wave_row" if self.name == "a" else "wave_column"

    @property
    def fragments(self) -> int:
        """Of one wave."""
        return self.rows // self.waves // self.fragment_rows

    @property
    def vector(self) -> int:
        return CHUNK_BYTES // self.element_bytes

    @property
    def chunks(self) -> int:
        """In a row."""
        return self.tile_k // self.vector

    @property
    def bytes(self) -> int:
        return self.rows * self.tile_k * self.element_bytes

    @property
    def row_vector(self) -> int:
        """Rows that one load covers."""
        return 1 if self.k_contiguous else self.vector

    @property
    def row_vectors(self) -> int:
        return self.rows // self.row_vector

    @property
    def turns_in_registers(self) -> bool:
        return not self.k_contiguous

    @property
    def read_pieces(self) -> int:
        """LDS reads for a fragment."""
        return self.fragment_chunks

    @property
    def pieces(self) -> int:
        """LDS writes for a patch."""
        return self.vector if self.turns_in_registers else 1

    @cached_property
    def depth(self) -> int:
        """Loads in a patch: the most that keeps every thread busy, and at least enough for a dword of each row."""
        if not self.turns_in_registers:
            return 1
        depth = self.vector
        while depth * self.element_bytes > 4 and depth > 1 and self.bytes % (depth * CHUNK_BYTES * self.threads):
            depth //= 2
        return depth

    @property
    def patch_shape(self) -> str:
        return f"1 x {self.vector}" if self.k_contiguous else f"{self.vector} x {self.depth}"

    @property
    def piece_bytes(self) -> int:
        """Of one LDS write."""
        return self.depth * self.element_bytes if self.turns_in_registers else CHUNK_BYTES

    @property
    def tile_patches(self) -> int:
        return self.bytes // CHUNK_BYTES // self.depth

    @property
    def patches(self) -> int:
        """Of one thread. Some threads may lack the last."""
        return -(-self.tile_patches // self.threads)

    @property
    def loads(self) -> int:
        return self.patches * self.depth

    @property
    def chunk_patches(self) -> int:
        """Patches whose pieces make up a chunk."""
        return CHUNK_BYTES // self.piece_bytes

    @property
    def line_lanes(self) -> int:
        """Neighbouring lanes that load adjacent rows: a cache line of them, if the tile allows."""
        return gcd(self.row_vectors, SLOTS)

    @property
    def lines(self) -> int:
        return self.row_vectors // self.line_lanes

    @property
    def line_depths(self) -> int:
        """Patches along K that neighbouring lanes take before the next line, so that together they write 128 bytes."""
        return self.chunk_patches * min(SLOTS // self.line_lanes, self.chunks)

    @property
    def shuffle(self) -> str:
        """What to XOR a row's low bits with, so that the eight chunks that are written together differ in them.

        A read pairs rows 0-3 of an even chunk with rows 4-7 of the next, so a chunk's lowest bit must not reach bit 2
        when there are matrix instructions with several chunks in a step.
        """
        if self.k_contiguous:
            chunks = min(self.chunks, SLOTS)
            return f"chunk % {chunks} * {SLOTS // chunks}"
        from_chunk = SLOTS // self.line_lanes
        from_row = max(min(self.vector, SLOTS) // from_chunk, 1)
        row_term = f"(row + down) / {max(self.vector, SLOTS)} % {from_row}"
        return row_term if from_chunk == 1 else f"{row_term} * {from_chunk} + chunk % {from_chunk}"


class DirectOperand(Operand):
    """One that is loaded straight into LDS, and so keeps its layout. If K is not contiguous, the reads transpose it."""

    @property
    def turns_in_registers(self) -> bool:
        return False

    @property
    def read_pieces(self) -> int:
        return self.fragment_chunks * (1 if self.k_contiguous else 2)

    @property
    def line_chunks(self) -> int:
        """Along its contiguous mode."""
        return self.chunks if self.k_contiguous else self.row_vectors

    @property
    def shuffle(self) -> str:
        """What to XOR a chunk's place in `line` with, so that the reads that are served together fill the banks."""
        span = gcd(self.line_chunks, WIDE_SLOTS)
        side_by_side = WIDE_SLOTS // span  # neighbouring lines that are in different banks as they lie
        if self.k_contiguous:  # rows 0-3 and 12-15 of a chunk go with rows 4-11 of its neighbour
            return f"line / {side_by_side} % {span}" if span >= SLOTS else "line / 4 % 2 * 2"
        lines = self.vector // 2  # that 16 lanes read, and they go with the next 16
        return f"(line % {lines} + line / VECTOR % 2 * {lines}) / {side_by_side} * ELEMENT"
