"""CDNA 4's loads into LDS, transposing reads and f8f6f4 instructions.

The expected layouts are those of Composable Kernel: the quads of load_tile_transpose.hpp, and the register maps of
test/mx_mfma_op.
"""

from functools import cache

import ml_dtypes
import numpy as np
import pytest

from tests.emulator.inside import gpu

DIRECT = '#include "amd_gemm/barrier.h"\n#include "amd_gemm/direct.h"\n'
CHUNKS = np.arange(1, 2 * 128 * 4 + 1, dtype=np.uint32).reshape(2, 128, 4)
FETCHES = """
    TWK_SHARED twk_u32x4 lds[2][128];
    const twk_u32 thread = twk_thread();
    const auto fetch = [&](int half, int bytes = 4096) {
        char *to = (char *)&lds[half][thread / 64 * 64];
        twk_buffer_fetch(to, (twk_u64)args.x, bytes, 0x20000, 2048 * half + 16 * thread);
    };
    const auto keep = [&](int half) { ((twk_u32x4 *)args.y)[thread] = lds[half][127 - thread]; };
"""


def run(body, *arrays, arch="gfx950", threads=64):
    return gpu.Module(arch, DIRECT + gpu.kernel(body)).run(*arrays, threads=threads)


def kept(body, **options):
    return run(FETCHES + body, CHUNKS, np.zeros_like(CHUNKS[0]), threads=128, **options)[1][::-1]


def test_a_counted_wait_covers_the_older_load():
    body = "fetch(0); fetch(1); twk_fetch_barrier<1>(); keep(0); twk_fetch_barrier<0>();"
    np.testing.assert_array_equal(kept(body), CHUNKS[0])


def test_a_load_that_is_out_of_range_writes_zeros():
    result = kept("fetch(0, 48); twk_fetch_barrier<0>(); keep(0);")
    assert (result[:3] == CHUNKS[0, :3]).all() and not result[3:].any()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("fetch(0); twk_lds_barrier(); keep(0); twk_fetch_barrier<0>();", "before a wait"),
        ("fetch(0); fetch(1); twk_fetch_barrier<1>(); keep(1); twk_fetch_barrier<0>();", "before a wait"),
        ("fetch(0); lds[0][thread] = 0; twk_fetch_barrier<0>();", "before a wait"),
        ("fetch(0); twk_lds_barrier(); __builtin_amdgcn_s_waitcnt(0); keep(0);", "before a wait"),
        ("fetch(0); twk_fetch_barrier<0>(); keep(0); fetch(0); twk_fetch_barrier<0>();", "race in shared memory"),
        ("fetch(0);", "ends with a load into LDS in flight"),
        ("twk_buffer_fetch((char *)&lds[0][thread], (twk_u64)args.x, 16, 0x20000, 0);", "one address for the whole"),
        ("twk_read_transposed<2>((char *)lds + 4);", "not aligned to 8 bytes"),
        ("if (thread) twk_read_transposed<2>((char *)lds);", "only 63 lanes"),
    ],
)
def test_a_misuse_is_a_fault(body, message, capfd):
    with pytest.raises(gpu.Fault):
        kept(body)
    assert message in capfd.readouterr().err


def test_older_arches_have_no_wide_load_into_lds(capfd):
    with pytest.raises(gpu.Fault):
        kept("fetch(0);", arch="gfx942")
    assert "no 16-byte loads into LDS" in capfd.readouterr().err


@pytest.mark.parametrize("dtype", [np.uint16, np.uint8])
def test_a_transposing_read_gives_each_lane_a_column(dtype):
    size = np.dtype(dtype).itemsize
    matrices = np.random.default_rng(0).integers(0, 256, (4, 8 // size, 16)).astype(dtype)
    body = f"""
        TWK_SHARED twk_u32x2 lds[64];
        lds[63 - twk_thread()] = ((twk_u32x2 *)args.x)[twk_thread()];
        ((twk_u32x2 *)args.x)[twk_thread()] = twk_read_transposed<{size}>((char *)&lds[63 - twk_thread()]);"""
    np.testing.assert_array_equal(run(body, matrices)[0].ravel(), matrices.transpose(0, 2, 1).ravel())


E4M3, E5M2, E2M1 = 0, 1, 4
FORMATS = {E4M3: ml_dtypes.float8_e4m3fn, E5M2: ml_dtypes.float8_e5m2, E2M1: ml_dtypes.float4_e2m1fn}
VALUES = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.5, -1, -1.5, -2, -3, -4, -6])  # that every format holds

