"""ggml's CPU product of quantised weights, with the repacking that llama.cpp would give them. GGML_LIBRARY names a
libggml-cpu that was built for this processor."""

import ctypes
import functools
import os
import weakref
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import torch

from ..arenas.arena import Call
from ..formula import Declined
from .data import Inputs, values
from .tables import Layer

_F32, _TYPES = 0, {"int4": 2, "int8": 8}  # Q4_0 and Q8_0
_CONTEXT_BYTES = 1 << 20
_SILENCE = ctypes.CFUNCTYPE(None)(lambda: None)


class _Parameters(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("memory", c_void_p), ("leaves_data_out", c_bool))


@functools.cache
def _library() -> Any:
    if "GGML_LIBRARY" not in os.environ:
        raise Declined("GGML_LIBRARY is not set")
    library = ctypes.CDLL(os.environ["GGML_LIBRARY"])
    library.ggml_log_set(_SILENCE, None)
    return library


def _call(name: str, *arguments: Any, result: Any = c_void_p) -> Any:
    """A pointer stays a c_void_p, and a plain integer is passed in 64 bits."""
    function = _library()[f"ggml_{name}"]
    function.restype = result
    returned = function(*(c_int64(one) if isinstance(one, int) else one for one in arguments))
    return c_void_p(returned) if result is c_void_p else returned


def _repacking_buffer(backend: Any) -> Any:
    find = _call(
        "backend_reg_get_proc_address", _call("backend_cpu_reg"), c_char_p(b"ggml_backend_dev_get_extra_bufts")
    )
    kinds = ctypes.CFUNCTYPE(POINTER(c_void_p), c_void_p)(find.value)(_call("backend_get_device", backend))
    return c_void_p(kinds[0]) if kinds and kinds[0] else None


def product(layer: Layer, inputs: Inputs) -> Call:
    backend, kind = _call("backend_cpu_init"), _TYPES[layer.weights]
    _call("backend_cpu_set_n_threads", backend, torch.get_num_threads())
    weight, x = values(inputs.weights[0]), inputs.x.float()
    for buffer_kind in filter(None, (_repacking_buffer(backend), _call("backend_cpu_buffer_type"))):
        own, rest = (_call("init", _Parameters(_CONTEXT_BYTES, None, True)) for _ in range(2))
        w, a = _call("new_tensor_2d", own, kind, layer.k, layer.n), _call("new_tensor_2d", rest, _F32, layer.k, len(x))
        e = _call("mul_mat", rest, w, a)
        buffers = [_call("backend_alloc_ctx_tensors_from_buft", own, buffer_kind)]
        if _call("backend_supports_op", backend, e, result=c_bool):
            break
        _call("backend_buffer_free", buffers[0])
    buffers.append(_call("backend_alloc_ctx_tensors", rest, backend))
    codes, result = torch.empty(_call("nbytes", w, result=c_size_t), dtype=torch.uint8), torch.empty(len(x), layer.n)
    _call("quantize_chunk", kind, weight.data_ptr(), codes.data_ptr(), 0, layer.n, layer.k, None)
    for tensor, data in ((w, codes), (a, x)):
        _call("backend_tensor_set", tensor, data.data_ptr(), 0, data.nbytes)
    graph = _call("new_graph", rest)
    _call("build_forward_expand", graph, e)

    def call() -> Any:
        _call("backend_graph_compute", backend, graph, result=c_int)
        _call("backend_tensor_get", e, result.data_ptr(), 0, result.nbytes)
        return result

    for buffer in buffers:
        weakref.finalize(call, _call, "backend_buffer_free", buffer)
    return call
