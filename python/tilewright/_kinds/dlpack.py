"""Any array that exports DLPack. Its capsule is borrowed for the call and never consumed, so it frees itself."""

import ctypes
from collections.abc import Callable
from ctypes import POINTER, Structure, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from typing import Any

from .._dtypes import DTYPES
from .._errors import ArgumentError
from .kind import Kind, Layout, View, packed_strides, walk

_CPU, _CUDA, _CUDA_HOST, _ROCM, _ROCM_HOST, _CUDA_MANAGED = 1, 2, 3, 10, 11, 13
_DEVICES = {
    _CPU: "cpu",
    _CUDA_HOST: "cpu",
    _ROCM_HOST: "cpu",
    _CUDA: "cuda:{}",
    _CUDA_MANAGED: "cuda:{}",
    _ROCM: "hip:{}",
}
_DEFAULT_STREAMS = {_CUDA: 1, _CUDA_MANAGED: 1, _ROCM: 0}
_TYPES = {(dtype.dlpack_code, dtype.bits, 1): name for name, dtype in DTYPES.items()}
_READ_ONLY, _COPIED = 1, 2


class _Tensor(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _VersionedTensor(Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("manager", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _export(array: Any) -> Any:
    """Asks the array's library to make it ready for the default stream."""
    stream = _DEFAULT_STREAMS.get(array.__dlpack_device__()[0])
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 1))
    except TypeError:  # from before DLPack 1.0
        return array.__dlpack__(stream=stream)


def _open(capsule: Any) -> tuple[_Tensor, int]:
    """The tensor in a capsule, and its flags."""
    name = _capsule_name(capsule)
    if name != b"dltensor_versioned":
        return _Tensor.from_address(_capsule_pointer(capsule, b"dltensor")), 0
    versioned = _VersionedTensor.from_address(_capsule_pointer(capsule, name))
    if versioned.major != 1:
        raise ArgumentError(f"DLPack {versioned.major}.{versioned.minor} is not supported")
    return versioned.tensor, versioned.flags


def _namespace(array: Any) -> Any:
    if not hasattr(array, "__array_namespace__"):
        raise TypeError(f"cannot make a new {type(array).__name__}, which has no __array_namespace__; pass out")
    return array.__array_namespace__()


class DLPack(Kind):
    name = "DLPack"
    waits = True

    def view(self, array: Any) -> View:
        capsule = _export(array)
        tensor, _ = _open(capsule)
        shape = tuple(tensor.shape[: tensor.ndim])
        if not tensor.data and 0 not in shape:
            raise ArgumentError("an array has elements but no memory; it may have been freed")
        strides = tuple(tensor.strides[: tensor.ndim]) if tensor.strides else None
        signature = self, (tensor.code, tensor.bits, tensor.lanes), shape, strides, tensor.device_type, tensor.device_id
        return signature, (tensor.data or 0) + tensor.byte_offset, capsule

    def output_view(self, array: Any) -> View:
        signature, address, capsule = self.view(array)
        if _open(capsule)[1] & (_READ_ONLY | _COPIED):
            raise ArgumentError("out is read-only")
        return signature, address, capsule

    def layout(self, signature: Any) -> Layout:
        _, dtype, shape, strides, device_type, ordinal, *_ = signature
        if dtype not in _TYPES:
            raise TypeError(f"arrays of DLPack's type (code, bits, lanes) = {dtype} are not supported")
        if device_type not in _DEVICES:
            raise ArgumentError(f"arrays on DLPack's device type {device_type} are not supported")
        return Layout(_TYPES[dtype], shape, strides or packed_strides(shape), _DEVICES[device_type].format(ordinal))

    def allocator(self, layout: Layout) -> Callable[[Any], Any]:
        def empty(like: Any) -> Any:
            namespace = _namespace(like)
            dtype = getattr(namespace, DTYPES[layout.dtype].array_name)
            array = namespace.empty(layout.shape, dtype=dtype, device=like.device)
            made = self.layout(self.view(array)[0])
            if made.dtype != layout.dtype or walk(made.shape, made.strides) != walk(layout.shape, layout.strides):
                raise ArgumentError(f"{self.name} made {made} when asked for {layout}")
            return array

        return empty


KIND = DLPack()
