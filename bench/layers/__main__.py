"""python3 -m bench.layers [TABLE...] [--device cuda:0] [--budget SECONDS]"""

import argparse
import dataclasses
import functools
import json
import re
import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

import tilewright as tw

from ..__main__ import find_device, setting_of
from ..arenas.arena import Arena, Call
from ..peers.torch_library import torch_dtype
from ..race import OURS, WrongResult, describe
from ..tolerance import PEER_ROUNDINGS
from ..worker import open_arena
from . import data
from .contenders import PEERS, ours, own_rival
from .tables import CPU_TABLES, GPU_TABLES, Layer

_ROUNDS = 5
_ROUNDINGS = 2  # to the activations' type: of the weights or the gates' results, and of the result


class Race:
    def __init__(self, options: argparse.Namespace) -> None:
        device = find_device(options.device)
        self.options, self.device, self.place = options, device, device.id.replace("hip", "cuda")
        self.arena: Arena = open_arena(setting_of(device, None, cold=True), device.cache_bytes)

    def _seconds(self, call: Call) -> float:
        lap = self.arena.lap([call], 1)
        return self.arena.best([lap.sample() for _ in range(_ROUNDS)])

    @functools.cached_property
    def bytes_per_second(self) -> float:
        """Of a copy on a GPU, and of a sum on a CPU, where a copy also reads what it overwrites."""
        source = torch.rand(1 << 28, device=self.place)
        if not self.arena.is_gpu:
            return float(source.nbytes / self._seconds(source.sum))
        return float(2 * source.nbytes / self._seconds(functools.partial(torch.neg, source, out=source.clone())))

    @functools.cache  # noqa: B019
    def flops_per_second(self, dtype: str) -> float:
        side = 8192 if self.arena.is_gpu else 2048
        a = torch.randn(side, side, device=self.place).to(torch_dtype(dtype))
        one = torch.ones((), device=self.place)
        eight_bits = functools.partial(torch._scaled_mm, a, a.T, one, one, out_dtype=torch.bfloat16)
        products = [eight_bits] if dtype == "e4m3" else [lambda: a @ a.T, lambda: tw.einsum("mk,nk->mn", a, a)]
        return 2.0 * side**3 / min(map(self._seconds, products))

    def _tune(self, layer: Layer) -> list[Any]:
        """Gives what was timed."""
        options: dict[str, Any] = {"stream": self.arena.stream(), "exhaustive": self.options.candidates}
        if self.options.budget <= 0 or layer.weights.startswith("prepacked"):
            return []
        options |= {} if self.options.candidates else {"budget_seconds": self.options.budget}
        rankings = {text: tw.rank(text, self.device.id, tuning="on", **options) for text in layer.problems}
        tw.tune(layer.problems, self.device.id, stream=self.arena.stream(), budget_seconds=self.options.budget)
        return [[text, [*map(dataclasses.asdict, ranking)]] for text, ranking in rankings.items()]

    def run(self, layer: Layer, peers: Sequence[str]) -> dict[str, Any]:
        record: dict[str, Any] = {"layer": str(layer), "seconds": {}, "errors": {}, "candidates": self._tune(layer)}
        for rival in filter(None, (own_rival(name, layer) for name in peers)):
            self._tune(rival)
        drawn = data.draw(layer, self.place, self.device.cache_bytes)
        math = layer.flops / self.flops_per_second("e4m3" if layer.weights == "fp8_block" else layer.dtype)
        record["roofline"] = roofline = max(math, data.least_bytes(layer, drawn) / self.bytes_per_second)
        rows, expected = data.expected(layer, drawn[0])
        contenders: Mapping[str, Callable[..., Call]] = {OURS: ours} | {name: PEERS[name] for name in peers}
        laps = {}
        for name, bind in contenders.items():
            try:
                lap = self.arena.lap([bind(layer, inputs) for inputs in drawn], roofline)
                lap.sample()
                _check(name, layer, lap.result()[rows], expected)
                laps[name] = lap
            except Exception as error:
                record["errors"][name] = describe(error)
        samples = [{name: lap.sample() for name, lap in laps.items()} for _ in range(_ROUNDS)]
        record["seconds"] = {name: self.arena.best([turn[name] for turn in samples]) for name in laps}
        return record


