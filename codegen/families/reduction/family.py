"""Sums, maxima and minima on any GPU, of one input or of a product, along any modes. Memory sets the pace, so the
inputs stream straight into registers."""

from collections.abc import Iterator, Mapping, Sequence

from codegen.families.common.gpu_reduction import VECTOR_BYTES, GpuReduction
from codegen.hardware.dtypes import ALL_DTYPES, BIGINT, DType
from codegen.kernel import Key, Value

MAX_ACCUMULATOR_BYTES = 128
MAX_LOADED_REGISTERS = 16  # of each input


class Reduction(GpuReduction):
    """Its tile is one thread's: the loads of each input that it has in flight, by 1, by the elements of one load."""

    family = "reduction"
    template = "reduction/kernel.j2"
    keys = (Key("sums", "word", "The type of the sums, if it is wider than the inputs' own.", ("f64", "bigint")),)

    @property
    def accumulator(self) -> DType:
        wider = self.spec.options.get("sums")
        return ALL_DTYPES[str(wider)] if wider else super().accumulator

    @property
    def loaded_registers(self) -> int:
        slots, _, vector = self.spec.tile
        return slots * max(vector * self.spec.dtype.bytes // 4, 1)

    @property
    def accumulator_bytes(self) -> int:
        return self.spec.tile[0] * self.spec.tile[2] * self.accumulator.bytes

    @property
    def resident(self) -> int:
        """With fewer registers, the compiler would put off some loads until others had been used."""
        return 3 if 2 * self.loaded_registers + self.accumulator_bytes // 4 <= 48 else 2

    @property
    def stores_vectors(self) -> bool:
        return self.spec.tile[2] > 1 and self.spec.dtype.kind == "float"

    def faults(self) -> Iterator[str]:
        slots, middle, vector = self.spec.tile
        load_bytes = vector * self.spec.dtype.bytes
        if self.spec.dtype.is_complex and "sums" in self.spec.options:
            yield "complex numbers are summed in their own type"
        if self.accumulator == BIGINT and self.spec.dtype.kind != "integer":
            yield f"bigint sums need integers, not {self.spec.dtype}"
        if self.spec.dtype.name == "i64" and self.accumulator != BIGINT:
            yield "i64 is summed as bigint"
        if middle != 1:
            yield f"a tile's second number is 1, not {middle}"
        if slots & (slots - 1):
            yield f"{slots} loads in flight is not a power of two"
        if vector & (vector - 1) or load_bytes > VECTOR_BYTES:
            yield f"a load of {load_bytes} bytes is not a power of two up to {VECTOR_BYTES}"
        if (registers := self.loaded_registers) > MAX_LOADED_REGISTERS:
            yield f"a thread would load {registers} registers of each input; it can load {MAX_LOADED_REGISTERS}"
        if (size := self.accumulator_bytes) > MAX_ACCUMULATOR_BYTES:
            yield f"a thread would have {size} bytes of sums; it can have {MAX_ACCUMULATOR_BYTES}"

    def parameters(self) -> Mapping[str, Value]:
        return {"sums": self.accumulator.name} if self.name_parts() or self.accumulator == BIGINT else {}

    def name_parts(self) -> Sequence[str]:
        return () if self.accumulator == super().accumulator else (f"to_{self.accumulator}",)