# For each group of lanes, the first k of its registers 0-3 and of its registers 4-7.
FIRST_KS_OF_8_BITS = {16: [(0, 64), (16, 80), (32, 96), (48, 112)], 32: [(0, 32), (16, 48)]}


def to_registers(matrix, code):
    codes = matrix.astype(FORMATS[code]).view(np.uint8)
    if code == E2M1:
        blocks = np.split(codes[:, 0::2] | codes[:, 1::2] << 4, 64 // len(matrix), axis=1)
        return np.pad(np.concatenate(blocks), [(0, 0), (0, 16)], constant_values=0xFF)
    return np.block([[codes[:, k : k + 16] for k in firsts] for firsts in FIRST_KS_OF_8_BITS[len(matrix)]])


@cache
def multiplier(size):
    """The scales of A are byte 1 of their register, and those of B byte 2."""
    call = (
        f"__builtin_amdgcn_mfma_scale_f32_{size}x{size}x{2048 // size}_f8f6f4(in[0], in[64], c, formats[0], formats[1]"
    )
    opening = f"""
        const twe_i32x8 *in = (twe_i32x8 *)args.x + twk_thread();
        const int *scales = (int *)args.y + twk_thread(), *formats = (int *)args.z;
        auto &c = ((twe_f32x{size * size // 64} *)args.w)[twk_thread()];"""
    scaled = gpu.kernel(f"{opening} c = {call}, 1, scales[0], 2, scales[64]);", "scaled")
    return gpu.Module("gfx950", scaled + gpu.kernel(f"{opening} c = {call}, 0, 0, 0, 0);", "unscaled"))


def multiply(name, inputs, formats, exponents):
    """Gives 1 + A B^T."""
    size = inputs.shape[1]
    registers = np.stack([to_registers(*each) for each in zip(inputs, formats, strict=True)])
    scales = (exponents.transpose(0, 2, 1).reshape(2, 64) << np.array([[8], [16]])).astype(np.int32)
    sums = np.ones((64 // size, size, size * size // 256, 4), np.float32)
    result = multiplier(size).run(registers, scales, np.int32(formats), sums, name=name)[3]
    return result.transpose(2, 0, 3, 1).reshape(size, size)


@pytest.mark.parametrize("size", [16, 32])
@pytest.mark.parametrize("formats", [(E4M3, E4M3), (E5M2, E4M3), (E2M1, E2M1), (E4M3, E2M1), (E2M1, E5M2)])
def test_each_block_of_32_has_its_scale(size, formats):
    random = np.random.default_rng(size)
    inputs = random.choice(VALUES, (2, size, 2048 // size))
    exponents = random.integers(126, 130, (2, size, 64 // size))
    a, b = inputs * np.repeat(2.0 ** (exponents - 127), 32, axis=2)
    np.testing.assert_array_equal(multiply("scaled", inputs, formats, exponents), 1 + a @ b.T)
    np.testing.assert_array_equal(multiply("unscaled", inputs, formats, exponents), 1 + inputs[0] @ inputs[1].T)


def test_a_scale_of_255_is_nan_and_a_variable_scale_of_0_is_tiny():
    exponents = np.full((2, 16, 4), 127)
    exponents[0, 0, 3], exponents[0, 1] = 255, 0
    result = multiply("scaled", np.ones((2, 16, 128)), (E2M1, E2M1), exponents)
    np.testing.assert_array_equal(result[:3, 0], [np.nan, 1, 129])
