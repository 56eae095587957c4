"""Plans, and the host reference, which runs on the same arguments."""

import functools
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_int64, pointer
from typing import Any, Never, Unpack

from . import _matching
from . import _structs as c
from ._call import Array, d_tensors, set_scalars, too_many_arguments
from ._devices import device_id, open_device
from ._errors import ArgumentError, Error
from ._library import Handle, check, decode, lib
from ._options import Options, call_with_options, in_range
from ._problem import Problem, as_problem
from ._registry import instance_name

_CACHED_LAYOUTS = 1024  # a range has one for each length
_OF_THIS_PROCESS = ("stream", "progress", "again", "exhaustive", "verify")  # options that a pickled plan drops


class Plan:
    """A problem bound to an instance on a device, made once and run often, from any thread."""

    def __init__(self, problem: Problem | str, device: str | None = None, **options: Unpack[Options]) -> None:
        """The device is by default that of the problem's arrays, or else the first usable GPU, or else the CPU."""
        self._problem = as_problem(problem, batch_invariant=options.get("batch_invariant", False))
        name = device or self._problem._device
        self._device = device_id(name)
        self._options = {key: value for key, value in options.items() if key not in _OF_THIS_PROCESS}
        self._handle = Handle(lib.tw_plan_destroy)
        handles = open_device(name), self._problem._handle
        call_with_options(options, lambda native: lib.tw_plan_create(*handles, native, self._handle))
        self._workspace_size: int = lib.tw_plan_workspace_size(self._handle)
        target = _matching.Target(self._problem, lib.tw_plan_run, self._handle, self._workspace_size, self._device)
        self._prepare = functools.lru_cache(_CACHED_LAYOUTS)(functools.partial(_matching.prepare, target))

    @property
    def problem(self) -> Problem:
        return self._problem

    @property
    def device(self) -> str:
        return self._device

    @property
    def instance(self) -> str | None:
        """The name of the instance that it picked, or None if the output has no elements."""
        return instance_name(lib.tw_plan_instance(self._handle)) or None

    @property
    def choice(self) -> str:
        return decode(lib.tw_plan_choice(self._handle))

    @property
    def workspace_size(self) -> int:
        return self._workspace_size

    def run(
        self, a: Array, b: Any = None, *extra: Never, out: Any = None, d: Any = (), offs: Any = None, **scalars: Any
    ) -> Array:
        """Runs on arrays with the problem's layouts, in the current stream. A range takes its length from them.
        Beside the scalars, keywords give a linear problem its ids, weights, b_scales and so on."""
        if extra:
            raise too_many_arguments()
        return _matching.run(self._problem, self._prepare, (a, b, *d_tensors(d)), offs, out, scalars)

    def bind(
        self,
        a: int | None,
        b: int | None = None,
        out: int | None = None,
        *,
        d: Sequence[int | None] = (),
        offs: int | None = None,
        workspace: int | None = None,
        workspace_size: int | None = None,
        stream: int | None = None,
        length: int | Mapping[str, int] | None = None,
        **scalars: Any,
    ) -> Callable[[], None]:
        """A call of tw_plan_run on these raw addresses, with all of its set-up done. The caller keeps the memory alive.
        A `workspace` with no size is taken to have the plan's. With several ranges, `length` has each one's by its
        letter."""
        if workspace_size is None:
            workspace_size = self._workspace_size if workspace else 0
        args = c.RunArgs(c.RUN_ARGS_SIZE, a, b, e=out, offsets=offs, workspace=workspace, stream=stream)
        args.workspace_size = in_range("workspace_size", workspace_size, 64)
        for name, address in zip(c.TENSOR_NAMES[2:], d_tensors(d), strict=False):
            setattr(args, name, address)
        for name in scalars.keys() & c.SIDE_NAMES:
            setattr(args, name, scalars.pop(name))
        if length is not None:
            args.length = _lengths(self._problem, length)
        set_scalars(args, scalars)
        run, handle, address_of_args = lib.tw_plan_run, self._handle, pointer(args)

        def bound() -> None:
            if status := run(handle, address_of_args):
                check(status)

        return bound

    def launch(self, *addresses: int | None, **arguments: Any) -> None:
        """Runs once on raw addresses. The arguments are those of `bind`."""
        self.bind(*addresses, **arguments)()

    def verify(self) -> None:
        """Runs on buffers of its own, and raises Error if the result differs from the reference's."""
        call_with_options({}, lambda native: lib.tw_plan_verify_with_progress(self._handle, native.progress, None))

    def __reduce__(self) -> tuple[Any, ...]:
        pick = {} if self._problem.ranges or not self.instance else {"instance": self.instance, "choice": self.choice}
        return _plan_again, (self._problem, self._device, self._options, pick)

    def __repr__(self) -> str:
        return f"Plan({str(self.problem)!r}, {self.device!r}, instance={self.instance!r}, choice={self.choice!r})"


def _plan_again(problem: Problem, device: str, options: Any, pick: Any) -> Plan:
    """With the same instance and choice, and so the same bits, wherever this machine and build have them."""
    try:
        return Plan(problem, device, **options | pick)
    except Error:
        return Plan(problem, device, **options)


def _lengths(problem: Problem, length: int | Mapping[str, int]) -> Any:
    if not isinstance(length, Mapping) and len(problem.ranges) <= 1:
        return pointer(c_int64(in_range("length", length, 63)))
    if not isinstance(length, Mapping) or length.keys() != problem.ranges.keys():
        raise ArgumentError(f"length is {length}, but it must give each of the ranges {list(problem.ranges)} by name")
    return (c_int64 * len(length))(*(in_range(mode, length[mode], 63) for mode in problem.ranges))


def _run_reference(problem: Handle, args: c.RunArgs) -> int:
    call_with_options({}, lambda native: lib.tw_reference_run_with_progress(problem, args, native.progress, None))
    return 0


def reference(
    problem: Problem | str,
    a: Array,
    b: Any = None,
    *extra: Never,
    out: Any = None,
    d: Any = (),
    offs: Any = None,
    **scalars: Any,
) -> Array:
    """What Plan.run should give: computed plainly in double precision, from arrays in host memory, and rounded once."""
    if extra:
        raise too_many_arguments()
    problem = as_problem(problem)
    target = _matching.Target(problem, _run_reference, problem._handle, 0, "cpu")
    return _matching.run(
        problem, functools.partial(_matching.prepare, target), (a, b, *d_tensors(d)), offs, out, scalars
    )
