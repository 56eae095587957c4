"""Tuning records, as docs/tuning.md describes them."""

import re


def fnv(text):
    value = 0xCBF29CE484222325
    for byte in text.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return f"{value:016x}"


def signed(record):
    """An edited record, with its kind and checksum made right."""
    heading, device, problem, options, index, *facts, _ = record.splitlines(keepends=True)
    kind = fnv(device + re.sub(r"=[-,\d]+", "=", problem) + options)
    text = "".join([heading, device, problem, options, f"index {kind} {index.split(' ', 2)[2]}", *facts])
    return f"{text}end {fnv(text)}\n"
