"""The HIP runtime that Python packages bring. A process must have only one, so it has to be PyTorch's."""

import contextlib
import ctypes
import functools
import importlib.util
import os
from pathlib import Path


def _folder(package: str) -> Path | None:
    """Without importing it."""
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:  # a stand-in in sys.modules
        return None
    return Path(spec.origin).parent if spec and spec.origin else None


def _runtime_in(package: str) -> Path | None:
    folder = _folder(package)
    return max(folder.glob("lib/libamdhip64*.so*"), default=None) if folder else None


def packaged_runtime() -> Path | None:
    """PyTorch's own, or else that of ROCm from pip, unless ROCM_PATH names another and PyTorch does not need it."""
    torch = _folder("torch")
    torch_needs_pips = torch is not None and (torch / "_rocm_init.py").exists()
    wanted = torch_needs_pips or not os.environ.get("ROCM_PATH")
    return _runtime_in("torch") or (_runtime_in("_rocm_sdk_core") if wanted else None)


@functools.cache
def preload() -> None:
    """The library then takes this copy, unless the program loaded another before."""
    if runtime := packaged_runtime():
        with contextlib.suppress(OSError):  # the library's own search says what is wrong
            ctypes.CDLL(str(runtime))
