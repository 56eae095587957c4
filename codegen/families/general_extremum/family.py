"""The general max and min on CPUs: scalar code, with every type, stride and op given at run time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import ALL_DTYPES, DTYPES, DType
from codegen.kernel import CValue, Kernel, Spec

_TILE = (1, 1, 1)


class GeneralExtremum(Kernel):
    """One instance serves every real type."""

    family = "extremum"
    template = "general_extremum/kernel.c.j2"
    priority = -1
    general = True
    dtype_name = "any"

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return op == "contraction" and arch.name == "generic" and not dtype.is_complex

    @classmethod
    def general_kernels(cls, op: str, arch: Arch) -> Iterator[Self]:
        if cls.serves(op, arch, DTYPES["f64"]):
            yield cls(Spec(op, arch, DTYPES["f64"], _TILE))

    @property
    def dtypes(self) -> Sequence[DType]:
        return [dtype for dtype in ALL_DTYPES.values() if not dtype.is_complex]

    def faults(self) -> Iterator[str]:
        if self.spec.tile != _TILE:
            yield "the only instance here is the general one, whose tile is 1x1x1"

    def needs(self) -> Mapping[str, CValue]:
        return {"cycles": 20}
