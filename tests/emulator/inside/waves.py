"""Barriers, fences, shared memory, and what the lanes of a wave do together."""

import numpy as np
import pytest

from tests.emulator.inside import gpu

RELEASE = '__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");'
BARRIER = "__builtin_amdgcn_s_barrier();"
ACQUIRE = '__builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");'
ORDERS = ("forward", "reverse", "0", "1")
THREADS = np.arange(128, dtype=np.int32)


def run(body, **launch):
    names = "const int t = twk_thread(); int *out = (int *)args.x; TWK_SHARED int lds[128];"
    return gpu.run(names + body, np.zeros_like(THREADS), threads=128, **launch)[0]


def fault(capfd, body, **launch):
    with pytest.raises(gpu.Fault):
        run(body, **launch)
    return capfd.readouterr().err


@pytest.mark.parametrize("order", ORDERS)
def test_a_fenced_barrier_passes_values_between_waves(order, monkeypatch):
    monkeypatch.setenv("TW_EMULATOR_ORDER", order)
    assert list(run("lds[t] = t; twk_barrier(); out[t] = lds[127 - t];")) == list(127 - THREADS)


@pytest.mark.parametrize("between", ["", BARRIER, RELEASE + BARRIER, BARRIER + ACQUIRE, ACQUIRE + BARRIER + RELEASE])
def test_a_barrier_without_both_fences_is_a_race(between, capfd, monkeypatch):
    for order in ORDERS:
        monkeypatch.setenv("TW_EMULATOR_ORDER", order)
        assert "race in shared memory" in fault(capfd, f"lds[t] = t; {between} out[t] = lds[127 - t];")


def test_a_fence_must_cover_shared_memory(capfd):
    body = f"lds[t] = t; {RELEASE} {BARRIER} {ACQUIRE} out[t] = lds[127 - t];"
    assert run(body.replace('"workgroup"', '"workgroup", "local"'))[0] == 127
    assert "race in shared memory" in fault(capfd, body.replace('"workgroup"', '"workgroup", "global"'))


def test_overwriting_what_another_wave_may_still_be_reading_is_a_race(capfd, monkeypatch):
    monkeypatch.setenv("TW_EMULATOR_ORDER", "forward")
    body = "lds[t] = t; twk_barrier(); out[t] = lds[5]; __builtin_amdgcn_wave_barrier(); if (t == 127) lds[5] = 0;"
    assert "it overwrites what thread 63 read" in fault(capfd, body)


def test_lanes_of_one_wave_need_a_wave_barrier(capfd):
    assert list(run("lds[t] = t; __builtin_amdgcn_wave_barrier(); out[t] = lds[t ^ 1];")) == list(THREADS ^ 1)
    assert "no wave barrier" in fault(capfd, "lds[t] = t; out[t] = lds[t ^ 1];")


def test_a_wave_is_32_lanes_on_rdna(capfd):
    body = "lds[t] = t; __builtin_amdgcn_wave_barrier(); out[t] = lds[t ^ 32];"
    assert list(run(body)) == list(THREADS ^ 32)
    assert "race in shared memory" in fault(capfd, body, arch="gfx1100")


def test_threads_may_write_one_place_only_with_one_value(capfd):
    assert set(run("lds[0] = 7; twk_barrier(); out[t] = lds[0];")) == {7}
    assert "it changes what thread" in fault(capfd, "lds[0] = t; twk_barrier(); out[t] = lds[0];")


def test_a_block_does_not_inherit_shared_memory(monkeypatch):
    monkeypatch.setenv("TW_EMULATOR_ORDER", "forward")
    assert set(run("if (twk_block_x() == 0) lds[t] = 5; else out[t] = lds[t];", blocks=2)) == {-1}


def test_dynamic_shared_memory_ends_where_the_launch_says(capfd):
    body = "TWK_DYNAMIC_SHARED(bytes); bytes[t] = t; twk_barrier(); out[t] = bytes[127 - t];"
    assert list(run(body, shared_bytes=128)) == list(127 - THREADS)
    assert "past the 127 bytes of dynamic shared memory" in fault(capfd, body, shared_bytes=127)


def test_wave_order_exposes_a_missing_barrier_around_global_memory(monkeypatch):
    seen = {}
    for order in ("forward", "reverse"):
        monkeypatch.setenv("TW_EMULATOR_ORDER", order)
        seen[order] = run("if (t == 0) out[0] = 9; if (t == 64) out[1] = out[0];")[1]
    assert seen == {"forward": 9, "reverse": 0}


def test_a_barrier_does_not_wait_for_a_finished_wave():
    assert list(run("if (t >= 64) return; lds[t] = t; twk_barrier(); out[t] = lds[63 - t];")[:2]) == [63, 62]


def test_readfirstlane_reads_the_first_lane_that_is_active():
    assert set(run("out[t] = t % 64 >= 3 ? (int)twk_uniform(t) : -1;")) == {-1, 3, 67}


def test_bpermute_addresses_lanes_in_bytes():
    assert list(run("out[t] = __builtin_amdgcn_ds_bpermute(4 * (t ^ 5), t);")) == list(THREADS ^ 5)


def test_perm_and_dot_products():
    body = """out[0] = __builtin_amdgcn_perm(0x07060504, 0x83020100, 0x090c0701);
        out[1] = __builtin_amdgcn_sdot4(0x80ff0201, 0x80020304, 5, false);
        out[2] = __builtin_amdgcn_fdot2(twe_f16x2{2, 3}, twe_f16x2{5, -7}, 100, false);"""
    assert list(run(body, arch="gfx1030")[:3]) == [0xFF000701 - 2**32, 16384 - 2 + 6 + 4 + 5, 89]


def test_a_matrix_instruction_needs_the_whole_wave(capfd):
    body = "if (t != 3) __builtin_amdgcn_mfma_f32_16x16x4f32(1, 1, twe_f32x4(0), 0, 0, 0);"
    assert "only 63 lanes" in fault(capfd, body)


def test_a_matrix_instruction_of_another_arch_is_refused(capfd):
    body = "__builtin_amdgcn_mfma_i32_16x16x16i8(1, 1, twe_i32x4(0), 0, 0, 0);"
    assert "this arch has no mfma_i32_16x16x16i8" in fault(capfd, body, arch="gfx950")


def test_rdna3_needs_its_inputs_in_both_halves_of_the_wave(capfd):
    body = "__builtin_amdgcn_wmma_f32_16x16x16_f16_w32(twe_f16x16(t), twe_f16x16(1), twe_f32x8(0));"
    assert "lanes l and l + 16" in fault(capfd, body, arch="gfx1100")
