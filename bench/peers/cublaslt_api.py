"""The few calls of cublasLt.h that the peer uses, on the copy of the library that PyTorch has loaded."""

import ctypes
import functools
import re
from ctypes import Structure, byref, c_float, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from ..formula import Declined

DATA_TYPES = {"f32": 0, "f64": 1, "f16": 2, "i8": 3, "c64": 4, "c128": 5, "i32": 10, "bf16": 14, "e4m3": 28, "e5m2": 29}
COMPUTE_F32, COMPUTE_F64, COMPUTE_I32, COMPUTE_TF32 = 68, 70, 72, 77
DESC_TRANSA, DESC_TRANSB, DESC_EPILOGUE, DESC_BIAS_POINTER = 3, 4, 7, 8
LAYOUT_BATCH_COUNT, LAYOUT_BATCH_STRIDE, LAYOUT_BATCH_MODE = 5, 6, 8
BATCH_MODE_POINTER_ARRAY = 1
PREFERENCE_WORKSPACE, PREFERENCE_ALIGNMENT_A = 1, 5  # B's, C's and D's follow
EPILOGUE_DEFAULT, EPILOGUE_RELU, EPILOGUE_BIAS, EPILOGUE_GELU = 1, 2, 4, 32

_MOST_ALGORITHMS = 24


class Heuristic(Structure):
    _fields_ = (
        ("algorithm", c_uint64 * 8),
        ("workspace_size", c_size_t),
        ("state", c_int),
        ("waves", c_float),
        ("reserved", c_int * 4),
    )


@functools.cache
def library() -> Any:
    loaded = re.search(r"/.*/libcublasLt\.so\S*", Path("/proc/self/maps").read_text())
    return ctypes.CDLL(loaded[0] if loaded else "libcublasLt.so")


def call(name: str, *arguments: Any) -> None:
    if status := getattr(library(), f"cublasLt{name}")(*arguments):
        raise Declined(f"cublasLt{name} gave status {status}")


@functools.cache
def handle() -> c_void_p:
    created = c_void_p()
    call("Create", byref(created))
    return created


class Descriptor(c_void_p):
    """A "MatmulDesc", "MatrixLayout" or "MatmulPreference"."""

    def __init__(self, kind: str, *arguments: Any) -> None:
        super().__init__()
        self._kind, self._destroy = kind, getattr(library(), f"cublasLt{kind}Destroy")
        call(f"{kind}Create", byref(self), *arguments)

    def set(self, attribute: int, value: Any) -> None:
        call(f"{self._kind}SetAttribute", self, attribute, byref(value), c_size_t(ctypes.sizeof(value)))

    def __del__(self) -> None:
        if self.value:
            self._destroy(self)


def layout(dtype: str, rows: int, columns: int, leading: int) -> Descriptor:
    return Descriptor("MatrixLayout", DATA_TYPES[dtype], c_uint64(rows), c_uint64(columns), c_int64(leading))


def algorithms(operation: Descriptor, layouts: list[Descriptor], preference: Descriptor) -> list[Heuristic]:
    found, count = (Heuristic * _MOST_ALGORITHMS)(), c_int()
    call("MatmulAlgoGetHeuristic", handle(), operation, *layouts, preference, len(found), found, byref(count))
    return [result for result in found[: count.value] if result.state == 0]
