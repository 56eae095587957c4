"""The instances built into the library."""

import itertools
from ctypes import c_size_t, c_void_p

from . import _structs as c
from ._library import check, decode, dtype_code, encode, lib, op_code


def instances(
    *, op: str | None = None, arch: str | None = None, dtype: object = None, layout: str | None = None
) -> list[dict[str, str]]:
    """Each matching instance's parameters: "name", "op", "arch", "family", "dtype", "tile" and its family's own."""
    wanted = c.InstanceFilter(op_code(op), dtype_code(dtype), encode(arch), encode(layout))
    count = c_size_t()
    check(lib.tw_instance_list(wanted, None, 0, count))
    found = (c_void_p * count.value)()
    check(lib.tw_instance_list(wanted, found, len(found), count))
    return [_parameters(instance) for instance in found]


def instance_name(instance: int | None) -> str:
    return decode(lib.tw_instance_name(instance)) if instance else ""


def _parameters(instance: int | None) -> dict[str, str]:
    keys = itertools.takewhile(bool, (lib.tw_instance_key(instance, index) for index in itertools.count()))
    parameters = {decode(key): decode(lib.tw_instance_parameter(instance, key)) for key in keys}
    return {"name": instance_name(instance), **parameters}
