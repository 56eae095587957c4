"""Bounds: of buffers, of allocations, and those that the sanitizers keep."""

import os

import numpy as np
import pytest

from tests.emulator.inside import gpu

GFX9_FLAGS = 0x00020000
BYTES = np.arange(1, 33, dtype=np.uint8)
ACCESS = """
    const int *given = (const int *)args.z;
    const auto buffer = __builtin_amdgcn_make_buffer_rsrc(args.x, 0, given[0], given[1]);
    if (given[4]) __builtin_amdgcn_raw_buffer_store_b128(twk_u32x4(0), buffer, given[2], given[3], 0);
    else *(twk_u32x4 *)args.y = __builtin_amdgcn_raw_buffer_load_b128(buffer, given[2], given[3], 0);"""


def access(records, voffset, soffset=0, *, store=False, flags=GFX9_FLAGS, arch="gfx942"):
    """The 16 bytes loaded from BYTES, or BYTES after storing 16 zeros."""
    given = np.array([records, flags, voffset, soffset, store]).astype(np.int32)
    memory, loaded, _ = gpu.run(ACCESS, BYTES, np.zeros(16, np.uint8), given, arch=arch, threads=1)
    return list(memory if store else loaded)


def fault(capfd, *arguments, **options):
    with pytest.raises(gpu.Fault):
        access(*arguments, **options)
    return capfd.readouterr().err


def test_a_load_may_be_at_any_byte():
    assert access(32, 3) == list(range(4, 20))


def test_each_dword_must_fit_whole():
    assert access(14, 0) == [*range(1, 13), 0, 0, 0, 0]
    assert access(3, 0) == [0] * 16


def test_a_store_is_dropped_dword_by_dword():
    assert access(14, 4, store=True) == [1, 2, 3, 4, *[0] * 8, *range(13, 33)]


def test_the_top_bit_masks_a_lane():
    assert access(32, 0x80000000) == [0] * 16


def test_an_access_that_starts_below_zero_is_refused(capfd):
    assert "wrap around 32 bits" in fault(capfd, 32, -4)
    assert "wrap around 32 bits" in fault(capfd, 32, -1)


def test_the_scalar_offset_must_not_decide_what_is_in_range(capfd):
    assert access(32, 0, 16) == list(range(17, 33))
    assert "depends on the scalar offset 20" in fault(capfd, 32, 0, 20)


def test_a_wide_store_with_a_scalar_offset_is_refused_where_it_can_be_corrupted(capfd):
    assert access(32, 0, 16, store=True, arch="gfx90a") == [*range(1, 17), *[0] * 16]
    assert "wide buffer store has a scalar offset" in fault(capfd, 32, 0, 16, store=True)


def test_rdna_needs_its_own_descriptor(capfd):
    assert access(32, 0, flags=0x31004000, arch="gfx1100") == list(range(1, 17))
    assert "this arch needs 0x31004000" in fault(capfd, 32, 0, arch="gfx1100")


def test_a_buffer_larger_than_its_allocation_guards_nothing(capfd):
    assert "reads 16 bytes at offset 17 of an allocation of 32 bytes" in fault(capfd, 1000, 17)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("((char *)args.x)[32] = 0;", "writes 1 bytes at offset 32 of an allocation of 32 bytes"),
        ("int unused = ((int *)args.x)[-1];", "reads 4 bytes at offset -4"),
        ("char to[9]; __builtin_memcpy(to, (char *)args.x + 24, 9);", "reads 9 bytes at offset 24"),
        ("*(int *)args.y = 0;", "which is not device memory"),
    ],
)
def test_a_plain_access_stays_in_its_allocation(body, message, capfd):
    with pytest.raises(gpu.Fault):
        gpu.run(body, BYTES)
    assert message in capfd.readouterr().err


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("TWK_SHARED int lds[63]; int *at = lds; at[twk_thread()] = 1;", "global-buffer-overflow"),
        ("int registers[63]; int *at = registers; at[twk_thread()] = 1;", "stack-buffer-overflow"),
        ("int wide = (int)twk_thread() * 0x4000000;", "signed integer overflow"),
        ("twk_u32x4 v = *(twk_u32x4 *)((char *)args.x + 4);", "misaligned address"),
    ],
)
def test_the_sanitizers_stop_a_kernel(body, message, capfd):
    module = gpu.Module("gfx942", gpu.kernel(body))
    child = os.fork()
    if child == 0:
        try:
            module.run(BYTES)
        finally:
            os._exit(0)
    assert os.waitpid(child, 0)[1] != 0
    assert message in capfd.readouterr().err
