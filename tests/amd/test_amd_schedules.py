"""The main loops that clang makes of each schedule, and llvm-mca's opinion of them."""

import shutil

import pytest

from tests.amd import code_objects, loop_model
from tests.amd.code_objects import CLANG, compile_kernel, main_loop_text
from tests.amd.shipped import kernel

needs_llvm = pytest.mark.skipif(
    bool(code_objects.missing_tools()) or not shutil.which(loop_model.MCA), reason="needs clang-22, lld-22 and llvm-22"
)


def loop_of(gemm, folder, clang=CLANG):
    if not shutil.which(clang):
        pytest.skip(f"needs {clang}")
    compiled = compile_kernel(gemm, folder, clang)
    assert compiled.remarks["VGPRs Spill"] == 0
    return main_loop_text(compiled.path)


def mnemonics(loop, *prefixes):
    return {text.split()[0] for text in loop if text.startswith(prefixes)}


@needs_llvm
@pytest.mark.parametrize(
    ("arch", "dtype", "layout", "tile_k", "least"),
    [
        ("gfx942", "f16", "mk_nk", 32, 0.95),
        ("gfx942", "f16", "km_kn", 32, 0.92),
        ("gfx950", "bf16", "mk_nk", 64, 0.97),
        ("gfx950", "bf16", "km_kn", 64, 0.93),
        ("gfx950", "e4m3", "mk_nk", 128, 0.92),
    ],
)
def test_matrix_instructions_fill_the_interleaved_loop(arch, dtype, layout, tile_k, least, tmp_path):
    loop = loop_of(kernel(arch, dtype, layout, (256, 256, tile_k), stages=2), tmp_path)
    assert least <= loop_model.matrix_share(loop, arch) <= 1


@needs_llvm
def test_the_model_sees_the_wait_after_the_simple_loops_barrier(tmp_path):
    loop = loop_of(kernel("gfx950", "f16", "mk_nk", (256, 256, 64), schedule="simple"), tmp_path)
    assert loop_model.matrix_share(loop, "gfx950") < 0.92


@needs_llvm
@pytest.mark.parametrize("clang", [CLANG, "clang-23"])
def test_gfx950_loads_straight_into_lds_and_waits_only_for_the_next_tile(clang, tmp_path):
    loop = loop_of(kernel("gfx950", "e5m2", "mk_kn", (128, 128, 128), stages=4), tmp_path, clang)
    assert [text.split()[-1] for text in loop if text.startswith("buffer_load_dwordx4")] == ["lds"] * 8
    assert [text for text in loop if "vmcnt" in text] == ["s_waitcnt vmcnt(16) lgkmcnt(0)"]
    assert mnemonics(loop, "ds_", "v_mfma", "v_perm") == {
        "ds_read_b128",
        "ds_read_b64_tr_b8",
        "v_mfma_f32_16x16x128_f8f6f4",  # and not the scaled form, for which a scale of 0 is 2^-127
    }
    assert all(text.endswith("cbsz:1 blgp:1") for text in loop if text.startswith("v_mfma"))


@needs_llvm
@pytest.mark.parametrize(("arch", "tile_k", "turns"), [("gfx942", 32, [64]), ("gfx950", 64, [32, 32])])
def test_a_pingpong_wave_only_multiplies_in_its_turn(arch, tile_k, turns, tmp_path):
    loop = loop_of(kernel(arch, "f16", "mk_kn", (256, 256, tile_k), schedule="pingpong"), tmp_path)
    between_barriers = [part.splitlines() for part in "\n".join(loop).split("s_barrier")]
    multiplying = [part for part in between_barriers if mnemonics(part, "v_mfma")]
    assert [sum(text.startswith("v_") for text in part) for part in multiplying] == turns
    assert all("s_setprio 1" in part and not mnemonics(part, "ds_", "buffer_") for part in multiplying)


@pytest.mark.parametrize(
    ("arch", "dtype", "tile", "options", "fault"),
    [
        ("gfx942", "f16", (128, 128, 32), {"stages": 3}, "takes 1 or 2 stages, not 3"),
        ("gfx950", "f16", (128, 128, 32), {"stages": 5, "waves": (1, 1)}, "64 loads in flight; a wave can count 63"),
        ("gfx942", "f16", (128, 128, 32), {"schedule": "pingpong", "waves": (2, 2)}, "needs 8 waves, not 4"),
        ("gfx942", "f16", (128, 128, 32), {"schedule": "interleaved", "stages": 1}, "needs 2 stages or more"),
        ("gfx942", "f16", (16, 128, 64), {"schedule": "interleaved"}, "cannot halve a wave's 1x2 fragments"),
        ("gfx942", "c64", (128, 64, 8), {"schedule": "pingpong"}, "takes no complex type"),
    ],
)
def test_a_schedule_that_cannot_work_says_why(arch, dtype, tile, options, fault):
    assert fault in next(kernel(arch, dtype, "mk_nk", tile, **options).faults())


def test_only_a_schedule_that_is_not_the_default_is_in_the_name():
    def last_word(**options):
        return kernel("gfx942", "f16", "mk_nk", (256, 256, 32), **options).name_parts()[-1]

    assert [last_word(), last_word(schedule="interleaved"), last_word(schedule="simple")] == ["s2", "s2", "simple"]
