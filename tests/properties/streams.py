"""Streams and graphs, made as a host program makes them: straight from the driver."""

import ctypes
from contextlib import contextmanager

CAPTURE_GLOBAL = 0
NON_BLOCKING = 1


class Driver:
    """CUDA's driver API and HIP differ here only in their names."""

    def __init__(self, device):
        self.backend, ordinal = device.split(":")
        if self.backend == "cuda":
            self.library, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
            self.call("Init", 0)
            self.call("DevicePrimaryCtxRetain", ctypes.byref(context), int(ordinal))
            self.call("CtxSetCurrent", context)
        else:
            with open("/proc/self/maps") as maps:
                self.library = ctypes.CDLL(
                    next(line.split(maxsplit=5)[-1].strip() for line in maps if "libamdhip64" in line)
                )
            self.call("SetDevice", int(ordinal))

    def call(self, name, *arguments):
        cuda_names = {"StreamCreateWithFlags": "StreamCreate", "StreamBeginCapture": "StreamBeginCapture_v2"}
        name = f"cu{cuda_names.get(name, name)}" if self.backend == "cuda" else f"hip{name}"
        error = getattr(self.library, name)(*arguments)
        assert error == 0, f"{name} returned {error}"

    def create(self, name, *arguments):
        handle = ctypes.c_void_p()
        self.call(name, ctypes.byref(handle), *arguments)
        return handle

    def stream(self, *, blocking=False):
        return self.create("StreamCreateWithFlags", 0 if blocking else NON_BLOCKING)

    @contextmanager
    def capture(self, stream):
        """Yields a handle that, after the block, is the captured graph, ready to launch."""
        graph, executable = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("StreamBeginCapture", stream, CAPTURE_GLOBAL)
        try:
            yield executable
        finally:
            self.call("StreamEndCapture", stream, ctypes.byref(graph))
        self.call("GraphInstantiateWithFlags", ctypes.byref(executable), graph, ctypes.c_ulonglong(0))

    def current(self):
        """This thread's context or device."""
        return self.create("CtxGetCurrent" if self.backend == "cuda" else "GetDevice").value
