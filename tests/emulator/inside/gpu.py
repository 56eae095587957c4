"""Runs hand-written kernels on the HIP double, with no library in between."""

import ctypes
import os
import tempfile
from pathlib import Path

import numpy as np

from tests.emulator import kernels

ARCHES = os.environ["TW_EMULATOR_DEVICES"].split(",")
CACHE_DIR = Path(os.environ["TW_EMULATOR_CACHE"])
LAUNCH_FAILURE = 719

OPENING = """#include "common/gpu.h"
struct buffers {
    void *x, *y, *z, *w;
};
"""

hip = ctypes.CDLL(None)
pointer = ctypes.c_void_p


class Fault(Exception):
    """The emulator has printed the cause."""


def call(function, *arguments):
    error = getattr(hip, function)(*arguments)
    if error == LAUNCH_FAILURE:
        raise Fault
    assert error == 0, f"{function} returned {error}"


def kernel(body, name="probe"):
    return f"TWK_KERNEL(256) {name}(TWK_ARGUMENTS(buffers) args) {{\n{body}\n}}\n"


class Module:
    def __init__(self, arch, text):
        self.arch = arch
        with tempfile.NamedTemporaryFile("w", suffix=".hip") as file:
            file.write(OPENING + text)
            file.flush()
            self.source = kernels.Source(Path(file.name), arch)
            kernels.compile_missing([self.source], CACHE_DIR)

    def run(self, *arrays, name="probe", threads=64, blocks=1, shared_bytes=0):
        """Passes copies of up to four arrays as x, y, z and w, and returns what they then hold."""
        kernels.provide(name, self.source, CACHE_DIR, Path(os.environ["TW_EMULATOR_KERNELS"]))
        call("hipSetDevice", ARCHES.index(self.arch))
        module, function = pointer(), pointer()
        call("hipModuleLoadData", ctypes.byref(module), b"none")
        call("hipModuleGetFunction", ctypes.byref(function), module, name.encode())
        buffers = (pointer * 4)(*map(upload, arrays))
        size = ctypes.c_size_t(ctypes.sizeof(buffers))
        extra = (pointer * 5)(1, ctypes.addressof(buffers), 2, ctypes.addressof(size), 3)
        call("hipModuleLaunchKernel", function, blocks, 1, 1, threads, 1, 1, shared_bytes, None, None, extra)
        call("hipModuleUnload", module)
        return [download(buffer, array) for buffer, array in zip(buffers, arrays, strict=False)]


def upload(array):
    memory = pointer()
    call("hipMalloc", ctypes.byref(memory), ctypes.c_size_t(array.nbytes))
    ctypes.memmove(memory, array.tobytes(), array.nbytes)
    return memory


def download(address, like):
    array = np.frombuffer(ctypes.string_at(address, like.nbytes), like.dtype).reshape(like.shape)
    call("hipFree", pointer(address))
    return array


def run(body, *arrays, arch="gfx942", **launch):
    return Module(arch, kernel(body)).run(*arrays, **launch)
