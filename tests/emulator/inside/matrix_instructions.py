"""The emulator's matrix instructions against the tables of AMD's calculator, in the folder TW_MMA_LAYOUTS."""

import ctypes
import re
from functools import cache

import ml_dtypes
import numpy as np
import pytest

from tests.amd.layout_tables import read_csv
from tests.emulator.inside import gpu

INDEX = read_csv("index.csv")
DTYPES = {
    "f64": np.float64,
    "f32": np.float32,
    "xf32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "i8": np.int8,
    "iu8": np.int8,
    "i32": np.int32,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
}
FAMILIES = {"cdna1": 1, "cdna2": 2, "cdna3": 4, "cdna4": 8, "rdna3": 32, "rdna4": 64}
FORMAT_OF_BYTES = {8: 0, 4: 1, 2: 3, 1: 7}

every_instruction = pytest.mark.parametrize("row", INDEX, ids=lambda row: f"{row['arch']}-{row['instruction']}")


@cache
def places(table, matrix):
    """The rows, columns, lanes and vector indexes of a matrix's elements."""
    lines = [line for line in read_csv(table) if line["matrix"] == matrix]
    indexes = [(32 * int(line["register"]) + int(line["bit_offset"])) // int(line["bits"]) for line in lines]
    return (*([int(line[key]) for line in lines] for key in ("row", "col", "lane")), indexes)


def c_type(text):
    vector = re.fullmatch(r"(\w+)\[(\d+)\]", text)
    return f"{vector[1]} __attribute__((ext_vector_type({vector[2]})))" if vector else text


def probe(row):
    body = f"""
        typedef {c_type(row["a_ctype"])} input;
        typedef {c_type(row["acc_ctype"])} result;
        const input a = ((input *)args.x)[twk_thread()], b = ((input *)args.y)[twk_thread()];
        result &c = ((result *)args.z)[twk_thread()];
        c = {row["builtin"]}({", ".join(row["builtin_args"].split())});"""
    return gpu.kernel(body, row["instruction"])


@cache
def module(arch):
    return gpu.Module(arch, "".join(probe(row) for row in INDEX if row["arch"] == arch))


def to_registers(row, name, matrix, dtype):
    rows, columns, lanes, indexes = places(row["table"], name)
    registers = np.zeros((int(row["wave_size"]), 1 << max(indexes).bit_length()), DTYPES[dtype])
    registers[lanes, indexes] = matrix[rows, columns]
    return registers


def execute(row, a, b, c):
    operands = zip("ABD", (a, b, c), (row["a_dtype"], row["b_dtype"], row["acc_dtype"]), strict=True)
    registers = [to_registers(row, *operand) for operand in operands]
    result = module(row["arch"]).run(*registers, name=row["instruction"], threads=int(row["wave_size"]))[2]
    rows, columns, lanes, indexes = places(row["table"], "D")
    d = np.full(c.shape, np.nan)
    d[rows, columns] = result[lanes, indexes]
    return d


def shapes(row):
    m, n, k = (int(row[key]) for key in "mnk")
    return (m, k), (k, n), (m, n)


def product_of_constants(arch, instruction, a, b):
    """One term of the sum is a * b, and the others are zero."""
    (row,) = (row for row in INDEX if (row["arch"], row["instruction"]) == (arch, instruction))
    a_matrix, b_matrix, c_matrix = map(np.zeros, shapes(row))
    a_matrix[0, 0], b_matrix[0, 0] = a, b
    return execute(row, a_matrix, b_matrix, c_matrix)[0, 0]


def test_the_index_is_whole():
    assert len(INDEX) == 80


@every_instruction
def test_an_instruction_multiplies_matrices_laid_out_as_in_the_table(row):
    a, b, c = (np.random.default_rng(seed).integers(-3, 4, shape) for seed, shape in enumerate(shapes(row)))
    np.testing.assert_array_equal(execute(row, a, b, c), a @ b + c)


@every_instruction
def test_the_order_of_k_is_the_tables(row):
    """A product cannot show this, since it is the same for any order that A and B share."""
    formats = (FORMAT_OF_BYTES[np.dtype(DTYPES[row[key]]).itemsize] for key in ("a_dtype", "acc_dtype"))
    shape = (ctypes.c_int * 5)(FAMILIES[row["family"]], int(row["m"]), int(row["k"]), *formats)
    _, a_ks, *a_places = places(row["table"], "A")
    b_ks, _, *b_places = places(row["table"], "B")
    assert [gpu.hip.twe_input_k(shape, lane, index) for lane, index in zip(*a_places, strict=True)] == a_ks
    assert [gpu.hip.twe_input_k(shape, lane, index) for lane, index in zip(*b_places, strict=True)] == b_ks


@pytest.mark.parametrize(("arch", "expected"), [("gfx908", 2**-10), ("gfx90a", 0)])
def test_only_gfx90a_flushes_f16_denormals(arch, expected):
    assert product_of_constants(arch, "v_mfma_f32_16x16x16f16", 2**-20, 1024) == expected


def test_gfx90a_keeps_f32_denormals():
    assert product_of_constants("gfx90a", "v_mfma_f32_16x16x4f32", 2**-140, 2**20) == 2**-120


def test_xf32_cuts_off_13_bits():
    assert product_of_constants("gfx942", "v_mfma_f32_16x16x8_xf32", 1 + 2**-10 + 2**-11 + 2**-12, 1) == 1 + 2**-10


@pytest.mark.parametrize("row", [row for row in INDEX if row["instruction"].endswith("_fp8_bf8")])
def test_every_8_bit_float_has_its_value(row):
    a_shape, b_shape, c_shape = shapes(row)
    for codes in np.arange(256, dtype=np.uint8).reshape(-1, a_shape[0]):
        a, b = np.zeros(a_shape), np.zeros(b_shape)
        with np.errstate(invalid="ignore"):
            a[:, 0], b[0] = codes.view(DTYPES[row["a_dtype"]]), codes.view(DTYPES[row["b_dtype"]])
            np.testing.assert_array_equal(execute(row, a, b, np.zeros(c_shape)), np.outer(a[:, 0], b[0]))
