"""The AMD contraction kernels that the tests look at."""

from functools import cache

from codegen import paths
from codegen.diagnostics import Report
from codegen.expand import expand
from codegen.families.amd_gemm.family import AmdGemm, FmaGemm, MfmaGemm, WmmaGemm
from codegen.hardware import ARCHES, amd
from codegen.hardware.dtypes import DTYPES
from codegen.kernel import Spec
from codegen.load import load

MAIN_ARCHES = [arch for arch in amd.ARCHES if arch.in_all]


@cache
def shipped_instances():
    report = Report()
    expansion = expand(load(paths.SHIPPED_INSTANCES, report), MAIN_ARCHES, report)
    report.stop_on_errors()
    return [instance for instance in expansion.instances if isinstance(instance.kernel, AmdGemm)]


def kernel(arch, dtype, layout, tile, **options):
    spec = Spec("contraction", ARCHES[arch], DTYPES[dtype], tile, layout, options=options)
    (family,) = (each for each in (MfmaGemm, WmmaGemm, FmaGemm) if each.serves(spec.op, spec.arch, spec.dtype))
    return family(spec)
