"""python3 -m bench run WORKLOAD, report RESULTS, draw WORKLOAD, and cliffs."""

import argparse
import itertools
import math
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import tilewright

from . import cases, cliffs, environment, peers, report, results
from .arenas.arena import Setting
from .draw import draw
from .groups import ROUTINGS
from .ours import Planning
from .race import OURS
from .runner import Entry, Limits, Runner

_RESULTS = Path(__file__).parent / "results" / "results.jsonl"
_NO_DRAW = "the deadline came before any draw was run"


def _names(text: str) -> list[str]:
    return text.split(",")


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def _add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to race").add_argument
    add("workloads", nargs="+", metavar="WORKLOAD", help="a file, or the name of one in bench/workloads")
    add("--dtype", type=_names, default=["f32"], help="types, such as bf16,f32; i8:i32 also gives the output's")
    add("--device", help="cpu, cuda:N or hip:N (default: the first usable GPU, or else the CPU)")
    add("--peers", type=_names, help=f"none, or some of {', '.join(peers.PEERS)} (default: those installed)")
    add("--cases", type=cases.parse_numbers, default=[], help="their numbers in the file, such as 1,4-7")
    add("--match", default="", metavar="REGEX", help="only problems whose text matches")
    add("--max-gflop", type=float, default=math.inf, metavar="N", help="only problems with no more work than this")
    add("--routing", choices=ROUTINGS, default="even", help="how a grouped product's rows are dealt to its groups")
    add("--every", type=_positive, default=1, metavar="N", help="only every Nth of the cases left")

    add = parser.add_argument_group("how").add_argument
    add("--threads", type=_positive, help="for every library on the CPU")
    add("--isa", choices=environment.INSTRUCTION_SETS, help="hold every library to this instruction set")
    add("--cache", choices=("cold", "warm"), help="default: cold on a GPU, warm on the CPU")
    add("--rounds", type=_positive, default=5, help="timed turns for each contender (default: 5)")
    add("--budget", type=float, default=0.3, metavar="SECONDS", help="to tune each case; 0 takes the cost model's pick")
    add("--instance", help="race this instance")
    add("--choice", help="with --instance: run it this way")
    add("--candidates", action="store_true", help="time every candidate, and record it with its estimate")
    add("--verify", action="store_true", help="also check each candidate that the tuner times")

    add = parser.add_argument_group("time and results").add_argument
    add("--deadline", type=float, default=math.inf, metavar="SECONDS", help="stop by then, with what is finished")
    add("--timeout", type=float, default=300, metavar="SECONDS", help="after which one case counts as hung")
    add("--jobs", type=_positive, default=min(16, os.cpu_count() or 1), help="processes that compile for the peers")
    add("--results", type=Path, default=_RESULTS, metavar="FILE", help="to append to (default: in bench/results)")
    add("--resume", action="store_true", help="skip the cases that the results file has finished")
    add("--known", type=Path, nargs="+", default=[], metavar="FILE", help="more results to learn fastest peers from")
    add("--all-peers", action="store_true", help="race them all, even where the fastest is known")


def _add_cliffs_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", help="cpu, cuda:N or hip:N (default: the first usable GPU, or else the CPU)")
    add("--threads", type=_positive, help="on the CPU")
    add("--dtype", type=_names, default=list(tilewright.DTYPES), help="default: every type")
    add("--count", type=_positive, default=200)
    add("--seed", type=int, default=1)
    add("--max-gflop", type=_positive, metavar="N", help="default: 200 on a GPU, 2 on the CPU")
    add("--max-mb", type=_positive, metavar="N", help="default: 512 on a GPU, 64 on the CPU")
    add("--worst", type=_positive, default=20, metavar="N", help="how many to print (default: 20)")
    add("--deadline", type=float, default=math.inf, metavar="SECONDS", help="stop by then, with what is finished")
    add("--results", type=Path, metavar="FILE", help="to append every draw to")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description="Races Tilewright against other libraries.")
    commands = parser.add_subparsers(required=True)
    run = commands.add_parser("run", help="race the cases of workload files")
    _add_run_arguments(run)
    run.set_defaults(command=_run)
    show = commands.add_parser("report", help="print the tables of result files")
    show.add_argument("files", type=Path, nargs="*", default=[_RESULTS], metavar="FILE")
    show.add_argument("--brief", action="store_true", help="leave out the rows of the cases")
    show.add_argument("--match", default="", metavar="REGEX", help="only tables whose title matches")
    show.add_argument("--plot", type=Path, metavar="IMAGE", help="also draw them, as PNG or SVG")
    show.set_defaults(command=_report)
    new = commands.add_parser("draw", help="print a workload of the same kinds of problem, with other lengths")
    new.add_argument("workloads", nargs="+", metavar="WORKLOAD")
    new.add_argument("--dtype", type=_names, default=["f32"])
    new.add_argument("--count", type=_positive, default=60)
    new.add_argument("--seed", type=int, default=1)
    new.add_argument("--max-gflop", type=float, default=math.inf, metavar="N")
    new.add_argument("--max-mb", type=float, default=math.inf, metavar="N")
    new.set_defaults(command=_draw)
    search = commands.add_parser("cliffs", help="run random einsums untuned, and print the furthest from the roofline")
    _add_cliffs_arguments(search)
    search.set_defaults(command=_cliffs)
    return parser


