"""What real code objects hold: those of a sample compiled here, and every AMD one in TW_BUILD_DIR."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import pytest

from codegen import paths
from codegen.families.matvec.family import MatrixVector
from codegen.hardware import ARCHES, mma_table
from codegen.hardware.dtypes import DTYPES
from codegen.kernel import Spec
from tests.amd import code_objects
from tests.amd.code_objects import compile_kernel, count, figures, main_loop
from tests.amd.shipped import kernel

pytestmark = pytest.mark.skipif(bool(code_objects.missing_tools()), reason="needs clang-22, lld-22 and llvm-22")

SOURCES = paths.HEADERS.parents[1]
CODE_OBJECT_V4 = 2  # as an ELF ABI version

SAMPLE = {
    "gfx90a": kernel("gfx90a", "f16", "mk_nk", (256, 128, 32), mma=(32, 32, 8)),
    "gfx942": kernel("gfx942", "f16", "mk_nk", (256, 256, 32)),
    "gfx908": kernel("gfx908", "i8", "km_nk", (256, 128, 64)),
    "gfx950": kernel("gfx950", "bf16", "mk_kn", (256, 256, 64)),
    "gfx942 f64": kernel("gfx942", "f64", "mk_nk", (128, 128, 16)),
    "gfx1030": kernel("gfx1030", "bf16", "km_kn", (128, 128, 64)),
    "gfx1100": kernel("gfx1100", "f16", "mk_kn", (128, 128, 32)),
    "gfx1102": kernel("gfx1102", "f32", "km_nk", (64, 64, 16)),
    "gfx1201": kernel("gfx1201", "e4m3", "mk_nk", (16, 128, 128)),
}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    return {name: compile_kernel(each, folder) for name, each in SAMPLE.items()}


@pytest.fixture(scope="module")
def metadata(sample):
    built = (
        Path(os.environ["TW_BUILD_DIR"]).glob("tilewright_kernels/gfx*/*.co") if "TW_BUILD_DIR" in os.environ else ()
    )
    return code_objects.headers_and_notes([*(each.path for each in sample.values()), *built])


def test_no_kernel_uses_scratch_or_spills_vector_registers(metadata):
    def is_clean(text):
        return {*figures(text, ".private_segment_fixed_size"), *figures(text, ".vgpr_spill_count")} == {0}

    assert [file.stem for file, text in metadata.items() if not is_clean(text)] == []


def test_code_objects_have_the_version_that_old_runtimes_load(metadata):
    assert {version for text in metadata.values() for version in figures(text, "ABI Version")} == {CODE_OBJECT_V4}


def test_contraction_kernels_take_one_argument_of_the_hosts_size(metadata, host_layout):
    contractions = [text for file, text in metadata.items() if re.search("_(mfma|wmma|fma)_", file.name)]
    assert len(contractions) >= len(SAMPLE)
    for text in contractions:
        assert re.findall(r"\.value_kind: +(?!hidden)(\w+)", text) == ["by_value"]
        assert (figures(text, ".offset")[0], figures(text, ".size")[0]) == (0, host_layout["sizeof(twk_amd_gemm_args)"])


@pytest.fixture(scope="module")
def host_layout(tmp_path_factory):
    """What the host's C compiler makes of every field of the kernel's argument."""
    text = "".join(
        (paths.HEADERS / name).read_text() for name in ("amd_gemm/args.h", "common/abi/ops.h", "common/divisor.h")
    )
    expressions = []
    for name, body in re.findall(
        r"typedef struct (\w+) \{(.*?)\}", re.sub(r"/\*.*?\*/|\[.*?\]", "", text, flags=re.S), re.S
    ):
        expressions += [
            f"sizeof({name})",
            *(f"__builtin_offsetof({name}, {each})" for each in re.findall(r"(\w+)[,;]", body)),
        ]
    program = tmp_path_factory.mktemp("layout") / "layout"
    prints = "".join(f'printf("%zu\\n", {each});' for each in expressions)
    source = f'#include <stdio.h>\n#include "amd_gemm/args.h"\nint main(void) {{ {prints} }}'
    subprocess.run(["cc", "-x", "c", "-", f"-I{paths.HEADERS}", "-o", program], input=source, text=True, check=True)
    return dict(zip(expressions, map(int, code_objects.output_of(program).split()), strict=True))


def test_the_device_lays_the_argument_out_as_the_host_does(host_layout):
    assert "__builtin_offsetof(twk_amd_gemm_side, reach_back)" in host_layout
    checks = "".join(f"static_assert({each} == {value});\n" for each, value in host_layout.items())
    command = [code_objects.CLANG, "-x", "hip", "--cuda-device-only", "--offload-arch=gfx942", "-nogpuinc", "-nogpulib"]
    command += ["-fsyntax-only", f"-I{paths.HEADERS}", "-"]
    subprocess.run(command, input=f'#include "amd_gemm/args.h"\n{checks}', text=True, check=True)


# Composable Kernel's best loops at these tiles and instructions (commit 8e22e1ae, clang 19).
@pytest.mark.parametrize(("name", "mfmas", "most_for_each"), [("gfx90a", 32, 2.61), ("gfx942", 128, 1.59)])
def test_the_f16_main_loop_is_as_lean_as_composable_kernels(sample, name, mfmas, most_for_each):
    loop = main_loop(sample[name].path)
    assert loop[SAMPLE[name].block.multiplier.name] == mfmas
    assert loop.total() / mfmas <= most_for_each
    memory = {mnemonic for mnemonic in loop if mnemonic.startswith(("buffer_", "global_", "flat_", "ds_"))}
    assert memory == {"buffer_load_dwordx4", "ds_read_b128", "ds_write_b128"}


@pytest.mark.parametrize("name", ["gfx942 f64", "gfx950", "gfx1100", "gfx1201"])
def test_main_loops_use_the_selected_instruction_and_move_no_sums(sample, name):
    block, loop = SAMPLE[name].block, main_loop(sample[name].path)
    multiplications = block.steps * block.multiplier.parts * block.a.fragments * block.b.fragments
    assert loop[block.multiplier.name] == multiplications
    assert count(loop, "v_accvgpr", "v_readfirstlane") == 0


def test_a_kernel_compiles_to_the_same_bytes_in_another_folder(sample, tmp_path):
    assert compile_kernel(SAMPLE["gfx1201"], tmp_path).path.read_bytes() == sample["gfx1201"].path.read_bytes()


READER = """
#include "hip/code_object.c"
void read_resources(const char *name, int wave, int shared, const unsigned char *code, int size, void *resources) {
    const twi_arch arch = {.name = name, .wave_size = wave, .shared_bytes = shared};
    twi_hip_resources(&(tw_instance){.arch = &arch, .code = code, .code_end = code + size}, resources);
}
"""
RESOURCES = ("VGPRs", "AGPRs", "TotalSGPRs", "LDS Size", "ScratchSize", "VGPRs Spill", "Occupancy")


@pytest.fixture(scope="module")
def read_resources(tmp_path_factory):
    """The library's reader, on any bytes."""
    library = tmp_path_factory.mktemp("reader") / "reader.so"
    includes = [f"-I{folder}" for folder in (SOURCES / "include", SOURCES / "src", paths.HEADERS)]
    command = ["cc", "-x", "c", "-", "-shared", "-fPIC", *includes, "-o", library]
    subprocess.run(command, input=READER + mma_table.c_source(), text=True, check=True)
    function = ctypes.CDLL(str(library)).read_resources

    def read(arch, code):
        fields = (ctypes.c_int64 * 9)(*[-1] * 9)
        function(arch.name.encode(), arch.wave_size, arch.shared_bytes, code, len(code), fields)
        return dict(zip(RESOURCES, fields[2:], strict=True))

    return read


