"""The general grouped contraction on GPUs: by offsets or by arrays of pointers, with every type, stride and op."""

from collections.abc import Mapping

from codegen.families.common.any_type import AnyTypeContraction
from codegen.kernel import Value


class GeneralGrouped(AnyTypeContraction):
    family = "general_grouped"
    template = "general_grouped/kernel.j2"
    priority = -2

    @property
    def loads_at_once(self) -> bool:
        """Whether a tensor can be stored in the accumulator's type."""
        return self.spec.dtype.name != "bigint"

    def parameters(self) -> Mapping[str, Value]:
        return {**super().parameters(), "grouped": True}
