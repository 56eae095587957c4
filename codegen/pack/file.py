"""A pack's file, as docs/packs.md describes it."""

import os
import re
import shlex
from collections.abc import Sequence

from codegen import abi

FORMAT = 1
SUFFIX = ".twpack"


def checksum(data: bytes) -> str:
    """64-bit FNV-1a, as the library's twi_hash."""
    value = 0xCBF29CE484222325
    for byte in data:
        value = ((value ^ byte) * 0x100000001B3) & 0xFFFFFFFFFFFFFFFF
    return f"{value:016x}"


def pack_bytes(code: bytes, machine: str, arguments: Sequence[str]) -> bytes:
    """`arguments` are those of the build command, less its output."""
    fields = {
        "tilewright-pack": FORMAT,
        "version": abi.VERSION,
        "rebuild": re.sub(r"[\0-\x1f]", "?", shlex.join(["tilewright-codegen", "build", *arguments])),
        "abi": abi.abi_hash(),
        "machine": machine,
        "bytes": len(code),
        "checksum": checksum(code),
    }
    header = os.fsencode("".join(f"{key} {value}\n" for key, value in fields.items()))
    return header + f"end {checksum(header)}\n".encode() + code
