"""The general GPU contraction, which takes any number of modes with any strides."""

from codegen.families.common.any_type import AnyTypeContraction


class GeneralContraction(AnyTypeContraction):
    family = "general"
    template = "general_contraction/kernel.j2"
    priority = -1