@pytest.mark.parametrize("name", SAMPLE)
def test_the_library_reads_the_resources_that_the_compiler_reports(sample, read_resources, name):
    expected = {key: {"AGPRs": 0, **sample[name].remarks}[key] for key in RESOURCES}
    if SAMPLE[name].block.generation.accumulator_file:  # its metadata has only the larger count
        expected["VGPRs"] = max(expected["VGPRs"], expected["AGPRs"])
    elif expected["AGPRs"]:  # which start at a multiple of four in the shared file
        expected["VGPRs"] += -expected["VGPRs"] % 4
    assert read_resources(SAMPLE[name].spec.arch, sample[name].path.read_bytes()) == expected


def test_a_code_object_cut_short_leaves_the_resources_unknown(sample, read_resources):
    code = sample["gfx942"].path.read_bytes()
    for size in range(0, code.index(b".vgpr_count"), 7):
        assert set(read_resources(SAMPLE["gfx942"].spec.arch, code[:size]).values()) == {-1}


def test_matrix_vector_kernels_use_no_scratch(tmp_path):
    tiles = [("gfx942", "bf16", (1, 8, 8)), ("gfx90a", "f64", (4, 4, 2)), ("gfx1100", "i8", (1, 8, 16))]
    kernels = [MatrixVector(Spec("contraction", ARCHES[arch], DTYPES[dtype], tile)) for arch, dtype, tile in tiles]
    notes = code_objects.headers_and_notes([compile_kernel(each, tmp_path).path for each in kernels])
    assert [figures(text, ".private_segment_fixed_size") for text in notes.values()] == [[0]] * len(tiles)
