"""Instance packs."""

import os

from ._devices import open_device
from ._dispatch import prepare
from ._library import check, encode_path, lib


def load(path: str | os.PathLike[str]) -> None:
    """Adds the instances and element ops of a pack from `tilewright-codegen build`, for the life of the process.

    A pack is code, so load only one that you trust. Loading it again does nothing."""
    check(lib.tw_pack_load(encode_path(path)))
    open_device.cache_clear()  # the default may now be a GPU
    prepare.cache_clear()  # so that the functions plan again, with the new instances
