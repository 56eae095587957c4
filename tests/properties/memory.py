"""Tensors in a device's memory, surrounded by values that show a stray read or write."""

import ctypes
import mmap

import numpy as np

from tests.properties.numpy_model import DTYPES
from tilewright._devices import allocate, open_device
from tilewright._library import check, lib

ALIGNMENT = 16
MARGIN = 256
DENSE_BYTES = 1 << 28  # of a longer span, only the pages that hold elements are touched
POISON = {"e4m3fnuz": 0x80, "e5m2fnuz": 0x80, "i8": 0x55, "i32": 0x55, "i64": 0x55}  # 0xff is NaN in every other type
MAP_NORESERVE = 0x4000

libc = ctypes.CDLL(None)


def round_up(value, multiple):
    return -(-value // multiple) * multiple


def map_bytes(size, slack=0):
    """An array that is followed, after `slack` bytes, by an unreadable page."""
    readable = round_up(size + slack, mmap.PAGESIZE)
    mapping = mmap.mmap(-1, readable + mmap.PAGESIZE, flags=mmap.MAP_PRIVATE | MAP_NORESERVE)
    whole = np.frombuffer(mapping, np.uint8)
    assert libc.mprotect(ctypes.c_void_p(whole.ctypes.data + readable), ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    return whole[readable - slack - size : readable - slack]


class Memory:
    """An allocation of exactly `size` bytes, whose end the emulator and compute-sanitizer guard. On the CPU it ends at
    an unreadable page: exactly if it is `flush`, and otherwise as nearly as alignment allows."""

    def __init__(self, device, size, flush=False):
        self.device = device
        if device == "cpu":
            self.owner = map_bytes(size, 0 if flush else -size % ALIGNMENT)
            self.address = self.owner.ctypes.data
        else:
            self.owner = allocate(device, size)
            self.address = self.owner.value or 0

    def write(self, image, window=slice(0, None)):
        self.copy(self.address + window.start, image[window].ctypes.data, image[window].size)

    def read(self, image, window=slice(0, None)):
        self.copy(image[window].ctypes.data, self.address + window.start, image[window].size)

    def copy(self, to, source, size):
        if size:
            check(lib.tw_device_copy(open_device(self.device), to, source, size, None))


class Placed:
    """A tensor whose pointer is `shift` elements past an aligned address. An image is a host copy of its memory."""

    def __init__(self, device, tensor, *, shift=0, is_output=False, flush=False):
        self.tensor, self.dtype = tensor, DTYPES[tensor.dtype]
        self.origin = round_up(tensor.origin_bytes, ALIGNMENT) + shift * self.dtype.itemsize + is_output * MARGIN
        self.size = self.origin - tensor.origin_bytes + tensor.span_bytes + (is_output and not flush) * MARGIN
        self.memory = Memory(device, self.size, flush)
        self.windows = [slice(0, self.size)] if self.size <= DENSE_BYTES else self.pages_with_elements()

    @property
    def address(self):
        return self.memory.address + self.origin if self.tensor.span_bytes else None

    def pages_with_elements(self):
        offsets = np.tensordot(self.tensor.strides, np.indices(self.tensor.shape), 1) * self.dtype.itemsize
        starts = np.unique((offsets + self.origin) // mmap.PAGESIZE) * mmap.PAGESIZE
        return [slice(int(start), int(start) + mmap.PAGESIZE) for start in starts]

    def elements(self, image):
        if not self.tensor.span_bytes:
            return np.empty(self.tensor.shape, self.dtype)
        strides = [stride * self.dtype.itemsize for stride in self.tensor.strides]
        return np.ndarray(self.tensor.shape, self.dtype, image, self.origin, strides)

    def image(self, values=None):
        image = (
            np.empty(self.size, np.uint8) if self.size <= DENSE_BYTES else map_bytes(self.size, -self.size % ALIGNMENT)
        )
        for window in self.windows:
            image[window] = POISON.get(self.tensor.dtype, 0xFF)
        if values is not None:
            self.elements(image)[...] = values
        return image

    def same(self, first, second):
        return all(np.array_equal(first[window], second[window]) for window in self.windows)

    def write(self, image):
        for window in self.windows:
            self.memory.write(image, window)

    def read(self, image):
        for window in self.windows:
            self.memory.read(image, window)
        return image


def garbage_workspace(device, size):
    workspace = Memory(device, size)
    workspace.write(np.full(size, 0xFF, np.uint8))
    return workspace
