"""Runs the cases: first compiles them side by side, then races them one at a time, each where it was compiled."""

import contextlib
import dataclasses
import math
import queue
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Thread
from typing import Any

from .arenas.arena import Setting
from .cases import Case, make_case
from .ours import Planning
from .peers import COPY, PEERS, choose
from .race import OURS, Heat
from .results import NOT_COMPILED, Record
from .worker import Worker, WorkerLost, compile_task, race_task

_COMPILE_SHARE = 0.7  # of the time up to the deadline
_START_SECONDS = 60  # for a worker to import its libraries


@dataclass(frozen=True)
class Limits:
    rounds: int
    jobs: int
    case_seconds: float
    total_seconds: float


@dataclass
class Entry:
    case: Case
    asked: Sequence[str]
    peers: dict[str, str | None]  # those still to be raced, each with its best variant if that is known
    errors: dict[str, str] = field(default_factory=dict)
    worker: Worker | None = None  # that has compiled it

    @property
    def compiling(self) -> list[str]:
        return [name for name in self.peers if PEERS[name].compiles]

    def drop(self, errors: Mapping[str, str]) -> None:
        self.errors |= errors
        self.peers = {name: variant for name, variant in self.peers.items() if name not in errors}


class Runner:
    def __init__(
        self, setting: Setting, cache_bytes: int, planning: Planning, limits: Limits, *, own_peak: bool = False
    ) -> None:
        """With `own_peak`, Tilewright's large product also counts for the roofline, so every type has one."""
        self._own_peak = own_peak
        self._setting, self._cache_bytes, self._planning, self._limits = setting, cache_bytes, planning, limits
        self._start = time.monotonic()
        self._workers: list[Worker] = []
        self._rates: dict[str, float] = {}

    def run(self, entries: Sequence[Entry]) -> Iterator[Record]:
        try:
            self._compile_all([entry for entry in entries if entry.compiling])
            for entry in entries:
                if self._left() <= 0 or not (record := self._record(entry)):
                    return
                yield record
        finally:
            for worker in self._workers:
                worker.stop()

    def _left(self, share: float = 1) -> float:
        return self._start + share * self._limits.total_seconds - time.monotonic()

    def _new_worker(self) -> Worker:
        worker = Worker(self._setting, self._cache_bytes)
        self._workers.append(worker)
        return worker

    def _any_worker(self) -> Worker:
        return next((worker for worker in self._workers if worker.alive), None) or self._new_worker()

    def _compile_all(self, entries: Sequence[Entry]) -> None:
        waiting: queue.SimpleQueue[Entry | None] = queue.SimpleQueue()
        jobs = min(self._limits.jobs, len(entries))
        for entry in (*entries, *[None] * jobs):
            waiting.put(entry)
        threads = [Thread(target=self._compile_some, args=(waiting, entries[0]), daemon=True) for _ in range(jobs)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def _compile_some(self, waiting: queue.SimpleQueue[Entry | None], sample: Entry) -> None:
        """A worker stopped at the deadline loses all that it compiled, so it starts no case that it may not finish."""
        worker, latest = self._new_worker(), 0.0
        self._warm_up(worker, sample)
        while entry := waiting.get():
            if self._left(_COMPILE_SHARE) <= latest:
                entry.drop(dict.fromkeys(entry.compiling, NOT_COMPILED))
                continue
            worker, start = worker if worker.alive else self._new_worker(), time.monotonic()
            self._compile(entry, worker, self._left((1 + _COMPILE_SHARE) / 2))
            latest = (time.monotonic() - start) / 2

    def _warm_up(self, worker: Worker, sample: Entry) -> None:
        """Races a tiny case, so that the workers load their libraries side by side and not in turn."""
        is_sum = sample.case.is_sum
        case = make_case("contraction mk,nk->mn m=64 n=64 k=64" if is_sum else "transpose mn->nm m=64 n=64", "f32")
        peers = dict.fromkeys(name for name in sample.asked if not PEERS[name].compiles)
        with contextlib.suppress(WorkerLost):
            worker.call(
                min(_START_SECONDS, self._left(_COMPILE_SHARE)), race_task, Heat(case, peers, Planning(0), 1, 1)
            )

    def _compile(self, entry: Entry, worker: Worker, seconds_left: float) -> None:
        seconds = min(seconds_left, _START_SECONDS + 5 * self._limits.case_seconds)
        try:
            entry.drop(worker.call(seconds, compile_task, entry.case, entry.compiling))
            entry.worker = worker
        except WorkerLost as lost:
            blamed = {lost.culprit: str(lost)} if lost.culprit and seconds < seconds_left else {}
            entry.drop(dict.fromkeys(entry.compiling, NOT_COMPILED) | blamed)

    def _race(self, entry: Entry, planning: Planning | None, least_seconds: float) -> tuple[dict[str, Any], Any]:
        """A contender that takes its worker down is left out of the next attempt."""
        while self._left() > 0:
            if entry.compiling and not (entry.worker and entry.worker.alive):
                self._compile(entry, self._any_worker(), self._left())
            heat = Heat(entry.case, entry.peers, planning, least_seconds, self._limits.rounds)
            worker = entry.worker if entry.worker and entry.worker.alive else self._any_worker()
            try:
                results, software = worker.call(min(self._limits.case_seconds, self._left()), race_task, heat)
                return {name: {"error": error} for name, error in entry.errors.items()} | results, software
            except WorkerLost as lost:
                if lost.culprit in (OURS, None) and self._left() > 0:
                    return {OURS: {"error": str(lost)}}, {}
                entry.drop({lost.culprit or OURS: str(lost)})
        return {}, {}

    def _record(self, entry: Entry) -> Record | None:
        case = entry.case
        roofline = self._roofline_seconds(case)
        results, software = self._race(entry, self._planning, roofline or 0)
        if not results:
            return None
        return {
            "workload": case.workload,
            "number": case.number,
            "dtype": case.dtype,
            "problem": case.text,
            "setting": dataclasses.asdict(self._setting),
            "flops": case.problem.flops,
            "bytes": case.problem.bytes,
            "aligned": case.rows_are_aligned,
            "roofline_seconds": roofline,
            OURS: results.pop(OURS),
            "asked": list(entry.asked),
            "peers": results,
            "software": software,
        }

    def _roofline_seconds(self, case: Case) -> float | None:
        on_cpu = self._setting.device == "cpu"
        side = 4096 if on_cpu else 16384
        seconds = case.problem.bytes / self._rate(f"transpose mn->mn m={side} n={side}", "f32", [COPY])
        if case.is_product:
            dtype = case.tensors["a"].dtype
            has_blas = dtype in ("f32", "f64", "c64", "c128")
            side = 1536 if on_cpu else 4096 if has_blas or dtype in ("i32", "i64") else 8192
            peers = [name for name in choose(None, self._setting.device) if name in ("cublaslt", "torch.matmul")]
            if on_cpu:
                peers = ["openblas"] if has_blas else [] if self._own_peak else peers
            text = f"contraction mk,nk->mn m={side} n={side} k={side}"
            seconds = max(case.problem.flops / self._rate(text, dtype, peers), seconds)
        return None if math.isnan(seconds) else seconds

    def _rate(self, text: str, dtype: str, peers: Sequence[str]) -> float:
        """The best flops or, for a copy, bytes a second on a large problem. NaN if nothing runs it."""
        case = make_case(text, dtype)
        if (key := str(case.problem)) not in self._rates:
            ours = Planning(0) if self._own_peak and COPY not in peers else None
            results, _ = self._race(Entry(case, peers, dict.fromkeys(peers)), ours, 1) if peers or ours else ({}, {})
            seconds = min((result["seconds"] for result in results.values() if "seconds" in result), default=math.nan)
            self._rates[key] = (case.problem.bytes if COPY in peers else case.problem.flops) / seconds
        return self._rates[key]
