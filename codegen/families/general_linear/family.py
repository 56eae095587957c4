"""The general linear contraction on GPUs: FMAs on tiles in shared memory, with every type, stride and op."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

from codegen.families.common.linear_kernel import GpuLinear
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DTYPES, DType
from codegen.kernel import CValue, Spec, Value, shape_text

_TILE = (32, 64, 32)
_COMPUTE_TYPES = {"f32": ("f32", "tf32", "f16", "bf16", "e4m3", "i8"), "f64": ("f64",)}


class GeneralLinear(GpuLinear):
    family = "general_linear"
    template = "general_linear/kernel.j2"
    general = True
    compile_seconds = 1.5

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return op == "contraction" and arch.backend != "cpu" and dtype.name in _COMPUTE_TYPES

    @classmethod
    def general_kernels(cls, op: str, arch: Arch) -> Iterator[Self]:
        return (cls(Spec(op, arch, dtype, _TILE)) for dtype in DTYPES.values() if cls.serves(op, arch, dtype))

    @property
    def dtypes(self) -> Sequence[DType]:
        return [DTYPES[name] for name in _COMPUTE_TYPES[self.spec.dtype.name]]

    def faults(self) -> Iterator[str]:
        if self.spec.tile != _TILE:
            yield f"the only instance here is the general one, whose tile is {shape_text(_TILE)}"

    def parameters(self) -> Mapping[str, Value]:
        return {"linear": True}

    def needs(self) -> Mapping[str, CValue]:
        return {"overlaps": int(self.overlaps)}