def find_device(name: str | None) -> tilewright.Device:
    devices = tilewright.devices()
    wanted = name or next((device.id for device in devices[1:] if not device.unusable), "cpu")
    for device in devices:
        if device.id == wanted and not device.unusable:
            return device
    raise ValueError(f"{wanted} cannot be used; the devices are {', '.join(d.id for d in devices if not d.unusable)}")


def setting_of(device: tilewright.Device, threads: int | None, *, cold: bool) -> Setting:
    return Setting(device.id, device.model, device.arch, (threads or device.units) * (device.id == "cpu"), cold)


def _cases(options: argparse.Namespace) -> list[cases.Case]:
    subset = options.cases, options.match, options.max_gflop * 1e9, options.every
    loaded = [
        list(cases.load(workload, dtype, options.routing)) for workload in options.workloads for dtype in options.dtype
    ]
    if not (chosen := [case for table in loaded for case in cases.select(table, *subset)]):
        raise ValueError("no case is selected")
    # A line that names its type is the same case under every --dtype.
    return list({(case.workload, case.number, str(case.problem)): case for case in chosen}.values())


def _entries(options: argparse.Namespace, setting: Setting) -> tuple[list[Entry], list[results.Record]]:
    """The cases to race, and the records of those that are finished."""
    chosen = peers.choose(options.peers, setting.device)
    own = results.read([options.results] if options.results.exists() else [])
    known = [] if options.all_peers else results.read(options.known) + own
    entries, finished = [], []
    for case in _cases(options):
        asked = [name for name in chosen if case.operation in peers.PEERS[name].operations]
        done = [record for record in results.history(own, case, setting) if results.is_finished(record, asked)]
        if options.resume and done:
            finished.append(done[-1] | {"workload": case.workload, "number": case.number})
        else:
            entries.append(Entry(case, asked, results.peers_to_race(results.history(known, case, setting), asked)))
    return entries, finished


def _check_apart(output: Path, inputs: Iterable[Path]) -> None:
    if output.exists() and any(map(output.samefile, inputs)):
        raise ValueError(f"{output} is also an input; write to another file")


def _run(options: argparse.Namespace) -> int:
    _check_apart(options.results, map(cases.find, options.workloads))
    environment.configure(options.threads, options.isa)
    device = find_device(options.device)
    setting = setting_of(device, options.threads, cold=options.cache == "cold" if options.cache else device.id != "cpu")
    planning = Planning(options.budget, options.instance, options.choice, options.candidates, options.verify)
    limits = Limits(options.rounds, options.jobs, options.timeout, options.deadline)
    entries, records = _entries(options, setting)
    wanted, shown = len(entries) + len(records), None
    for record in Runner(setting, device.cache_bytes, planning, limits).run(entries):
        results.append(options.results, record)
        records.append(record)
        if shown != report.title(record):
            print(shown := report.title(record), report.HEADER, sep="\n")
        print(report.row(record), flush=True)
    _print_tables(records, brief=True)
    if len(records) < wanted:
        print(f"The deadline left {wanted - len(records)} of {wanted} cases; --resume carries on.")
    return int(any("error" in record[OURS] or record[OURS]["faults"] for record in records))


def _print_tables(records: Sequence[results.Record], *, brief: bool) -> None:
    for table in report.tables(records):
        rows = [] if brief else [report.title(table[0]), report.HEADER, *map(report.row, table)]
        print("", *rows, *report.summary(table), sep="\n")
    print(report.software(records))


def _report(options: argparse.Namespace) -> int:
    if options.plot:
        _check_apart(options.plot, options.files)
    records = [record for record in results.read(options.files) if re.search(options.match, report.title(record))]
    _print_tables(records, brief=options.brief)
    if options.plot:
        from .plot import plot

        plot(report.tables(records), options.plot)
    return 0


def _draw(options: argparse.Namespace) -> int:
    tables = [list(cases.load(workload, dtype)) for dtype in options.dtype for workload in options.workloads]
    drawn = draw([table for table in tables if table], options.seed, options.max_gflop * 1e9, options.max_mb * 1e6)
    print(*itertools.islice(drawn, options.count), sep="\n")
    return 0


def _cliffs(options: argparse.Namespace) -> int:
    environment.configure(options.threads, None)
    device = find_device(options.device)
    gflop, mb = (2, 64) if device.id == "cpu" else (200, 512)
    drawn = cliffs.draw(options.dtype, options.seed, (options.max_gflop or gflop) * 1e9, (options.max_mb or mb) * 1e6)
    chosen = [cases.make_case(cliffs.LAUNCH, "f32"), *itertools.islice(drawn, options.count)]
    setting, limits = setting_of(device, options.threads, cold=True), Limits(2, 1, 60, options.deadline)
    runner = Runner(setting, device.cache_bytes, Planning(0), limits, own_peak=True)
    raced = list(runner.run([Entry(case, [], {}) for case in chosen]))
    if len(raced) < 2 or "error" in raced[0][OURS]:
        raise ValueError(raced[0][OURS].get("error", _NO_DRAW) if raced else _NO_DRAW)
    launch, *records = raced
    for record in records if options.results else []:
        results.append(options.results, record)
    print(*cliffs.summary(records, launch[OURS]["seconds"], options.worst), sep="\n")
    return int(any("error" in record[OURS] for record in records))


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    try:
        return int(options.command(options))
    except (ValueError, OSError, ImportError, re.error, tilewright.Error) as error:
        parser.exit(2, f"bench: {error}\n")


if __name__ == "__main__":
    sys.exit(main())
