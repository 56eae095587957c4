"""The parts of real ROCm releases that work with no GPU. TW_TEST_ROCM names a folder with ROCm 6 or later."""

import ctypes
import importlib.util
import os
import re
from ctypes import byref, c_size_t, c_uint64
from pathlib import Path

import pytest

EXECUTABLE = 8  # comgr's kind of data


def root():
    if not os.environ.get("TW_TEST_ROCM"):
        pytest.skip("TW_TEST_ROCM names no ROCm; conda-forge's hip-runtime-amd will do")
    return Path(os.environ["TW_TEST_ROCM"])


def headers(major):
    """The folder with this version's. Debian has 5's, and Triton's wheels have 6's and 7's."""
    folders = [Path("/usr/include"), Path(os.environ.get("TW_TEST_ROCM", "/opt/rocm"), "include")]
    if triton := importlib.util.find_spec("triton"):
        folders.append(Path(triton.origin).parent / "backends/amd/include")
    for folder in folders:
        version = folder / "hip/hip_version.h"
        if version.exists() and re.search(rf"define HIP_VERSION_MAJOR {major}\b", version.read_text()):
            return folder
    pytest.skip(f"the headers of HIP {major} are not installed")


class Comgr:
    """The library through which the runtime reads a code object."""

    def __init__(self):
        self.library = ctypes.CDLL(str(root() / "lib/libamd_comgr.so"))

    def call(self, name, *arguments):
        assert getattr(self.library, f"amd_comgr_{name}")(*arguments) == 0, name

    def get(self, name, *arguments):
        """The handle or the size that the function writes."""
        self.call(name, *arguments, byref(result := c_uint64()))
        return result

    def text(self, node):
        size, text = c_size_t(1024), ctypes.create_string_buffer(1024)
        self.call("get_metadata_string", node, byref(size), None)
        self.call("get_metadata_string", node, byref(size), text)
        return text.value.decode()

    def kernels(self, file, keys):
        """For each kernel, the values of these keys."""
        data, code = self.get("create_data", EXECUTABLE), file.read_bytes()
        self.call("set_data", data, c_size_t(len(code)), code)
        listed = self.get("metadata_lookup", self.get("get_data_metadata", data), b"amdhsa.kernels")
        count = self.get("get_metadata_list_size", listed).value
        kernels = [self.get("index_list_metadata", listed, c_size_t(index)) for index in range(count)]
        return [[self.text(self.get("metadata_lookup", kernel, key.encode())) for key in keys] for kernel in kernels]
