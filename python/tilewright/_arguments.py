"""From arrays and scalars to the arguments of one run."""

from collections.abc import Mapping, Sequence
from ctypes import pointer
from typing import Any, NamedTuple

from . import _structs as c
from ._errors import ArgumentError
from ._kinds import Kind, Layout, kind_of
from ._library import encode

FULL_ALIGNMENT = 16
_BUILT_IN_SCALARS = ("alpha", "beta", "a_scale", "b_scale")


class Seen(NamedTuple):
    """An array as one call sees it."""

    kind: Kind
    layout: Layout
    address: int
    owner: object


def see(array: Any, *, output: bool = False) -> Seen:
    kind = kind_of(array.__class__)
    signature, address, owner = kind.output_view(array) if output else kind.view(array)
    return Seen(kind, kind.layout(signature), address, owner)


def common_device(kinds: Sequence[Kind], layouts: Sequence[Layout]) -> str:
    """On a GPU the arrays must also be of one kind, since each library has its own current stream."""
    device = layouts[0].device
    for kind, layout in zip(kinds, layouts, strict=True):
        if layout.device != device:
            raise ArgumentError(f"the arrays are on both {device} and {layout.device}")
        if device != "cpu" and kind is not kinds[0]:
            raise ArgumentError(f"{kinds[0].name} and {kind.name} arrays cannot be mixed on a GPU; use from_dlpack")
    return device


def set_scalars(args: c.RunArgs, scalars: Mapping[str, complex]) -> None:
    named = []
    for name, value in scalars.items():
        number = _number(name, value)
        if name in _BUILT_IN_SCALARS:
            setattr(args, name, pointer(c.Scalar(number.real, number.imag)))
        elif number.imag:
            raise ArgumentError(f"the scalar {name!r} must be real")
        else:
            named.append(c.NamedScalar(encode(name), number.real))
    if named:
        args.scalars, args.scalar_count = (c.NamedScalar * len(named))(*named), len(named)


def _number(name: str, value: Any) -> complex:
    if not (hasattr(value, "__float__") or hasattr(value, "__complex__") or isinstance(value, complex)):
        raise TypeError(f"unexpected keyword argument {name!r}: a scalar must be a number, not {type(value).__name__}")
    return complex(value)
