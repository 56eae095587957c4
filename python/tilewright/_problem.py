"""Problems: what to compute, apart from any device or buffer."""

from __future__ import annotations

import ctypes
import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Never

from . import _structs as c
from ._call import d_tensors, make_key, read_key, too_many_arguments
from ._coded import Coded
from ._describe import Request, describe
from ._describe_linear import describe_linear, product_request
from ._errors import ArgumentError, would_round
from ._library import Handle, check, decode, dtype_code, dtype_name, encode, lib

_RANGE = re.compile(r" (\w)=(\d+)\.\.(\d+)")
_INVARIANT = " batch_invariant=1"


@dataclass(frozen=True)
class Tensor:
    """One tensor of a problem. To hold it, allocate `span_bytes` and point `origin_bytes` into them."""

    dtype: str
    modes: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    conjugate: bool
    is_output: bool  # this input is E itself
    span_bytes: int
    origin_bytes: int
    blocks: tuple[int, ...] = ()  # of scales or zero points: how many elements share one, along each mode


class Problem:
    """A checked problem. str() gives its text form."""

    def __init__(self, text: str, dtype: object = None) -> None:
        """Reads the text form, such as "contraction mk,kn->mn m=4 n=5 k=6". `dtype` serves if the text gives none."""
        self._device: str | None = None
        self._handle = Handle(lib.tw_problem_destroy)
        check(
            lib.tw_problem_parse_as(
                encode(text), dtype_code(dtype or getattr(text, "dtype", None) or "f32"), self._handle
            )
        )

    @staticmethod
    def from_arrays(
        operation: str,
        spec: str,
        a: Any,
        b: Any = None,
        *extra: Never,
        out: Any = None,
        d: Any = (),
        op: str | None = None,
        a_op: str | None = None,
        b_op: str | None = None,
        conjugate: Sequence[str] = (),
        dtype: object = None,
        compute: object = None,
        batch_invariant: bool = False,
        gate: str | None = None,
        interleaved: bool | None = None,
    ) -> Problem:
        """A "contraction", "transpose", "elementwise" or "reduce" problem with these arrays' layouts, planned by
        default for their device. `op` is the epilogue or the operation's op, and the rest are as for einsum."""
        if extra:
            raise too_many_arguments()
        if gate or isinstance(a, Coded) or isinstance(b, Coded):
            if operation != "contraction" or a_op or b_op or conjugate:
                raise ArgumentError("only a contraction with no input ops has a gate or a quantised operand")
            options: dict[str, Any] = {"dtype": dtype, "compute": compute, "batch_invariant": batch_invariant}
            linear, inputs = product_request(
                spec, a, b, d_tensors(d), epilogue=op, gate=gate, interleaved=interleaved, **options
            )
            arrays = read_key(make_key((*inputs, out)))
            return from_desc(describe_linear(linear, arrays).desc, arrays.device)
        arrays = read_key(make_key((a, b, *d_tensors(d), out)))
        request = Request(operation, spec, op, a_op, b_op, conjugate, dtype, compute, batch_invariant)
        desc, _, needs_whole_scalars = describe(request, arrays)
        if needs_whole_scalars:
            raise would_round("the problem's scalars may be fractions, but out holds integers")
        return from_desc(desc, arrays.device)

    @functools.cached_property
    def _info(self) -> c.ProblemInfo:
        info = c.ProblemInfo()
        check(lib.tw_problem_get_info(self._handle, info))
        return info

    @property
    def operation(self) -> str:
        return decode(lib.tw_op_name(self._info.op))

    @property
    def compute(self) -> str:
        return dtype_name(self._info.compute)

    @property
    def flops(self) -> float:
        return float(self._info.flops)

    @property
    def bytes(self) -> float:
        """With each element read or written once."""
        return float(self._info.bytes)

    @functools.cached_property
    def tensors(self) -> Mapping[str, Tensor]:
        """By name, such as "a", "d0", "e", "offsets" or "b_scales", with a range at its longest."""
        found = ((name, self._tensor(index)) for index, name in enumerate((*c.TENSOR_NAMES, *c.SIDE_NAMES)))
        return MappingProxyType({name: tensor for name, tensor in found if tensor})

    @functools.cached_property
    def _has_scales(self) -> bool:
        return any(name.endswith("_scales") for name in self.tensors)

    @functools.cached_property
    def ranges(self) -> Mapping[str, range]:
        """The lengths of each mode that is a range, in the order of their letters."""
        found = sorted(_RANGE.findall(str(self)))
        return MappingProxyType({mode: range(int(shortest), int(longest) + 1) for mode, shortest, longest in found})

    def _tensor(self, index: int) -> Tensor | None:
        info = c.TensorInfo()
        if (status := lib.tw_problem_get_tensor(self._handle, index, info)) == c.ERROR_NOT_FOUND:
            return None
        check(status)
        return Tensor(
            dtype=dtype_name(info.dtype),
            modes="".join(map(chr, info.modes[: info.rank])),
            shape=tuple(info.lengths[: info.rank]),
            strides=tuple(info.strides[: info.rank]),
            conjugate=bool(info.flags & c.TENSOR_CONJUGATE),
            is_output=bool(info.flags & c.TENSOR_IS_E),
            span_bytes=info.span_bytes,
            origin_bytes=info.origin_bytes,
            blocks=tuple(info.blocks[: info.rank]) if index > len(c.TENSOR_NAMES) else (),
        )

    def __str__(self) -> str:
        text = ctypes.create_string_buffer(lib.tw_problem_format(self._handle, None, 0) + 1)
        lib.tw_problem_format(self._handle, text, len(text))
        return decode(text.value)

    def __repr__(self) -> str:
        return f"Problem({str(self)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, (str(self),), {"_device": self._device}


def from_desc(desc: c.ProblemDesc, device: str) -> Problem:
    problem = Problem.__new__(Problem)
    problem._device, problem._handle = device, Handle(lib.tw_problem_destroy)
    check(lib.tw_problem_create(desc, problem._handle))
    return problem


def as_problem(problem: Problem | str, *, batch_invariant: bool = False) -> Problem:
    given = problem if isinstance(problem, Problem) else Problem(problem)
    if not batch_invariant or str(given).endswith(_INVARIANT):
        return given
    invariant = Problem(str(given) + _INVARIANT)
    invariant._device = given._device
    return invariant


def at_lengths(problem: Problem, lengths: Mapping[str, int]) -> Problem:
    """A problem with ranges, at one length of each."""
    return Problem(_RANGE.sub(lambda found: f" {found[1]}={lengths[found[1]]}", str(problem)))
