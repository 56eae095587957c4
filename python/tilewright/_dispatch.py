"""Runs a one-off call through a cached plan. This is the path whose microseconds count."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ._arguments import FULL_ALIGNMENT, common_device, set_scalars
from ._describe import Request, describe
from ._kinds import Kind, kind_of
from ._plan import Plan
from ._problem import from_desc
from ._structs import MAX_D, RUN_ARGS_SIZE, RunArgs

CACHED_PLANS = 1024


class _Prepared(NamedTuple):
    plan: Plan
    kind: Kind
    new_result: Callable[[Any], Any] | None
    absent: tuple[int, ...]  # null pointers for the inputs between the last one given and E


def dispatch(request: tuple[Any, ...], inputs: Sequence[Any], out: Any, scalars: Mapping[str, complex]) -> Any:
    """`request` has the fields of a Request, and `inputs` are the operands, then the D tensors."""
    key: list[Any] = []
    addresses, owners = [], []
    address_bits = FULL_ALIGNMENT
    for array in inputs:
        kind = kind_of(array.__class__)
        signature, address, owner = kind.view(array)
        key += kind, signature
        addresses.append(address)
        owners.append(owner)
        address_bits |= address
    if out is not None:
        kind = kind_of(out.__class__)
        signature, out_address, owner = kind.output_view(out)
        key += kind, signature
        address_bits |= out_address
    plan, kind, new_result, absent = _prepare(request, address_bits & -address_bits, len(inputs), *key)
    if new_result:
        out = new_result(inputs[0])
        out_address = kind.address(out)
    args = RunArgs(RUN_ARGS_SIZE, *addresses, *absent, out_address)
    if scalars:
        set_scalars(args, scalars)
    plan._submit(args, kind, out)
    return out


@functools.lru_cache(maxsize=CACHED_PLANS)
def _prepare(request: tuple[Any, ...], alignment: int, input_count: int, *key: Any) -> _Prepared:
    """`key` alternates the arrays' kinds and signatures, ending with those of `out` if it was given."""
    kinds: Sequence[Kind] = key[::2]
    layouts = [kind.layout(signature) for kind, signature in zip(kinds, key[1::2], strict=True)]
    device = common_device(kinds, layouts)
    out = layouts[-1] if len(layouts) > input_count else None
    desc, result = describe(Request(*request), layouts[:input_count], out)
    stream = None if device == "cpu" else kinds[0].stream(device)
    plan = Plan(from_desc(desc, device), alignment=alignment, stream=stream)
    return _Prepared(plan, kinds[0], None if out else kinds[0].allocator(result), (0,) * (2 + MAX_D - input_count))


def forget_plans() -> None:
    _prepare.cache_clear()
