"""The table of AMD chips against the compiler's, and the library against a real runtime."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from codegen.hardware import amd
from tests.amd import code_objects, real_rocm

REGISTERS, LDS_BYTES, THREADS = 96, 20 << 10, 128
KERNELS = f"""
#define KERNEL extern "C" __attribute__((global, amdgpu_flat_work_group_size({THREADS}, {THREADS}))) void
KERNEL registers(void) {{ __asm__ volatile("" ::: "v{REGISTERS - 1}"); }}
KERNEL lds(int *at) {{
    static volatile __attribute__((shared)) char bytes[{LDS_BYTES}];
    bytes[*at] = 1;
}}
"""


@pytest.mark.skipif(bool(code_objects.missing_tools()), reason="needs clang-22, lld-22 and llvm-22")
@pytest.mark.parametrize("arch", amd.ARCHES, ids=str)
def test_occupancy_counts_compute_units_and_not_workgroup_processors(arch, tmp_path):
    (source := tmp_path / "occupancy.hip").write_text(KERNELS)
    report, chip = code_objects.compile_source(source, arch).report, arch.generation
    by_registers, by_lds = map(int, re.findall(r"Occupancy \[waves/SIMD\]: (\d+)", report))
    assert by_registers == min(chip.simd_registers // REGISTERS, chip.max_waves)
    assert by_lds == -(-(chip.lds_bytes // LDS_BYTES) * (THREADS // chip.wave_size) // chip.simds)


@pytest.mark.skipif("TW_COMMAND" not in os.environ, reason="TW_COMMAND does not name a built command")
@pytest.mark.skipif(Path("/dev/kfd").exists(), reason="this machine has an AMD GPU")
def test_the_real_runtime_is_bound_and_finds_no_device():
    def said(*words):
        environment = os.environ | {"ROCM_PATH": str(real_rocm.root())}
        command = [os.environ["TW_COMMAND"], *words]
        return subprocess.run(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ).stdout

    runtime = rf"HIP [6-9]\.\d+, {re.escape(str(real_rocm.root()))}/lib/libamdhip64\S+ taken because ROCM_PATH names it"
    assert re.search(runtime, said("devices"))
    assert re.search(f"finds no AMD GPU; it is {runtime}", said("selftest", "--device", "hip:0"))
