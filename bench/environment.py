"""Holds every library to the same threads and instruction set, and records what each then ran."""

import ctypes
import functools
import importlib.metadata
import importlib.util
import os
import re
import sys
from pathlib import Path
from typing import Any

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "TBLIS_NUM_THREADS")
_DEFAULTS = {
    "OPENBLAS_THREAD_TIMEOUT": "22",  # its threads spin for 2^22 cycles, not 2^28
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",  # cases are already compiled side by side
    "TORCHINDUCTOR_AUTOTUNE_NUM_CHOICES_DISPLAYED": "0",
    "TF_CPP_MIN_LOG_LEVEL": "3",
}
INSTRUCTION_SETS = {
    "avx2": {
        "TW_CPU_ARCH": "avx2",
        "OPENBLAS_CORETYPE": "Haswell",
        "BLIS_ARCH_TYPE": "haswell",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        "ONEDNN_MAX_CPU_ISA": "AVX2",
        "ATEN_CPU_CAPABILITY": "avx2",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
        "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    },
    "avx512": {
        "TW_CPU_ARCH": "avx512",
        "OPENBLAS_CORETYPE": "SkylakeX",
        "MKL_ENABLE_INSTRUCTIONS": "AVX512_E3",
        "ONEDNN_MAX_CPU_ISA": "AVX512_CORE_BF16",
        "XLA_FLAGS": "--xla_cpu_max_isa=AVX512_BF16",
    },
}


def configure(threads: int | None, instruction_set: str | None) -> None:
    """Call before any of the libraries is loaded. What is asked for here overrules the user's own variables, since
    one that was inherited could hold a peer to slower kernels unnoticed."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    for name, value in INSTRUCTION_SETS.get(instruction_set or "", {}).items():
        os.environ[name] = f"{os.environ.get(name, '')} {value}".strip() if name == "XLA_FLAGS" else value
    if threads:
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))


@functools.cache
def _installed(package: str) -> str:
    return importlib.metadata.version(package)


def _blis_configuration() -> str | None:
    """The kernels that TBLIS's copy of BLIS chose."""
    loaded = re.search(r"/.*/libtblis\S*\.so\S*", Path("/proc/self/maps").read_text())
    if not loaded or not hasattr(tblis := ctypes.CDLL(loaded[0]), "bli_arch_string"):
        return None
    tblis.bli_arch_string.restype = ctypes.c_char_p
    return str(tblis.bli_arch_string(tblis.bli_arch_query_id()).decode())


def software(*, on_cpu: bool) -> dict[str, Any]:
    """Of the libraries that this process has loaded."""
    loaded = [name for name in ("tilewright", "numpy", "torch", "triton", "jax", "pytblis") if name in sys.modules]
    found: dict[str, Any] = {
        name: getattr(sys.modules[name], "__version__", None) or _installed(name) for name in loaded
    }
    found |= {name: os.environ[name] for name in INSTRUCTION_SETS["avx2"] if name in os.environ}
    if "pytblis" in loaded:
        found["blis"] = _blis_configuration()
    if on_cpu and (torch := sys.modules.get("torch")):
        found["torch.cpu"] = torch.backends.cpu.get_cpu_capability()
    if on_cpu and importlib.util.find_spec("threadpoolctl"):
        for pool in importlib.import_module("threadpoolctl").threadpool_info():
            if pool["user_api"] == "blas":
                found[pool["internal_api"]] = f"{pool['version']} {pool.get('architecture')}"
    return found
