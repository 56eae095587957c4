"""What a shape that has not been seen before costs from Python, beside NumPy and PyTorch.

python3 -m bench.shapes [--device cuda] [--count 10000] [--steps 1000]
"""

import argparse
import itertools
import random
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

import tilewright as tw

Call = tuple[Any, ...]

PRODUCT = "mk,kn->mn"
BATCH = 50  # calls between readings of the clock: too few to fill a GPU's queue
WARM_UP = 300  # calls on other shapes, which load the code
clock = time.perf_counter


def microseconds(
    functions: Mapping[str, Callable[..., Any]], calls: Sequence[Call], wait: Callable[[], None], *, host_only: bool
) -> dict[str, list[float]]:
    """For each function, the time of a call in each batch. They take turns, so that each meets the same noise."""
    times: dict[str, list[float]] = {name: [] for name in functions}
    for first in range(0, len(calls), BATCH):
        batch = calls[first : first + BATCH]
        for name, function in functions.items():
            wait()
            start = clock()
            for call in batch:
                function(*call)
            if not host_only:
                wait()
            times[name].append((clock() - start) / len(batch) * 1e6)
    return {name: batches[WARM_UP // BATCH :] for name, batches in times.items()}


def report(title: str, times: Mapping[str, list[float]]) -> None:
    columns = (f"{name} {statistics.mean(each):.1f} ({statistics.median(each):.1f})" for name, each in times.items())
    print(f"{title:58}", "   ".join(columns), flush=True)


def products(pool: Any, longest: int, count: int, multiple: int = 1) -> Iterator[Call]:
    """Distinct shapes, as views of one buffer, so that the operands stay in the caches."""
    side = longest // multiple
    for number in random.Random(longest).sample(range(side**3), min(count + WARM_UP, side**3)):
        m, n, k = (multiple * (1 + number // side**place % side) for place in range(3))
        yield PRODUCT, pool[: m * k].reshape(m, k), pool[: k * n].reshape(k, n)


def numpy_loops(count: int) -> None:
    def planned(spec: str, a: Any, b: Any) -> Any:
        return tw.einsum(spec, a, b, dtype=a.dtype)

    for dtype, longest in itertools.product((np.float32, np.float64), (22, 32, 64)):
        calls = list(products(np.ones(longest**2, dtype), longest, count))
        functions: dict[str, Callable[..., Any]] = {"np.einsum": np.einsum, "tw.einsum": tw.einsum}
        title = f"NumPy {dtype.__name__}, m, n and k up to {longest}"
        report(title, microseconds(functions, calls, lambda: None, host_only=True))
    calls = list(products(np.ones(32**2, np.float32), 32, count))
    report(
        "NumPy float32, up to 32, with a plan for each",
        microseconds({"tw.einsum": planned}, calls, lambda: None, host_only=True),
    )


def torch_loops(torch: Any, device: str, count: int, wait: Callable[[], None]) -> None:
    cases = [(torch.float32, 32, 1)]
    if device != "cpu":
        cases += [(torch.float32, 512, 1), (torch.float16, 512, 1), (torch.bfloat16, 2048, 8)]
    for dtype, longest, multiple in cases:
        calls = list(products(torch.ones(longest**2, dtype=dtype, device=device), longest, count, multiple))
        title = f"PyTorch {str(dtype)[6:]}, up to {longest} in steps of {multiple}, host time"
        report(title, microseconds({"torch.einsum": torch.einsum, "tw.einsum": tw.einsum}, calls, wait, host_only=True))
    report(
        "The last of those again and again",
        microseconds({"tw.einsum": tw.einsum}, [calls[-1]] * 2 * WARM_UP, wait, host_only=True),
    )


def attention(einsum: Callable[..., Any]) -> Callable[..., Any]:
    return lambda q, k, v: einsum("bhqt,bhtd->bhqd", einsum("bhqd,bhtd->bhqt", q, k), v)


def decoding(torch: Any, device: str, steps: int, wait: Callable[[], None]) -> None:
    """Attention's two products for one new token, over a cache that grows by one key in each step."""
    dtype = torch.float32 if device == "cpu" else torch.bfloat16
    functions = {
        "torch.matmul": lambda q, k, v: q @ k.mT @ v,
        "torch.einsum": attention(torch.einsum),
        "tw.einsum": attention(tw.einsum),
    }
    for batch, heads, width in [(1, 12, 64), (1, 32, 128)] + [(8, 32, 128)] * (device != "cpu"):
        q = torch.randn(batch, heads, 1, width, dtype=dtype, device=device)
        k, v = torch.randn(2, batch, heads, steps, width, dtype=dtype, device=device)
        warm_up = random.Random(0).choices(range(1, steps + 1), k=WARM_UP)
        calls = [(q[:, 1:], k[:, 1:, :t], v[:, 1:, :t]) for t in warm_up]
        calls += [(q, k[:, :, :t], v[:, :, :t]) for t in range(1, steps + 1)]
        title = f"Decoding {steps} steps, {batch} x {heads} heads of {width}, {str(dtype)[6:]}"
        report(title, microseconds(functions, calls, wait, host_only=False))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.shapes", description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu", help="of the PyTorch tensors")
    parser.add_argument("--count", type=int, default=10_000, help="distinct shapes in a loop")
    parser.add_argument("--steps", type=int, default=1000, help="the longest key length")
    arguments = parser.parse_args()
    print("Microseconds a call: the mean and, in brackets, the median")
    if arguments.device == "cpu":
        numpy_loops(arguments.count)
    try:
        import torch
    except ImportError:
        print("PyTorch is not installed, so the rest is left out")
        return
    wait = torch.cuda.synchronize if arguments.device == "cuda" else lambda: None
    torch_loops(torch, arguments.device, arguments.count, wait)
    decoding(torch, arguments.device, arguments.steps, wait)


if __name__ == "__main__":
    main()
