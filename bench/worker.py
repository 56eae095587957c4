"""A process that compiles and races cases, so that a crash or a hang in any library costs one case at most."""

import contextlib
import gc
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from . import environment
from .arenas.arena import Arena, Setting
from .cases import Case
from .formula import Declined
from .peers import PEERS
from .race import OURS, Heat, describe, race

Announce = Callable[[str | None], None]


class WorkerLost(Exception):
    """It crashed or hung while running `culprit`'s code, or nobody's in particular."""

    def __init__(self, message: str, culprit: str | None) -> None:
        super().__init__(message)
        self.culprit = culprit


def compile_task(arena: Arena, announce: Announce, case: Case, peers: list[str]) -> dict[str, str]:
    """The errors of the peers that could not compile the case."""
    errors = {}
    for name in peers:
        announce(name)
        try:
            PEERS[name].compile(case, arena)
        except Exception as error:
            errors[name] = describe(error)
        arena.settle()
    return errors


def race_task(arena: Arena, announce: Announce, heat: Heat) -> tuple[dict[str, dict[str, Any]], dict[str, Any]]:
    gc.disable()  # a collection would add to a time, and freeing a graph would spoil the capture of another
    try:
        return race(heat, arena, announce), environment.software(on_cpu=not arena.is_gpu)
    except Declined as error:
        return {OURS: {"error": describe(error)}}, {}
    finally:
        gc.collect(0)
        gc.enable()


def open_arena(setting: Setting, cache_bytes: int) -> Arena:
    if setting.device == "cpu":
        os.environ.setdefault("JAX_PLATFORMS", "cpu")
        from .arenas.cpu import CpuArena

        return CpuArena(setting, cache_bytes)
    from .arenas.gpu import GpuArena

    return GpuArena(setting, cache_bytes)


def _serve(connection: Connection, setting: Setting, cache_bytes: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        arena = open_arena(setting, cache_bytes)
        while True:
            task, *arguments = connection.recv()
            result = task(arena, lambda name: connection.send(("running", name)), *arguments)
            arena.release()
            connection.send(("done", result))
    except Exception as error:
        with contextlib.suppress(OSError):
            connection.send(("failed", describe(error)))
    os._exit(1)  # a GPU in a failed state can hang the interpreter's clean-up


class Worker:
    """For one thread at a time."""

    def __init__(self, setting: Setting, cache_bytes: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, setting, cache_bytes), daemon=True)
        self._process.start()
        theirs.close()
        self.alive = True

    def call(self, seconds: float, task: Callable[..., Any], *arguments: Any) -> Any:
        deadline, running = time.monotonic() + seconds, None
        try:
            self._connection.send((task, *arguments))
            while self._connection.poll(max(0, deadline - time.monotonic())):
                kind, value = self._connection.recv()
                if kind == "done":
                    return value
                if kind == "failed":
                    raise self._lost(value, running)
                running = value
        except (EOFError, OSError):
            self._process.join(1)
            raise self._lost(f"crashed with exit code {self._process.exitcode}", running) from None
        raise self._lost(f"timed out after {seconds:.0f} s", running)

    def _lost(self, message: str, culprit: str | None) -> WorkerLost:
        self.stop()
        self._process.join(10)
        return WorkerLost(message, culprit)

    def stop(self) -> None:
        self.alive = False
        self._process.kill()
