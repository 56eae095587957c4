"""A GPU copy kernel."""

from typing import Any

import triton
import triton.language as tl


@triton.jit(do_not_specialize=["count"])  # type: ignore[untyped-decorator]
def _copy(to, source, count, block: tl.constexpr):  # type: ignore[no-untyped-def]
    offsets = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    inside = offsets < count // 4 * 4
    tl.store(to + offsets, tl.load(source + offsets, mask=inside), mask=inside)


def copy(to: Any, source: Any, block: int, warps: int) -> None:
    """Of 32-bit words, whose count is a multiple of 4."""
    _copy[(triton.cdiv(to.numel(), block),)](to, source, to.numel(), block, num_warps=warps)
