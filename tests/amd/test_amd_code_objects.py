"""What real code objects hold: a sample compiled by each supported clang, and every AMD one in TW_BUILD_DIR."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from codegen import paths
from codegen.families.matvec.family import MatrixVector
from codegen.families.small_product.family import SmallProduct
from codegen.hardware import ARCHES
from codegen.hardware.dtypes import DTYPES
from codegen.kernel import Spec
from codegen.toolchain.resources import read_report
from tests.amd import code_objects, real_rocm
from tests.amd.code_objects import CLANGS, compile_kernel, count, figures, main_loop
from tests.amd.shipped import kernel

pytestmark = pytest.mark.skipif(bool(code_objects.missing_tools()), reason="needs clang-22, lld-22 and llvm-22")

CODE_OBJECT_V4, CODE_OBJECT_V5 = 2, 3  # as ELF ABI versions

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
    "gfx1250": kernel("gfx1250", "i8", "mk_kn", (64, 64, 64)),
}


class Sample(dict):
    def __missing__(self, name):
        pytest.skip(f"this clang is older than {name}")


@pytest.fixture(scope="module")
def compiled_by(tmp_path_factory):
    @functools.cache
    def compile_sample(clang):
        if not shutil.which(clang):
            pytest.skip(f"needs {clang}")
        folder = tmp_path_factory.mktemp(clang)
        known = {
            name: each for name, each in SAMPLE.items() if clang != "clang-19" or name not in ("gfx950", "gfx1250")
        }
        return Sample({name: compile_kernel(each, folder, clang) for name, each in known.items()})

    return compile_sample


@pytest.fixture(scope="module", params=CLANGS)
def sample(request, compiled_by):
    return compiled_by(request.param)


@pytest.fixture(scope="module", params=[*CLANGS, "built"])
def metadata(request, compiled_by):
    if request.param in CLANGS:
        return code_objects.headers_and_notes([each.path for each in compiled_by(request.param).values()])
    if not (built := list(Path(os.environ.get("TW_BUILD_DIR", "")).glob("tilewright_kernels/gfx*/*.co"))):
        pytest.skip("TW_BUILD_DIR names no build for an AMD arch")
    return code_objects.headers_and_notes(built)


def test_amds_own_reader_finds_each_kernel(metadata):
    comgr = real_rocm.Comgr()
    for file, text in metadata.items():
        kernels = comgr.kernels(file, (".name", ".symbol", ".kernarg_segment_size", ".wavefront_size"))
        assert kernels and all(name.startswith(file.stem) and symbol == f"{name}.kd" for name, symbol, *_ in kernels)
        assert [int(size) for _, _, size, _ in kernels] == figures(text, ".kernarg_segment_size")
        assert {int(size) for *_, size in kernels} == {ARCHES[file.stem.split("_")[1]].wave_size}


@pytest.mark.skipif(not shutil.which("hipcc"), reason="needs hipcc")
def test_hipcc_builds_kernels(tmp_path):
    built = {name: compile_kernel(SAMPLE[name], tmp_path, "hipcc") for name in ("gfx90a", "gfx1030")}
    assert count(main_loop(built["gfx90a"].path), "v_mfma") == 32
    for text in code_objects.headers_and_notes([each.path for each in built.values()]).values():
        assert (figures(text, "ABI Version"), set(figures(text, ".vgpr_spill_count"))) == ([CODE_OBJECT_V4], {0})


def test_no_kernel_uses_scratch_or_spills_vector_registers(metadata):
    def is_clean(file, text):
        has_frame = max(figures(text, ".private_segment_fixed_size")) > 0
        return max(figures(text, ".vgpr_spill_count")) == 0 and not (has_frame and code_objects.may_use_scratch(file))

    assert [file.stem for file, text in metadata.items() if not is_clean(file, text)] == []


def test_code_objects_have_the_version_that_old_runtimes_load(metadata):
    for file, text in metadata.items():
        assert figures(text, "ABI Version") == [CODE_OBJECT_V5 if "_gfx1250_" in file.name else CODE_OBJECT_V4]


def test_contraction_kernels_take_one_argument_of_the_hosts_size(metadata, host_layout):
    contractions = {file: text for file, text in metadata.items() if re.search("_(mfma|wmma|fma)_", file.name)}
    assert len(contractions) >= len(SAMPLE) - 2  # clang 19 lacks two arches
    for file, text in contractions.items():
        struct = "twk_amd_gemm_grouped_args" if "_grouped_" in file.name else "twk_amd_gemm_args"
        assert re.findall(r"\.value_kind: +(?!hidden)(\w+)", text) == ["by_value"]
        assert (figures(text, ".offset")[0], figures(text, ".size")[0]) == (0, host_layout[f"sizeof({struct})"])


@pytest.fixture(scope="module")
def host_layout(tmp_path_factory):
    """What the host's C compiler makes of every field of the kernel's argument."""
    text = "".join(
        (paths.HEADERS / name).read_text().split("#ifdef __cplusplus")[0]
        for name in (
            "amd_gemm/args.h",
            "common/abi/ops.h",
            "common/abi/divisor.h",
            "common/grouped.h",
            "common/tile_scheduler.h",
        )
    )
    expressions = []
    for name, body in re.findall(
        r"typedef struct (\w+) \{(.*?)\}", re.sub(r"/\*.*?\*/|\[.*?\]", "", text, flags=re.S), re.S
    ):
        if "(*" in body:  # functions, which only the CPU's kernels are given
            continue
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


@pytest.mark.parametrize("name", ["gfx942 f64", "gfx950", "gfx1100", "gfx1201", "gfx1250"])
def test_main_loops_use_the_selected_instruction_and_move_no_sums(sample, name):
    block, loop = SAMPLE[name].block, main_loop(sample[name].path)
    multiplications = block.steps * block.multiplier.parts * block.a.fragments * block.b.fragments
    assert loop[block.multiplier.name] == multiplications
    assert count(loop, "v_accvgpr", "v_readfirstlane") == 0


def test_gfx1250s_main_loop_has_both_halves_of_a_barrier(sample):
    loop = main_loop(sample["gfx1250"].path)
    assert loop["s_barrier_signal"] == loop["s_barrier_wait"] == 1


def test_a_kernel_compiles_to_the_same_bytes_in_another_folder(compiled_by, tmp_path):
    sample = compiled_by(code_objects.CLANG)
    assert compile_kernel(SAMPLE["gfx1201"], tmp_path).path.read_bytes() == sample["gfx1201"].path.read_bytes()


@pytest.mark.parametrize("name", SAMPLE)
def test_the_recorded_resources_are_those_in_the_code_object(sample, name):
    used, (notes,) = read_report(sample[name].report), code_objects.headers_and_notes([sample[name].path]).values()
    stated = {
        "accumulator_registers": ".agpr_count",
        "scalar_registers": ".sgpr_count",
        "shared_bytes": ".group_segment_fixed_size",
        "scratch_bytes": ".private_segment_fixed_size",
        "spills": ".vgpr_spill_count",
    }
    assert {field: getattr(used, field) for field in stated} == {
        field: max(figures(notes, key), default=0) for field, key in stated.items()
    }
    if SAMPLE[name].block.generation.accumulator_file:  # its metadata has only the larger count
        total = max(used.vector_registers, used.accumulator_registers)
    else:  # accumulators start at a multiple of four in the shared file
        total = used.vector_registers + (
            used.accumulator_registers and used.accumulator_registers + -used.vector_registers % 4
        )
    assert total == max(figures(notes, ".vgpr_count"))
    assert used.occupancy == sample[name].remarks["Occupancy"]


def test_matrix_vector_kernels_use_no_scratch(tmp_path):
    tiles = [("gfx942", "bf16", (1, 8, 8)), ("gfx90a", "f64", (4, 4, 2)), ("gfx1100", "i8", (1, 8, 16))]
    kernels = [MatrixVector(Spec("contraction", ARCHES[arch], DTYPES[dtype], tile)) for arch, dtype, tile in tiles]
    notes = code_objects.headers_and_notes([compile_kernel(each, tmp_path).path for each in kernels])
    assert [figures(text, ".private_segment_fixed_size") for text in notes.values()] == [[0]] * len(tiles)


def test_small_products_use_no_scratch(tmp_path):
    small = SmallProduct(Spec("contraction", ARCHES["gfx942"], DTYPES["c64"], (2, 2, 1)))
    (notes,) = code_objects.headers_and_notes([compile_kernel(small, tmp_path).path]).values()
    assert figures(notes, ".private_segment_fixed_size") == [0]
