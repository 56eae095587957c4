"""Small products on any GPU: a small matrix along any modes of a large tensor, or a batch of tiny products."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from codegen.families.common.gpu_map import MAX_THREADS, THREADS
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DTYPES, DType
from codegen.hardware.nvidia import NvidiaArch
from codegen.kernel import CValue, Kernel, Key, Value

MAX_TILE, EVERY_TILE = 8, 4  # as in small_product/args.h
USUAL_THREADS, FEWEST_THREADS = 128, 64
MAX_ACCUMULATOR_REGISTERS = 64
OTHER_REGISTERS = 32  # for the walks and the loops
EPILOGUE_REGISTERS = {"f32": 64, "f64": 80, "c64": 64, "c128": 80}
UNIT_REGISTERS = 65536


class SmallProduct(Kernel):
    """Its tile is the largest of one thread: rows, by columns, by the steps along K that are unrolled."""

    family = "small"
    template = "small_product/kernel.j2"
    priority = -1
    yaml_op_roles: ClassVar[tuple[str, ...]] = ("e_op",)
    keys: ClassVar[tuple[Key, ...]] = (THREADS,)
    compile_seconds = 2.0

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return op == "contraction" and arch.backend != "cpu" and dtype.name not in {"tf32", "i64", "bigint"}

    @property
    def threads(self) -> int:
        return int(str(self.spec.options.get("threads", USUAL_THREADS)))

    @property
    def math_dtype(self) -> DType:
        return DTYPES["f64"] if self.spec.dtype.kind == "integer" else self.spec.dtype.accumulator

    @property
    def e_dtypes(self) -> list[DType]:
        """The usual types of E, which need no more than a rounding in the main loop. The last is that of the sums."""
        dtype = self.spec.dtype
        usual = DTYPES["bf16"] if dtype.kind == "float" and dtype.bytes == 1 else dtype
        return list(dict.fromkeys((usual, dtype.accumulator)))

    @property
    def tiles(self) -> list[tuple[int, int, int]]:
        """Those that a plan can give a thread, as in small_product/args.h. One with few lines is deeper."""
        most_rows, most_columns, depth = self.spec.tile
        loads = (most_rows + most_columns) * depth
        return [
            (rows, columns, min(loads // (rows + columns), EVERY_TILE))
            for rows in range(most_rows, 0, -1)
            for columns in range(min(rows, most_columns), 0, -1)
            if rows <= EVERY_TILE or rows == most_rows or columns == most_columns
        ]

    @property
    def accumulator_registers(self) -> int:
        return self.spec.tile[0] * self.spec.tile[1] * self.spec.dtype.accumulator.bytes // 4

    @property
    def resident_blocks(self) -> int:
        rows, columns, depth = self.spec.tile
        line_registers = (rows + columns) * depth * self.spec.dtype.accumulator.bytes // 4
        registers = OTHER_REGISTERS + self.accumulator_registers + line_registers
        return max(1, UNIT_REGISTERS // (max(registers, EPILOGUE_REGISTERS[self.math_dtype.name]) * self.threads))

    @property
    def flags(self) -> Sequence[str]:
        """Hoisting the activations' f64 constants out of the epilogue's loop would spill AMD's scalar registers."""
        return ("-mllvm", "-disable-machine-licm") if self.spec.arch.backend == "hip" else ()

    def faults(self) -> Iterator[str]:
        rows, columns, depth = self.spec.tile
        if rows > MAX_TILE or columns > min(rows, EVERY_TILE) or depth > EVERY_TILE:
            yield f"a tile can have {MAX_TILE} rows, as many columns up to {EVERY_TILE}, and a depth of {EVERY_TILE}"
        if self.accumulator_registers > MAX_ACCUMULATOR_REGISTERS:
            yield f"its sums take {self.accumulator_registers} registers, not {MAX_ACCUMULATOR_REGISTERS} or fewer"
        if self.threads % FEWEST_THREADS or self.threads > MAX_THREADS // 4:
            yield f"{self.threads} threads is not a multiple of {FEWEST_THREADS} up to {MAX_THREADS // 4}"
        if self.spec.e_op and self.spec.dtype.is_complex:
            yield "an op from the YAML is real"

    def parameters(self) -> Mapping[str, Value]:
        return {"threads": self.threads}

    def name_parts(self) -> Sequence[str]:
        return [f"t{self.threads}"]

    def needs(self) -> Mapping[str, CValue]:
        arch = self.spec.arch
        return {
            "threads": self.threads,
            "resident_blocks": self.resident_blocks,
            "math_dtype": self.math_dtype.constant,
            "e_dtypes": sum(1 << dtype.code for dtype in self.e_dtypes),
            "copies_ahead": int(isinstance(arch, NvidiaArch)),
            "overlaps": int(isinstance(arch, NvidiaArch) and arch.has_wgmma),
        }
