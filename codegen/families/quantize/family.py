"""Transposes that quantise E or widen A. Each arch has one instance, which takes every type and stride."""

from collections.abc import Iterator, Mapping
from typing import Self

from codegen.hardware.arch import Arch
from codegen.hardware.cpu import CpuArch
from codegen.hardware.dtypes import DTYPES, DType
from codegen.hardware.nvidia import NvidiaArch
from codegen.kernel import CValue, Kernel, Spec, Value

_TILE = (8,)


class GpuQuantize(Kernel):
    family = "quantize"
    template = "quantize/gpu.j2"
    priority = -3
    tile_ranks = (1,)
    general = True

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return op == "transpose" and dtype.name == "f32" and cls.has_arch(arch)

    @classmethod
    def has_arch(cls, arch: Arch) -> bool:
        return arch.backend != "cpu"

    @classmethod
    def general_kernels(cls, op: str, arch: Arch) -> Iterator[Self]:
        if cls.serves(op, arch, DTYPES["f32"]):
            yield cls(Spec(op, arch, DTYPES["f32"], _TILE))

    def faults(self) -> Iterator[str]:
        if self.spec.tile != _TILE:
            yield f"the only instance here is the general one, whose tile is {_TILE[0]}"

    def parameters(self) -> Mapping[str, Value]:
        return {"linear": True}

    def needs(self) -> Mapping[str, CValue]:
        return {"overlaps": int(isinstance(self.spec.arch, NvidiaArch) and self.spec.arch.has_wgmma)}


class CpuQuantize(GpuQuantize):
    template = "quantize/cpu.c.j2"

    @classmethod
    def has_arch(cls, arch: Arch) -> bool:
        return isinstance(arch, CpuArch) and not arch.has_tiles
