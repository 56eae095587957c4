"""Writes a folder for each arch: its kernels' sources and its table."""

import multiprocessing
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from codegen import abi, tables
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
    symbols: tuple[abi.Symbol, ...]  # that it declares


_Result: TypeAlias = tuple[tables.Row, tuple[str, ...], tuple[abi.Symbol, ...]]


@dataclass(frozen=True)
class _Job:
    instances: Sequence[Instance]
    element_ops: Mapping[str, ElementOp]
    output: Output

    def write_chunk(self, start: int) -> list[_Result]:
        results = []
        for instance in self.instances[start : start + _CHUNK]:
            with blaming(instance.name):
                source = render_source(instance, self.element_ops)
                self.output.write(instance.kernel.spec.arch.name, instance.file_name, source.text)
                symbols = abi.used_symbols(source.text) if instance.kernel.spec.arch.backend == "cpu" else ()
                results.append((tables.table_row(instance, source.hash), source.headers, symbols))
        return results


def generate(
    expansion: Expansion, element_ops: Mapping[str, ElementOp], folder: Path, supplements: Collection[str] = ()
) -> dict[str, list[Written]]:
    """Returns each arch's kernels, by its name. `supplements` are the arches that lack their general instances."""
    instances, arches = expansion.instances, expansion.arches
    written: dict[str, list[Written]] = {arch.name: [] for arch in arches}
    rows: dict[str, list[tables.Row]] = {arch.name: [] for arch in arches}
    with Output(folder) as output:
        for instance, (row, headers, symbols) in zip(
            instances, _write_all(_Job(instances, element_ops, output)), strict=True
        ):
            written[instance.kernel.spec.arch.name].append(Written(instance, headers, symbols))
            rows[instance.kernel.spec.arch.name].append(row)
        for arch in arches:
            table = tables.arch_table(arch, rows.pop(arch.name), element_ops, arch.name in supplements)
            output.write(arch.name, TABLE, table)
        output.commit()
        for name, kernels in written.items():
            output.remove_stale(name, {TABLE, *(kernel.instance.file_name for kernel in kernels)})
    return written


_inherited: list[_Job] = []  # forked workers find the job here, which saves pickling the kernels


def _write_inherited_chunk(start: int) -> list[_Result]:
    return _inherited[0].write_chunk(start)


def _write_all(job: _Job) -> Iterator[_Result]:
    starts = range(0, len(job.instances), _CHUNK)
    workers = min(len(os.sched_getaffinity(0)), len(starts) // 2, _MAX_WORKERS)
    if workers < 2:
        for start in starts:
            yield from job.write_chunk(start)
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _inherited.append, (job,)) as pool:
        for chunk in pool.map(_write_inherited_chunk, starts):
            yield from chunk
