"""gfx1250 is not in AMD's calculator. These layouts and buffer rules are those of AMD's simulator, rocjitsu."""

import ml_dtypes
import numpy as np
import pytest

from tests.emulator.inside import gpu, memory

FLOATS = {"fp8": ml_dtypes.float8_e4m3fn, "bf8": ml_dtypes.float8_e5m2}
SIGNS, REUSE = "false, a, false, b, 0, c, false, false", "a, b, 0, c, false, false"

# The types of A and B, the vector that holds them, and the builtin's arguments.
INSTRUCTIONS = {
    "f32_16x16x4_f32": (np.float32, np.float32, "f32x2", SIGNS),
    "f32_16x16x32_f16": (np.float16, np.float16, "f16x16", SIGNS),
    "f32_16x16x32_bf16": (ml_dtypes.bfloat16, ml_dtypes.bfloat16, "bf16x16", SIGNS),
    "i32_16x16x64_iu8": (np.int8, np.int8, "i32x8", "true, a, true, b, c, false, false"),
    **{f"f32_16x16x64_{a}_{b}": (FLOATS[a], FLOATS[b], "i32x8", REUSE) for a in FLOATS for b in FLOATS},
}


@pytest.fixture(scope="module")
def module():
    def probe(name, vector, arguments):
        body = f"""
            const auto a = ((twe_{vector} *)args.x)[twk_thread()], b = ((twe_{vector} *)args.y)[twk_thread()];
            auto &c = ((twe_{name[:3]}x8 *)args.z)[twk_thread()];
            c = __builtin_amdgcn_wmma_{name}({arguments});"""
        return gpu.kernel(body, name)

    return gpu.Module("gfx1250", "".join(probe(name, *rest[2:]) for name, rest in INSTRUCTIONS.items()))


def to_lanes(matrix, run):
    """Lanes i and i + 16 share row i, and take `run` elements of it in turn."""
    return matrix.reshape(16, -1, 2, run).transpose(2, 0, 1, 3).reshape(32, -1)


@pytest.mark.parametrize("name", INSTRUCTIONS)
def test_an_instruction_multiplies_matrices_laid_out_as_in_the_simulator(name, module):
    k, random = int(name.split("_")[1].removeprefix("16x16x")), np.random.default_rng(0)
    a, b, c = (random.integers(-3, 4, shape) for shape in ((16, k), (k, 16), (16, 16)))
    a_type, b_type, *_ = INSTRUCTIONS[name]
    inputs = (to_lanes(x, max(k // 4, 2)).astype(dtype) for x, dtype in ((a, a_type), (b.T, b_type)))
    sums = to_lanes(c.T, 8).astype(np.int32 if name.startswith("i32") else np.float32)
    np.testing.assert_array_equal(module.run(*inputs, sums, name=name, threads=32)[2], to_lanes((a @ b + c).T, 8))


def test_a_buffer_access_must_be_wholly_inside_or_outside(capfd):
    assert memory.access(32, 16, flags=0, arch="gfx1250") == list(range(17, 33))
    assert memory.access(32, 32, flags=0, arch="gfx1250") == [0] * 16
    assert "crosses the end of its buffer" in memory.fault(capfd, 32, 20, flags=0, arch="gfx1250")