def _check(name: str, layer: Layer, result: Any, expected: Any) -> None:
    """ggml quantises the weights again, in its own blocks, and the activations too."""
    error = float((result.float() - expected).abs().max() / expected.abs().max())
    allowed = _ROUNDINGS * 2.0 ** (1 - tw.DTYPES[layer.dtype].digits) + 2 * layer.k**0.5 * 2**-23
    allowed = 0.25 if name == "ggml" else allowed * (1 if name == OURS else PEER_ROUNDINGS)
    if not error <= allowed:
        raise WrongResult(f"off by {error:.2g} of the largest value, where {allowed:.2g} is allowed")


def _figures(record: Mapping[str, Any]) -> dict[str, float]:
    seconds = dict(record["seconds"])
    if (own := seconds.pop(OURS, None)) is None:
        return {}
    fastest = {"the fastest peer": min(seconds.values()) / own} if len(seconds) > 1 else {}
    return {"the roofline": record["roofline"] / own} | fastest | {name: time / own for name, time in seconds.items()}


def _row(record: Mapping[str, Any]) -> str:
    figures = [f"{value:.2f} of {name}" for name, value in _figures(record).items()]
    errors = [f"{name}: {error}" for name, error in record["errors"].items() if not error.startswith("declined")]
    time = record["seconds"].get(OURS, float("nan")) * 1e6
    return f"  {record['layer']:<66}{time:9.1f} µs  {', '.join(figures + errors)}"


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.layers", description=sys.modules[__package__].__doc__)
    add = parser.add_argument
    add(
        "tables", nargs="*", metavar="TABLE", help=f"on a GPU {', '.join(GPU_TABLES)}; on a CPU {', '.join(CPU_TABLES)}"
    )
    add("--device", help="cpu, cuda:N or hip:N (default: the first usable GPU, or else the CPU)")
    add("--match", type=re.compile, default="", metavar="REGEX", help="only layers whose description matches")
    add(
        "--budget",
        type=float,
        default=0.2,
        metavar="SECONDS",
        help="to tune each problem; 0 takes the cost model's pick",
    )
    add("--candidates", action="store_true", help="time every candidate, and record it with its estimate")
    add("--no-peers", action="store_true")
    add("--workload", action="store_true", help="only print the problems, for tilewright tune")
    add("--results", type=Path, metavar="FILE", help="to append each layer's record to")
    options = parser.parse_args()
    known = CPU_TABLES if find_device(options.device).id == "cpu" else GPU_TABLES
    if unknown := set(options.tables) - known.keys():
        parser.error(f"this device has no table {min(unknown)}; it has {', '.join(known)}")
    options.tables = {name: known[name] for name in options.tables or known}
    return options


def main() -> int:
    options = _options()
    race, has_failed = Race(options), False
    for title, (all_layers, peers) in options.tables.items():
        layers = [layer for layer in all_layers if options.match.search(str(layer))]
        print(f"# {title}, on {race.device.model}")
        if options.workload:
            print(*(text for layer in layers for text in layer.problems), sep="\n")
            continue
        figures = []
        for layer in layers:
            record = race.run(layer, [] if options.no_peers else peers)
            print(_row(record), flush=True)
            figures.append(_figures(record))
            has_failed |= OURS in record["errors"]
            if options.results:
                with options.results.open("a") as file:
                    print(json.dumps({"table": title, **record}), file=file)
        for name in dict.fromkeys(name for each in figures for name in each):
            known = [each[name] for each in figures if name in each]
            print(f"  Mean of {len(known)}: {statistics.geometric_mean(known):.2f} of {name}, least {min(known):.2f}")
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
