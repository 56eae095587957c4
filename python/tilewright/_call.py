"""Runs a problem on arrays. This is the path whose microseconds count, so all that depends only on the arrays' layouts
is left to a `prepare` function, which the caller caches."""

from collections.abc import Callable, Mapping, Sequence
from ctypes import c_double
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

from ._devices import open_device
from ._errors import ArgumentError, would_round
from ._kinds import Kind, Layout, kind_of
from ._kinds.kind import host_workspace
from ._library import check, encode, lib
from ._structs import MAX_D, RUN_ARGS_SIZE, SIDE_NAMES, NamedScalar, RunArgs

_FULL_ALIGNMENT = 16
BUILT_IN_SCALARS = frozenset(("alpha", "beta", "a_scale", "b_scale"))
_SIDES = 2 + MAX_D  # where SIDE_NAMES start among the inputs
_Pair = c_double * 2

Array = TypeVar("Array")


class Prepared(NamedTuple):
    function: Callable[[Any, RunArgs], int]  # tw_plan_run or tw_reference_run
    handle: object
    workspace_size: int
    device: str
    kind: Kind
    new_result: Callable[[Any], Any] | None
    check_mode: Callable[[], None] | None
    whole_only: bool  # a fractional scalar would be lost in an integer result
    length: object = None


class Arrays(NamedTuple):
    """The arrays of a call, apart from their addresses."""

    inputs: list[Layout | None]
    out: Layout | None
    kind: Kind
    device: str
    default_float: str
    has_numpy_dtypes: bool
    check_mode: Callable[[], None] | None
    sides: Mapping[str, Layout] = MappingProxyType({})

    @property
    def offsets(self) -> Layout | None:
        return self.sides.get("offsets")


def call(
    prepare: Callable[..., Prepared],
    request: object,
    inputs: Sequence[Array],
    out: Any,
    scalars: Any,
    *,
    is_new: bool = False,
) -> Array:
    """`inputs` are A, B, the D tensors and perhaps SIDE_NAMES, with None for one that is absent. `prepare` is given
    `request`, the pointers' alignment, and a key that `read_key` understands. If `is_new`, no one has seen `out`."""
    key: list[Any] = []
    owners, addresses, address_bits = [], [0] * _SIDES, _FULL_ALIGNMENT
    sides = []
    for index, array in enumerate(inputs):
        if array is None:
            key.append(None)
            continue
        signature, address, owner = kind_of(array.__class__).view(array)
        key.append(signature)
        owners.append(owner)
        if index < _SIDES:
            addresses[index] = address
            address_bits |= address
        else:
            sides.append((SIDE_NAMES[index - _SIDES], address))
    signature = None
    if out is not None:
        out_kind = kind_of(out.__class__)
        signature, out_address, owner = out_kind.view(out) if is_new else out_kind.output_view(out)
        address_bits |= out_address
    prepared = prepare(request, address_bits & -address_bits, *key, signature)
    function, handle, workspace_size, device, kind, new_result, check_mode, whole_only, length = prepared
    if check_mode:
        check_mode()
    if new_result:
        out = new_result(inputs[0])
        out_address = kind.address(out)

    args = RunArgs(RUN_ARGS_SIZE, *addresses, out_address)
    on_gpu = device != "cpu"
    if on_gpu:
        args.stream = kind.stream(device)
    if workspace_size:
        args.workspace, _owner = (
            kind.workspace(device, workspace_size, out) if on_gpu else host_workspace(workspace_size)
        )
        args.workspace_size = workspace_size
    if scalars:
        set_scalars(args, scalars, whole_only)
    for name, address in sides:
        setattr(args, name, address)
    if length:
        args.length = length
    if status := function(handle, args):
        check(status)
    if not new_result:
        out_kind.mark_written(out)
    if on_gpu and kind.waits:
        check(lib.tw_device_synchronize(open_device(device), args.stream))
    return out  # type: ignore[no-any-return]


def make_key(arrays: Sequence[Any]) -> list[Any]:
    """For the inputs, then `out`."""
    return [None if array is None else kind_of(array.__class__).view(array)[0] for array in arrays]


def read_key(key: Sequence[Any]) -> Arrays:
    """On a GPU the arrays must be of one kind, since each library has its own current stream."""
    layouts = [signature and signature[0].layout(signature) for signature in key]
    given = [(signature[0], layout.device) for signature, layout in zip(key, layouts, strict=True) if layout]
    if not given:
        raise TypeError("expected an array, not None")
    first_kind, first_device = given[0]
    for kind, device in given:
        if device != first_device:
            raise ArgumentError(f"the arrays are on both {first_device} and {device}")
        if device != "cpu" and kind is not first_kind:
            raise ArgumentError(f"{first_kind.name} and {kind.name} arrays cannot be mixed on a GPU; use from_dlpack")
    default_float = first_kind.default_float(next(filter(None, key)))
    has_numpy_dtypes = any(kind.has_numpy_dtypes for kind, _ in given)
    check_mode = next((kind.check_mode for kind, _ in given if kind.check_mode), None)
    *inputs, out = layouts
    sides = {name: layout for name, layout in zip(SIDE_NAMES, inputs[_SIDES:], strict=False) if layout}
    is_padded, inputs = len(inputs) > _SIDES, inputs[:_SIDES]
    while is_padded and inputs and inputs[-1] is None:
        inputs.pop()
    return Arrays(inputs, out, first_kind, first_device, default_float, has_numpy_dtypes, check_mode, sides)


def with_sides(inputs: Sequence[Array], **sides: Any) -> Sequence[Array]:
    listed = [sides.get(name) for name in SIDE_NAMES]
    while listed and listed[-1] is None:
        listed.pop()
    rest: list[Any] = [None] * (_SIDES - len(inputs)) + listed
    return (*inputs, *rest) if listed else inputs


def too_many_arguments() -> TypeError:
    return TypeError("too many positional arguments: out is keyword-only, as in out=c")


def d_tensors(d: Any) -> Sequence[Any]:
    """Takes one D tensor as well as several."""
    if not isinstance(d, (tuple, list)):
        return (d,)
    if len(d) > MAX_D:
        raise ArgumentError(f"there are {len(d)} D tensors; the limit is {MAX_D}")
    return d


def set_scalars(args: RunArgs, scalars: Mapping[str, Any], whole_only: bool = False) -> None:
    named = []
    for name, value in scalars.items():
        number = value if isinstance(value, (float, int)) else _number(name, value)
        if whole_only and number.real % 1:
            raise would_round(f"{name} is {number}, but out holds integers")
        if name in BUILT_IN_SCALARS:
            setattr(args, name, _Pair(number.real, number.imag))
        elif number.imag:
            raise ArgumentError(f"the scalar {name!r} must be real")
        else:
            named.append(NamedScalar(encode(name), number.real))
    if named:
        args.scalars, args.scalar_count = (NamedScalar * len(named))(*named), len(named)


def _number(name: str, value: Any) -> complex:
    if not (hasattr(value, "__float__") or hasattr(value, "__complex__")):
        raise TypeError(f"unexpected keyword argument {name!r}: a scalar must be a number, not {type(value).__name__}")
    if hasattr(value, "__dlpack__"):
        kind = kind_of(value.__class__)
        kind.view(value)  # refuses one that is more than its value
        if kind.check_mode:
            kind.check_mode()
    return complex(value)
