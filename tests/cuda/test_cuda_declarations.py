"""The library declares the CUDA driver API itself. These tests hold those declarations against cuda.h."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# A parameter must be passed as cuda.h's is: with the same size and, if both are pointers, the same size of target.
SIGNATURE_CHECKS = """
template <class T> constexpr size_t size_or_zero(decltype(sizeof(T))) { return sizeof(T); }
template <class T> constexpr size_t size_or_zero(...) { return 0; }
template <class Ours, class Theirs> constexpr bool alike() {
    if constexpr (std::is_pointer_v<Ours> && !std::is_void_v<std::remove_pointer_t<Ours>>)
        return size_or_zero<std::remove_pointer_t<Ours>>(0) == size_or_zero<std::remove_pointer_t<Theirs>>(0);
    return sizeof(Ours) == sizeof(Theirs) && std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
}
template <class... Ours, class... Theirs> constexpr bool alike(int (*)(Ours...), CUresult (*)(Theirs...)) {
    return (alike<Ours, Theirs>() && ...);
}
#define CHECK(field, symbol, ...) \\
    static_assert(alike(decltype(twi_cuda_driver::field){}, decltype(&symbol){}), #symbol);
TWI_CUDA_FUNCTIONS(CHECK)
TWI_CUDA_GREEN_FUNCTIONS(CHECK)
"""

LAYOUTS = {
    ("twi_cuda_resource", "CUdevResource"): {"count": "sm.smCount", "coscheduled": "sm.smCoscheduledAlignment"},
    ("twi_cuda_launch_attribute", "CUlaunchAttribute"): {
        "id": "id",
        "value.cluster": "value.clusterDim",
        "value.allowed": "value.programmaticStreamSerializationAllowed",
    },
    ("twi_cuda_launch_config", "CUlaunchConfig"): {
        "grid": "gridDimX",
        "block": "blockDimX",
        "shared_bytes": "sharedMemBytes",
        "stream": "hStream",
        "attributes": "attrs",
        "attribute_count": "numAttrs",
    },
}


def assert_compiles(checks):
    nvcc, compiler = shutil.which("nvcc"), shutil.which("c++")
    folders = [Path(nvcc).resolve().parents[1] / "include"] if nvcc else []
    include = next((folder for folder in (*folders, Path("/usr/include")) if (folder / "cuda.h").exists()), None)
    if not include or not compiler:
        pytest.skip("needs cuda.h and a C++ compiler")
    source = f'#include <cuda.h>\n#include <type_traits>\n#include "cuda/driver.h"\n{checks}'
    command = [
        compiler,
        "-std=c++17",
        "-fsyntax-only",
        f"-I{include}",
        f"-I{ROOT}/src",
        f"-I{ROOT}/include",
        "-xc++",
        "-",
    ]
    result = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


def test_constants_have_the_values_of_cuda_h():
    names = re.findall(r"TWI_(CU\w+) = ", (ROOT / "src/cuda/driver.h").read_text())
    assert "CUDA_SUCCESS" in names
    assert_compiles("".join(f"static_assert(int(TWI_{name}) == int({name}));\n" for name in names))


def test_structs_have_the_layouts_of_cuda_h():
    checks = []
    for (ours, theirs), fields in LAYOUTS.items():
        checks.append(f"sizeof({ours}) == sizeof({theirs})")
        checks += [f"offsetof({ours}, {our}) == offsetof({theirs}, {their})" for our, their in fields.items()]
    assert_compiles("".join(f"static_assert({check});\n" for check in checks))


def test_functions_take_the_arguments_of_cuda_h():
    assert_compiles(SIGNATURE_CHECKS)
