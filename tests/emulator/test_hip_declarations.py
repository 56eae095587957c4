"""The library declares HIP's interface itself. These tests hold that against the headers of ROCm 5, 6 and 7."""

import shutil
import subprocess

import pytest

from tests.amd import real_rocm
from tests.emulator.toolchain import ROOT

CONSTANTS = {
    "SUCCESS": "hipSuccess",
    "OUT_OF_MEMORY": "hipErrorOutOfMemory",
    "NO_DEVICE": "hipErrorNoDevice",
    "CAPTURE_IMPLICIT": "hipErrorStreamCaptureImplicit",
    "CLOCK_KHZ": "hipDeviceAttributeClockRate",
    "MULTIPROCESSORS": "hipDeviceAttributeMultiprocessorCount",
    "SHARED_BYTES": "hipDeviceAttributeMaxSharedMemoryPerBlock",
    "WAVE_SIZE": "hipDeviceAttributeWarpSize",
    "COPY_ANY": "hipMemcpyDefault",
    "NON_BLOCKING": "hipStreamNonBlocking",
    "NOT_CAPTURING": "hipStreamCaptureStatusNone",
    "CAPTURE_RELAXED": "hipStreamCaptureModeRelaxed",
    "ARGUMENT_BUFFER": "HIP_LAUNCH_PARAM_BUFFER_POINTER",
    "ARGUMENT_BYTES": "HIP_LAUNCH_PARAM_BUFFER_SIZE",
    "ARGUMENT_END": "HIP_LAUNCH_PARAM_END",
}

# Erasing turns HIP's types into ours: a handle becomes `void *`, and an enumeration `int`.
SIGNATURES = """
template <class T> struct erase { using type = std::conditional_t<std::is_enum_v<T>, int, T>; };
template <class T> using erased_t = typename erase<T>::type;
template <class T> struct erase<T *> { using type = std::conditional_t<std::is_class_v<T>, void, erased_t<T>> *; };
template <class... Parameters> auto erased(hipError_t (*)(Parameters...)) -> int (*)(erased_t<Parameters>...);
#define CHECK(function, parameters) \\
    static_assert(std::is_same_v<decltype(erased(&function)), int(*) parameters>, #function);
TWI_HIP_FUNCTIONS(CHECK)
CHECK(hipGetDeviceProperties, (void *, int))
CHECK(hipThreadExchangeStreamCaptureMode, (int *))
static_assert(std::is_same_v<decltype(&hipGetErrorName), const char *(*)(hipError_t)>);
#if HIP_VERSION_MAJOR >= 6
CHECK(hipGetDevicePropertiesR0600, (void *, int))
#endif
#if HIP_VERSION_MAJOR >= 7
static_assert(TWI_HIP_CHIPLETS == (int)hipDeviceAttributeNumberOfXccs);
#endif
static_assert(sizeof(hipError_t) == sizeof(int));
"""


pytestmark = [
    pytest.mark.parametrize("major", [5, 6, 7]),
    pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler"),
]


def run_with_header(major, statements, tmp_path):
    include = real_rocm.headers(major)
    headers = (
        "#include <hip/hip_runtime_api.h>\n#include <hip/hip_version.h>\n#include <cassert>\n#include <type_traits>"
    )
    source = f'{headers}\n#include "hip/api.h"\n{statements}'
    flags = ["-std=c++17", "-D__HIP_PLATFORM_AMD__", "-D__HIP_DISABLE_CPP_FUNCTIONS__", f"-I{include}", f"-I{ROOT}/src"]
    subprocess.run(["c++", *flags, "-xc++", "-", "-o", tmp_path / "check"], input=source, text=True, check=True)
    subprocess.run([tmp_path / "check"], check=True)


def test_functions_take_the_arguments_of_the_header(major, tmp_path):
    run_with_header(major, SIGNATURES + "int main() {}", tmp_path)


def test_constants_and_offsets_have_the_values_of_the_header(major, tmp_path):
    checks = [f"(long)TWI_HIP_{ours} == (long){theirs}" for ours, theirs in CONSTANTS.items()] + [
        "sizeof(hipDeviceProp_t) <= TWI_HIP_PROPERTIES_ROOM",
        "offsetof(hipDeviceProp_t, name) == 0",
        "offsetof(hipDeviceProp_t, gcnArchName) == "
        "(HIP_VERSION_MAJOR < 6 ? TWI_HIP_ARCH_OFFSET_ROCM5 : TWI_HIP_ARCH_OFFSET_ROCM6)",
        "HIP_VERSION / TWI_HIP_VERSION_MAJOR_UNIT == HIP_VERSION_MAJOR",
        "HIP_VERSION % TWI_HIP_VERSION_MAJOR_UNIT / TWI_HIP_VERSION_MINOR_UNIT == HIP_VERSION_MINOR",
    ]
    run_with_header(major, "int main() {" + "".join(f"assert({check});\n" for check in checks) + "}", tmp_path)
