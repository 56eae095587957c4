"""Generated, autotuned tensor kernels for AMD GPUs, NVIDIA GPUs and CPUs."""

from ._devices import Device, devices
from ._dtypes import DTYPES
from ._einsum import einsum
from ._errors import ArgumentError, Error
from ._functions import elementwise, reduce, tensordot, transpose
from ._grouped import grouped_mm
from ._moe import moe
from ._packs import load
from ._plan import Plan, reference
from ._prepack import prepack
from ._problem import Problem, Tensor
from ._quantized import Quantized, quantize
from ._registry import instances
from ._tuning import Candidate, rank, tune
from ._workload import read_workload

__version__ = "0.1.0"

__all__ = [
    "DTYPES",
    "ArgumentError",
    "Candidate",
    "Device",
    "Error",
    "Plan",
    "Problem",
    "Quantized",
    "Tensor",
    "devices",
    "einsum",
    "elementwise",
    "grouped_mm",
    "instances",
    "load",
    "moe",
    "prepack",
    "quantize",
    "rank",
    "read_workload",
    "reduce",
    "reference",
    "tensordot",
    "transpose",
    "tune",
]
