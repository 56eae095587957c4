"""Finds libtilewright and calls it. ctypes releases the GIL for every call."""

import ctypes
import ctypes.util
import functools
import os
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from . import _dtypes
from . import _structs as c
from ._errors import ArgumentError, error_class

_status, _handle, _new_handle = c_int, c_void_p, POINTER(c_void_p)

# The result's type, then the arguments'.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "tw_version": (c_char_p,),
    "tw_last_error": (c_char_p,),
    "tw_status_name": (c_char_p, c_int),
    "tw_dtype_name": (c_char_p, c_int),
    "tw_dtype_parse": (_status, c_char_p, POINTER(c_int)),
    "tw_op_name": (c_char_p, c_int),
    "tw_op_parse": (_status, c_char_p, POINTER(c_int)),
    "tw_device_count": (c_size_t,),
    "tw_device_query": (_status, c_size_t, POINTER(c.DeviceInfo)),
    "tw_device_open": (_status, c_char_p, _new_handle),
    "tw_device_open_arch": (_status, c_char_p, _new_handle),
    "tw_device_get_info": (_status, _handle, POINTER(c.DeviceInfo)),
    "tw_device_alloc": (_status, _handle, c_size_t, _new_handle),
    "tw_device_free": (None, _handle, c_void_p),
    "tw_device_copy": (_status, _handle, c_void_p, c_void_p, c_size_t, c_void_p),
    "tw_device_synchronize": (_status, _handle, c_void_p),
    "tw_problem_create": (_status, POINTER(c.ProblemDesc), _new_handle),
    "tw_problem_parse_as": (_status, c_char_p, c_int, _new_handle),
    "tw_problem_format": (c_size_t, _handle, c_char_p, c_size_t),
    "tw_problem_get_info": (_status, _handle, POINTER(c.ProblemInfo)),
    "tw_problem_get_tensor": (_status, _handle, c_int, POINTER(c.TensorInfo)),
    "tw_problem_destroy": (None, _handle),
    "tw_workload_load": (_status, c_char_p, c_int, _new_handle),
    "tw_workload_count": (c_size_t, _handle),
    "tw_workload_text": (c_char_p, _handle, c_size_t),
    "tw_workload_skipped": (c_char_p, _handle, c_size_t),
    "tw_workload_get_options": (_status, _handle, c_size_t, POINTER(c.PlanOptions)),
    "tw_workload_destroy": (None, _handle),
    "tw_pack_load": (_status, c_char_p),
    "tw_instance_list": (_status, POINTER(c.InstanceFilter), _new_handle, c_size_t, POINTER(c_size_t)),
    "tw_instance_name": (c_char_p, _handle),
    "tw_instance_key": (c_char_p, _handle, c_size_t),
    "tw_instance_parameter": (c_char_p, _handle, c_char_p),
    "tw_plan_create": (_status, _handle, _handle, POINTER(c.PlanOptions), _new_handle),
    "tw_plan_run": (_status, _handle, POINTER(c.RunArgs)),
    "tw_plan_workspace_size": (c_size_t, _handle),
    "tw_plan_instance": (_handle, _handle),
    "tw_plan_choice": (c_char_p, _handle),
    "tw_plan_verify": (_status, _handle),
    "tw_plan_verify_with_progress": (_status, _handle, c.ProgressCallback, c_void_p),
    "tw_plan_destroy": (None, _handle),
    "tw_rank": (_status, _handle, _handle, POINTER(c.PlanOptions), _new_handle),
    "tw_ranking_count": (c_size_t, _handle),
    "tw_ranking_get": (_status, _handle, c_size_t, POINTER(c.Candidate)),
    "tw_ranking_destroy": (None, _handle),
    "tw_tune": (_status, _handle, _new_handle, c_size_t, POINTER(c.PlanOptions)),
    "tw_reference_run": (_status, _handle, POINTER(c.RunArgs)),
    "tw_reference_run_with_progress": (_status, _handle, POINTER(c.RunArgs), c.ProgressCallback, c_void_p),
    "tw_xla_handler": (c_void_p, c_void_p),
}


def _locate() -> str:
    """TW_LIBRARY, else the copy that a wheel brings, else the system's."""
    if named := os.environ.get("TW_LIBRARY"):
        return named
    if bundled := sorted(Path(__file__).parent.glob("lib*/libtilewright.so*")):
        return str(bundled[0])
    return ctypes.util.find_library("tilewright") or "libtilewright.so"


@functools.cache
def _load() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(_locate())
    except OSError as error:
        raise ImportError(f"cannot load libtilewright ({error}); set TW_LIBRARY to its path") from error


class _Library:
    """The library's functions, each typed on first use."""

    def __getattr__(self, name: str) -> Any:
        if name not in _PROTOTYPES:
            raise AttributeError(name)
        function = _load()[name]
        function.restype, *arguments = _PROTOTYPES[name]
        function.argtypes = arguments
        setattr(self, name, function)
        return function


lib = _Library()


@functools.cache
def untyped(name: str, result: Any = _status, *, holds_gil: bool = False) -> Any:
    """A function that is quicker to call for not converting its arguments."""
    function = (ctypes.PyDLL(_load()._name) if holds_gil else _load())[name]
    function.restype = result
    return function


def check(status: int) -> None:
    if status:
        message = decode(lib.tw_last_error())
        raise error_class(status)(message, decode(lib.tw_status_name(status)))


def decode(text: bytes | None) -> str:
    return (text or b"").decode(errors="replace")


def encode(text: str | None) -> bytes | None:
    if text is None:
        return None
    if not isinstance(text, str):
        raise TypeError(f"expected a string, not {type(text).__name__}")
    if "\0" in text:
        raise ArgumentError(f"{text!r} holds a null character")
    return text.encode()


def encode_path(path: str | os.PathLike[str]) -> bytes:
    if b"\0" in (name := os.fsencode(path)):
        raise ValueError(f"{path!r} holds a null character")
    return name


def dtype_code(dtype: object) -> int:
    """From one of the library's names, or from an array library's dtype. None is the default."""
    code = c_int()
    if dtype is not None:
        name = _dtypes.array_name(dtype)
        check(lib.tw_dtype_parse(encode(_dtypes.BY_ARRAY_NAME.get(name, name)), code))
    return code.value


def dtype_name(code: int) -> str:
    return decode(lib.tw_dtype_name(code))


def op_code(name: str | None) -> int:
    code = c_int()
    if name is not None:
        check(lib.tw_op_parse(encode(name), code))
    return code.value


class Handle(c_void_p):
    """A pointer to one of the library's objects, which `destroy` frees when the last reference to it goes."""

    def __init__(self, destroy: Any) -> None:
        super().__init__()
        self._destroy = destroy

    def __del__(self) -> None:
        self._destroy(self.value)
