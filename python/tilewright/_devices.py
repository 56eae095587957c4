"""Devices and their memory."""

import functools
from ctypes import c_void_p
from dataclasses import dataclass

from . import _rocm
from . import _structs as c
from ._library import Handle, check, decode, encode, lib


@dataclass(frozen=True)
class Device:
    """A device that this process can see. `id`, such as "cpu" or "cuda:0", is what `device=` takes."""

    id: str
    model: str
    arch: str
    unusable: str | None
    units: int
    memory_bytes: int
    cache_bytes: int
    bytes_per_second: float


def devices() -> list[Device]:
    """The CPU, then every GPU, usable or not."""
    _rocm.preload()
    return [_query(index) for index in range(lib.tw_device_count())]


def _query(index: int) -> Device:
    info = c.DeviceInfo()
    check(lib.tw_device_query(index, info))
    names = decode(info.id), decode(info.model), decode(info.arch), decode(info.unusable) or None
    return Device(*names, info.units, info.memory_bytes, info.cache_bytes, info.bytes_per_second)


@functools.cache
def open_device(name: str | None) -> c_void_p:
    """Opens an id, or an arch's stand-in. It is never closed, since a captured graph may use its code at any time."""
    handle = c_void_p()
    is_id = name is None or name.partition(":")[0] in ("cpu", "cuda", "hip") or ":" in name
    if name is None or name.lower().startswith("hip"):
        _rocm.preload()
    check((lib.tw_device_open if is_id else lib.tw_device_open_arch)(encode(name), handle))
    return handle


def device_id(name: str | None) -> str:
    info = c.DeviceInfo()
    check(lib.tw_device_get_info(open_device(name), info))
    return decode(info.id)


def allocate(device: str, size: int) -> Handle:
    memory = Handle(functools.partial(lib.tw_device_free, open_device(device)))
    check(lib.tw_device_alloc(open_device(device), size, memory))
    return memory
