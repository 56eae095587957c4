"""The cases of a workload file."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import tilewright

WORKLOADS = Path(__file__).parent / "workloads"
SCALARS = {"alpha": 0.5, "beta": 2.0}

# A product of 8-bit values is rarely stored in 8 bits.
_WIDER_OUTPUT = {"i8": "i32", "e4m3": "bf16", "e5m2": "bf16", "e4m3fnuz": "bf16", "e5m2fnuz": "bf16"}


@dataclass(frozen=True)
class Case:
    workload: str
    number: int  # among the file's problems, from 1
    dtype: str
    problem: tilewright.Problem
    routing: str = "even"  # how a grouped product's rows are dealt

    @property
    def text(self) -> str:
        """What tells it from other cases in the results."""
        return f"{self.problem}  # {self.routing}" if self.is_grouped else str(self.problem)

    @property
    def is_grouped(self) -> bool:
        return "offsets" in self.tensors

    @property
    def operation(self) -> str:
        return "grouped" if self.is_grouped else self.problem.operation

    @property
    def tensors(self) -> Mapping[str, tilewright.Tensor]:
        return self.problem.tensors

    @property
    def input_names(self) -> list[str]:
        return [name for name in self.tensors if name != "e"]

    @property
    def d_names(self) -> list[str]:
        return [name for name in self.tensors if name[0] == "d"]

    @property
    def is_sum(self) -> bool:
        """Of products, or of one operand."""
        return self.problem.operation in ("contraction", "reduce")

    @property
    def is_product(self) -> bool:
        return self.is_sum and "b" in self.tensors

    @property
    def spec(self) -> str:
        inputs = ",".join(self.tensors[name].modes for name in "ab" if name in self.tensors)
        return f"{inputs}->{self.tensors['e'].modes}"

    @property
    def lengths(self) -> dict[str, int]:
        return {m: n for tensor in self.tensors.values() for m, n in zip(tensor.modes, tensor.shape, strict=True)}

    @property
    def terms(self) -> int:
        """In the sum of one element of E."""
        kept = "".join(self.tensors[name].modes for name in ("e", "offsets") if name in self.tensors)
        return math.prod(length for mode, length in self.lengths.items() if mode not in kept)

    def key(self, name: str) -> str | None:
        """The value of a key of the text form, such as "epilogue" or "a.op"."""
        found = re.search(rf"\s{re.escape(name)}=(\S+)", str(self.problem))
        return found[1] if found else None

    @property
    def scalars(self) -> dict[str, float]:
        op = self.key("epilogue") or self.key("op") or ""
        return SCALARS if "bilinear" in op else {"alpha": SCALARS["alpha"]} if "scale" in op else {}

    @property
    def has_input_ops(self) -> bool:
        return bool(self.key("a.op") or self.key("b.op") or any(tensor.conjugate for tensor in self.tensors.values()))

    @property
    def rows_are_aligned(self) -> bool:
        """Whether every row of every tensor starts on a multiple of 16 bytes."""
        return all(
            stride == 1 or length == 1 or stride * item_size(tensor.dtype) % 16 == 0
            for tensor in self.tensors.values()
            for length, stride in zip(tensor.shape, tensor.strides, strict=True)
        )


def item_size(dtype: str) -> int:
    return tilewright.DTYPES[dtype].size


def array_type_name(dtype: str) -> str:
    """The type's name in NumPy or ml_dtypes, in PyTorch and in JAX."""
    return tilewright.DTYPES[dtype].array_name


def make_case(text: str, dtype: str, workload: str = "", number: int = 0) -> Case:
    """`dtype` is the inputs' type, or "INPUT:OUTPUT". A type that the text names overrules it, and labels the case."""
    inputs, colon, output = dtype.partition(":")
    problem = tilewright.Problem(text, inputs)
    if re.search(r"\sdtype=", text, re.IGNORECASE):
        dtype = problem.tensors["a"].dtype + colon + output
    if not output and problem.operation in ("contraction", "reduce"):
        output = _WIDER_OUTPUT.get(problem.tensors["a"].dtype, "")
    if output and "e.dtype=" not in text.lower():
        problem = tilewright.Problem(f"{text} e.dtype={output}", inputs)
    return Case(workload, number, dtype, problem)


def find(workload: str) -> Path:
    """`workload` is a path, or the name of a file in bench/workloads."""
    path = Path(workload) if Path(workload).is_file() else WORKLOADS / f"{workload.removesuffix('.txt')}.txt"
    if not path.is_file():
        raise ValueError(f"{workload} is neither a file nor a workload in {WORKLOADS}")
    return path


def load(workload: str, dtype: str, routing: str = "even") -> Iterator[Case]:
    path = find(workload)
    for number, text in enumerate(tilewright.read_workload(path, dtype.partition(":")[0]), 1):
        try:
            yield replace(make_case(text, dtype, path.stem, number), routing=routing)
        except tilewright.Error as error:
            raise ValueError(f"{path}, case {number}: {error}") from error


def parse_numbers(text: str) -> list[range]:
    """From "1,4-7"."""
    if not re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", text):
        raise ValueError(f"{text!r} is not a list of case numbers such as 1,4-7")
    bounds = [part.split("-") for part in text.split(",")]
    return [range(int(bound[0]), int(bound[-1]) + 1) for bound in bounds]


def select(cases: Sequence[Case], numbers: Sequence[range], pattern: str, most_flops: float, every: int) -> list[Case]:
    return [
        case
        for case in cases
        if (not numbers or any(case.number in wanted for wanted in numbers))
        and re.search(pattern, str(case.problem))
        and case.problem.flops <= most_flops
    ][::every]
