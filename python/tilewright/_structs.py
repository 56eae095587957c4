"""The structs and constants of <tilewright/tilewright.h>, field for field."""

from collections.abc import Sequence
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
    sizeof,
)
from typing import Any, ClassVar

MAX_RANK = 32
MAX_D = 4
TENSOR_NAMES = ("a", "b", "d0", "d1", "d2", "d3", "e")
SIDE_NAMES = ("offsets", "a_scales", "a_zeros", "b_scales", "b_zeros", "e_scales", "e_zeros", "ids", "weights")
TENSOR_CONJUGATE, TENSOR_IS_E = 1, 2
PLAN_NONDETERMINISTIC, PLAN_EXHAUSTIVE, PLAN_VERIFY, PLAN_AGAIN, PLAN_QUICK = 1, 2, 4, 8, 16
PROBLEM_KEEP_TAIL, PROBLEM_BATCH_INVARIANT, PROBLEM_INTERLEAVED = 1, 4, 8
TUNING = {None: 0, "auto": 1, "on": 2, "frozen": 3, "model": 4}
ERROR_NOT_FOUND, ERROR_CANCELLED = 3, 9


class Sized(Structure):
    """A struct that starts with its own size."""

    _fields_: ClassVar[Sequence[Any]] = (("struct_size", c_size_t),)

    def __init__(self, *values: Any, **fields: Any) -> None:
        super().__init__(sizeof(self), *values, **fields)


class DeviceInfo(Sized):
    _fields_ = (
        ("id", c_char_p),
        ("model", c_char_p),
        ("arch", c_char_p),
        ("unusable", c_char_p),
        ("units", c_int64),
        ("memory_bytes", c_int64),
        ("cache_bytes", c_int64),
        ("bytes_per_second", c_double),
    )


class TensorDesc(Sized):
    _fields_ = (
        ("dtype", c_int),
        ("rank", c_int32),
        ("modes", POINTER(c_int32)),
        ("lengths", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("op", c_char_p),
        ("flags", c_uint64),
        ("blocks", POINTER(c_int64)),
    )


class ProblemDesc(Sized):
    _fields_ = (
        ("op", c_int),
        ("compute", c_int),
        *((name, POINTER(TensorDesc)) for name in TENSOR_NAMES),
        ("element_op", c_char_p),
        ("offsets", POINTER(TensorDesc)),
        ("flags", c_uint64),
        *((name, POINTER(TensorDesc)) for name in SIDE_NAMES[1:]),
        ("gate", c_char_p),
    )


class ProblemInfo(Sized):
    _fields_ = (
        ("op", c_int),
        ("compute", c_int),
        ("d_count", c_int32),
        ("range_mode", c_int32),
        ("range_shortest", c_int64),
        ("range_longest", c_int64),
        ("flops", c_double),
        ("bytes", c_double),
    )


class TensorInfo(Sized):
    _fields_ = (
        ("dtype", c_int),
        ("rank", c_int32),
        ("modes", c_int32 * MAX_RANK),
        ("lengths", c_int64 * MAX_RANK),
        ("strides", c_int64 * MAX_RANK),
        ("flags", c_uint64),
        ("span_bytes", c_size_t),
        ("origin_bytes", c_size_t),
        ("blocks", c_int64 * MAX_RANK),
    )


class InstanceFilter(Sized):
    _fields_ = (("op", c_int), ("dtype", c_int), ("arch", c_char_p), ("layout", c_char_p))


class Progress(Sized):
    _fields_ = (
        ("problem_index", c_size_t),
        ("problem_count", c_size_t),
        ("fraction", c_double),
        ("instance", c_void_p),
        ("choice", c_char_p),
        ("seconds", c_double),
        ("fault", c_char_p),
        ("disturbed", c_uint64),
    )


ProgressCallback = CFUNCTYPE(c_bool, POINTER(Progress))  # user_data, which follows, is not read


class PlanOptions(Sized):
    _fields_ = (
        ("instance", c_char_p),
        ("choice", c_char_p),
        ("workspace_limit", POINTER(c_size_t)),
        ("alignment", c_size_t),
        ("threads", c_int32),
        ("tuning", c_int),
        ("budget_seconds", c_double),
        ("stream", c_void_p),
        ("progress", ProgressCallback),
        ("user_data", c_void_p),
        ("flags", c_uint64),
    )


class Candidate(Sized):
    _fields_ = (
        ("instance", c_void_p),
        ("choice", c_char_p),
        ("workspace_size", c_size_t),
        ("estimated_seconds", c_double),
        ("measured_seconds", c_double),
        ("fault", c_char_p),
    )


class NamedScalar(Structure):
    _fields_ = (("name", c_char_p), ("value", c_double))


class RunArgs(Structure):
    """Filled on every call, so it keeps ctypes' own, faster constructor and is given its size."""

    _fields_ = (
        ("struct_size", c_size_t),
        *((name, c_void_p) for name in TENSOR_NAMES),
        ("workspace", c_void_p),
        ("workspace_size", c_size_t),
        ("stream", c_void_p),
        ("alpha", POINTER(c_double)),  # a tw_scalar is two doubles
        ("beta", POINTER(c_double)),
        ("a_scale", POINTER(c_double)),
        ("b_scale", POINTER(c_double)),
        ("scalars", POINTER(NamedScalar)),
        ("scalar_count", c_size_t),
        ("length", POINTER(c_int64)),
        ("offsets", c_void_p),
        ("sizes", c_void_p),
        *((name, c_void_p) for name in SIDE_NAMES[1:]),
    )


RUN_ARGS_SIZE = sizeof(RunArgs)
