"""Writes a folder for each arch: its kernels' sources and its table."""

import multiprocessing
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from codegen import tables
from codegen.diagnostics import blaming
from codegen.expand import Expansion
from codegen.instance import Instance
from codegen.load.element_ops import ElementOp
from codegen.output import Output
from codegen.render import render_source

TABLE = "table.c"
_CHUNK = 200
_MAX_WORKERS = 8


@dataclass(frozen=True, slots=True)
class Written:
    instance: Instance
    headers: tuple[str, ...]


@dataclass(frozen=True)
class _Job:
    instances: Sequence[Instance]
    element_ops: Mapping[str, ElementOp]
    output: Output

    def write_chunk(self, start: int) -> list[tuple[tables.Row, tuple[str, ...]]]:
        results = []
        for instance in self.instances[start : start + _CHUNK]:
            with blaming(instance.name):
                source = render_source(instance, self.element_ops)
                self.output.write(instance.kernel.spec.arch.name, instance.file_name, source.text)
                results.append((tables.table_row(instance, source.hash), source.headers))
        return results


def generate(expansion: Expansion, element_ops: Mapping[str, ElementOp], folder: Path) -> dict[str, list[Written]]:
    """Returns each arch's kernels, by its name."""
    instances, arches = expansion.instances, expansion.arches
    written: dict[str, list[Written]] = {arch.name: [] for arch in arches}
    rows: dict[str, list[tables.Row]] = {arch.name: [] for arch in arches}
    with Output(folder) as output:
        for instance, (row, headers) in zip(instances, _write_all(_Job(instances, element_ops, output)), strict=True):
            written[instance.kernel.spec.arch.name].append(Written(instance, headers))
            rows[instance.kernel.spec.arch.name].append(row)
        for arch in arches:
            output.write(arch.name, TABLE, tables.arch_table(arch, rows.pop(arch.name)))
        output.commit()
        for name, kernels in written.items():
            output.remove_stale(name, {TABLE, *(kernel.instance.file_name for kernel in kernels)})
    return written


_inherited: list[_Job] = []  # forked workers find the job here, which saves pickling the kernels


def _write_inherited_chunk(start: int) -> list[tuple[tables.Row, tuple[str, ...]]]:
    return _inherited[0].write_chunk(start)


def _write_all(job: _Job) -> Iterator[tuple[tables.Row, tuple[str, ...]]]:
    starts = range(0, len(job.instances), _CHUNK)
    workers = min(len(os.sched_getaffinity(0)), len(starts) // 2, _MAX_WORKERS)
    if workers < 2:
        for start in starts:
            yield from job.write_chunk(start)
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _inherited.append, (job,)) as pool:
        for chunk in pool.map(_write_inherited_chunk, starts):
            yield from chunk
