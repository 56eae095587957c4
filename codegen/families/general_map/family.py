"""The general GPU transpose and elementwise operation."""

from collections.abc import Iterator, Sequence
from typing import Self

from codegen.families.common.gpu_map import USUAL_THREADS, GpuMap
from codegen.families.common.map_kernel import MAP_OPS, MATHS, Math
from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import BIGINT, DTYPES, STORED, DType
from codegen.kernel import Spec


class General(GpuMap):
    """Any problem, an element at a time."""

    family = "general"
    template = "general_map/kernel.j2"
    general = True
    vector = 1
    threads = USUAL_THREADS
    dtype_name = "any"
    dtypes = (*STORED.values(), BIGINT)
    compile_seconds = 1.5

    @classmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        return False

    @classmethod
    def general_kernels(cls, op: str, arch: Arch) -> Iterator[Self]:
        if op in MAP_OPS and arch.backend != "cpu":
            yield cls(Spec(op, arch, DTYPES["f32"], (32, 64)))

    @property
    def maths(self) -> Sequence[Math]:
        return list(MATHS.values())

    def type_parameters(self) -> dict[str, str]:
        return {}
