"""The sweep is worth something only if it fails a wrong kernel. Each test breaks a generated source in one place."""

import re
from dataclasses import replace

import pytest

from tests.emulator import kernels, sweep

MUTATIONS = {
    "wrong lane map": (r"(a_read_at\([^;]*?lane = )thread", r"\1(thread ^ 1)", '"failed": 1'),
    "wrong result layout": (r"lane / FRAGMENT_M \* run_length", r"(lane / FRAGMENT_M ^ 1) * run_length", '"failed": 1'),
    "dropped barrier": (r"(do \{.*?)twk_\w*barrier\(\);", r"\1", "race in shared memory"),
    "dropped fences": (r"(do \{.*?)twk_\w*barrier\(\);", r"\1__builtin_amdgcn_s_barrier();", "race in shared memory"),
    "edge of K off by one": (r"twk_overhang\(position, k,", r"twk_overhang(position, k + 1,", '"failed": 1'),
    "edge of E off by one": (r"in_e\[row\] == TWK_NO_ROW", r"in_e[row + 1] == TWK_NO_ROW", '"failed": 1'),
}


@pytest.fixture(params=["gfx942_mfma", "gfx1100_wmma"])
def instance(request, amd_build):
    (found,) = sweep.select(sweep.amd_instances(amd_build), [f"contraction_{request.param}_f16_mk_nk_64x64x32_*"])
    return found


def test_the_source_passes_as_it_is(instance, amd_build):
    assert sweep.Sweep(amd_build, ["--quick"]).selftest([instance]) is None


@pytest.mark.parametrize("mutation", MUTATIONS)
def test_a_broken_source_fails(mutation, instance, amd_build, tmp_path):
    pattern, replacement, symptom = MUTATIONS[mutation]
    text, count = re.subn(pattern, replacement, instance.source.text, count=1, flags=re.DOTALL)
    assert count == 1, "the template has changed, and this mutation must follow it"
    (tmp_path / "broken.hip").write_text(text)
    broken = replace(instance, source=kernels.Source(tmp_path / "broken.hip", instance.source.arch))
    assert symptom in sweep.Sweep(amd_build, ["--quick"]).selftest([broken])
