"""CPU contractions that memory bounds: reductions, small matrices applied to large tensors, and tiny products."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from codegen.families.common.cpu_simd import VECTOR_ACCUMULATORS, Shuffle, Simd
from codegen.hardware.arch import Arch
from codegen.hardware.cpu import CpuArch
from codegen.hardware.dtypes import ALL_DTYPES, BIGINT, DType
from codegen.kernel import CValue, Kernel, Value

I64 = ALL_DTYPES["i64"]
MAX_ROWS = 4  # each takes two of x86's general registers
MAX_OWN_COLUMNS = 3
MAX_DEPTH = 512  # TWI_THIN_MAX_STEPS
DEEP_SUMS = 4  # TWI_THIN_DEEP_SUMS


@dataclass(frozen=True)
class Loop:
    """A loop over tiles. `kind` is "scalar" or "vector" for a product's factor, or else "sum" or "extremum"."""

    kind: str
    columns: int = 1
    is_shared: bool = False

    @property
    def name(self) -> str:
        return f"{'shared' if self.is_shared else 'tiles'}_{self.kind}_{self.columns}"

    @property
    def multiplies(self) -> bool:
        return self.kind in ("scalar", "vector")


class Thin(Kernel):
    """Its tile is vectors of the left operand x factors of the right one x the most steps that one sum takes."""

    family = "thin"
    template = "cpu_thin/kernel.c.j2"
    priority = -1
    general = True
    compile_seconds = 1.3
    flags = ("-fno-tree-vectorize", "-ffp-contract=fast", "-fno-trapping-math")
    deep_sums = DEEP_SUMS

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        has_vectors = isinstance(arch, CpuArch) and not arch.has_tiles
        return op == "contraction" and has_vectors and dtype in (*VECTOR_ACCUMULATORS, I64)

    @property
    def routines(self) -> Mapping[DType, str]:
        """An i64 instance has none. It takes only tensors of its own type, whose sums wrap."""
        return {} if self.spec.dtype == I64 else self.simd.routines

    @property
    def simd(self) -> Simd:
        return Simd(cast("CpuArch", self.spec.arch), self.spec.dtype)

    @property
    def rows(self) -> int:
        return self.spec.tile[0]

    @property
    def columns(self) -> int:
        return self.spec.tile[1]

    @property
    def own_columns(self) -> int:
        return min(self.columns, MAX_OWN_COLUMNS)

    @property
    def kinds(self) -> Sequence[str]:
        return ("scalar", "vector", "sum") if self.spec.dtype.is_complex else ("scalar", "vector", "sum", "extremum")

    def loops(self, kind: str, *, is_shared: bool) -> Sequence[Loop]:
        """By their columns. A single column gains too little from sharing its factors."""
        widest = (self.columns if is_shared else self.own_columns) if Loop(kind).multiplies else 1
        return [Loop(kind, columns, is_shared and columns > 1) for columns in range(1, widest + 1)]

    @property
    def all_loops(self) -> Sequence[Loop]:
        loops = (loop for kind in self.kinds for shared in (False, True) for loop in self.loops(kind, is_shared=shared))
        return list(dict.fromkeys(loops))

    @property
    def piece_sizes(self) -> Sequence[int]:
        """The bytes that one instruction can copy, most first."""
        return [size for size in (64, 32, 16, 8, 4, 2, 1) if size <= self.simd.bytes]

    @property
    def dense_widths(self) -> Sequence[int]:
        """Of the short rows that get shuffles of their own, since they would fill no whole squares."""
        return [width for width in (2, 3) if width % self.simd.square_side]

    def dense_shuffles(self, width: int, *, is_split: bool) -> Sequence[Shuffle]:
        """From `width` vectors of whole rows to one for each column, or back. The last `width` are the results.

        With three columns, each one's elements lie in different lanes, so two blends gather them and one shuffle sorts.
        """
        lanes = range(count := self.simd.lanes)
        if width == 2:
            unzip = [[2 * lane + half for lane in lanes] for half in (0, 1)]
            zipped = [[lane % 2 * count + (half * count + lane) // 2 for lane in lanes] for half in (0, 1)]
            return [Shuffle(2 + half, 0, 1, (unzip if is_split else zipped)[half]) for half in (0, 1)]
        shuffles: list[Shuffle] = []

        def add(first: int, second: int, order: Sequence[int]) -> int:
            shuffles.append(Shuffle(width + len(shuffles), first, second, order))
            return shuffles[-1].to

        def blend(vectors: Sequence[int], picks: Sequence[Sequence[int]]) -> Sequence[int]:
            orders = [[lane + count * (pick[lane] == 1) for lane in lanes] for pick in picks]
            firsts = [add(vectors[0], vectors[1], order) for order in orders]
            orders = [[lane + count * (pick[lane] == 2) for lane in lanes] for pick in picks]
            return [add(first, vectors[2], order) for first, order in zip(firsts, orders, strict=True)]

        three = range(width)
        places = [[(width * row + column) % count for row in lanes] for column in three]
        columns = [[(vector * count + lane) % width for lane in lanes] for vector in three]
        if is_split:
            holders = [[[held[lane] for held in columns].index(column) for lane in lanes] for column in three]
            for column, gathered in enumerate(blend(three, holders)):
                add(gathered, gathered, places[column])
        else:
            blend([add(column, column, [places[column].index(lane) for lane in lanes]) for column in three], columns)
        return shuffles

    def faults(self) -> Iterator[str]:
        rows, columns, depth = self.spec.tile
        if rows > MAX_ROWS:
            yield f"a tile height of {rows} is more than {MAX_ROWS}"
        if depth > MAX_DEPTH:
            yield f"a tile depth of {depth} is more than {MAX_DEPTH}"
        needed = (rows * columns + 1) * self.simd.registers_for_sums + 2
        if needed > self.simd.arch.registers:
            yield f"needs {needed} vector registers; {self.spec.arch} has {self.simd.arch.registers}"

    def parameters(self) -> Mapping[str, Value]:
        return {"lanes": self.simd.lanes}

    def needs(self) -> Mapping[str, CValue]:
        return {
            "dtype": self.spec.dtype.constant,
            "lanes": self.simd.lanes,
            "own_columns": self.own_columns,
            "cycles_per_multiply": self.simd.cycles_per_multiply,
            "streams": self.simd.is_x86,
        }

    @property
    def dtypes(self) -> Sequence[DType]:
        if self.spec.dtype == I64:
            return (I64, BIGINT)
        return [dtype for dtype in ALL_DTYPES.values() if dtype.accumulator == self.spec.dtype]
