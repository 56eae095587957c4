"""Every header compiles alone, as each language that includes it."""

import shutil
import subprocess
from pathlib import Path

import pytest

from codegen import paths
from codegen.toolchain.compilers import HIP_FLAGS

ROOT = Path(__file__).resolve().parents[2]
INCLUDES = [f"-I{folder}" for folder in (ROOT / "include", ROOT / "src", paths.HEADERS)]
HOST_ONLY = {"common/abi/row.h", "common/abi/embed.h", "common/abi/hardware_rows.h"}
C = ["cc", "-std=c11", "-D_GNU_SOURCE", "-fopenmp", "-fsyntax-only", "-Werror", "-x", "c"]
HIP = ["clang-22", "--offload-arch=gfx942", *(flag for flag in HIP_FLAGS if "Rpass" not in flag), "-fsyntax-only"]
CUDA = ["nvcc", "-gencode=arch=compute_90a,code=compute_90a", "-std=c++17", "--ptx", "-x", "cu", "-o", "/dev/null"]


def command_for(name):
    if name in HOST_ONLY or name.startswith("cpu_") or name.endswith("/args.h"):
        return C
    return CUDA if name.startswith(("wgmma/", "mma_sync/", "common/hopper.h")) else HIP


def compile_alone(command, header, folder):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    source = folder / "alone.c"
    source.write_text(f'#include "{header}"\ntypedef int not_empty;\n')
    result = subprocess.run([*command, *INCLUDES, source], capture_output=True, text=True, cwd=folder)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "name", [str(path.relative_to(ROOT)) for top in ("include", "src") for path in sorted((ROOT / top).rglob("*.h"))]
)
def test_a_host_header_compiles_alone(name, tmp_path):
    compile_alone(C, ROOT / name, tmp_path)


@pytest.mark.parametrize("name", [str(path.relative_to(paths.HEADERS)) for path in sorted(paths.HEADERS.rglob("*.h"))])
def test_a_kernel_header_compiles_alone(name, tmp_path):
    compile_alone(command_for(name), name, tmp_path)


@pytest.mark.parametrize("count", ["TWK_ACTIVATIONS", "TWK_STEP_KINDS"])
def test_an_activation_or_step_with_no_case_stops_the_build(count, tmp_path):
    ops = tmp_path / "common/abi/ops.h"
    ops.parent.mkdir(parents=True)
    ops.write_text((paths.HEADERS / "common/abi/ops.h").read_text().replace(f"{count} }}", f"TWK_NEW, {count} }}"))
    with pytest.raises(AssertionError, match="a new one needs a case"):
        compile_alone([*C, f"-I{tmp_path}"], "common/ops.h", tmp_path)
