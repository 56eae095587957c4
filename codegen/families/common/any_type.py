"""What the general GPU contractions share: FMAs on tiles in shared memory, with every type and op given at run time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import ALL_DTYPES, DType
from codegen.kernel import CValue, Kernel, Shape, Spec, Value, shape_text


def _tile(accumulator: DType) -> Shape:
    """Its accumulators must fit the 48 KiB of shared memory that every GPU gives without being asked."""
    side = 32 if accumulator.bytes > 8 else 64
    return side, side, 16


class AnyTypeContraction(Kernel):
    """There is one for each accumulator type, and it serves every type that is summed in that."""

    general = True
    compile_seconds = 1.0

    threads_per_side = 16
    threads = threads_per_side**2

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return op == "contraction" and arch.backend != "cpu" and dtype.accumulator == dtype

    @classmethod
    def general_kernels(cls, op: str, arch: Arch) -> Iterator[Self]:
        return (
            cls(Spec(op, arch, dtype, _tile(dtype))) for dtype in ALL_DTYPES.values() if cls.serves(op, arch, dtype)
        )

    @property
    def c_type(self) -> str:
        return self.spec.dtype.c_type

    @property
    def is_complex(self) -> bool:
        return self.spec.dtype.is_complex

    @property
    def dtypes(self) -> Sequence[DType]:
        return [dtype for dtype in ALL_DTYPES.values() if dtype.accumulator == self.spec.dtype]

    @property
    def flags(self) -> Sequence[str]:
        """Hoisting the activations' f64 constants out of the epilogue's loop would spill AMD's scalar registers."""
        return ("-mllvm", "-disable-machine-licm") if self.spec.arch.backend == "hip" else ()

    def faults(self) -> Iterator[str]:
        if self.spec.tile != (tile := _tile(self.spec.dtype)):
            yield f"the only {self.spec.dtype} instance here is the general one, whose tile is {shape_text(tile)}"

    def parameters(self) -> Mapping[str, Value]:
        return {"threads": self.threads}

    def needs(self) -> Mapping[str, CValue]:
        return {"threads": self.threads}
