"""The generator's matrix instruction table, against AMD's own tables and against the C selector."""

import ctypes
import itertools
import os

import pytest

from codegen.hardware import ARCHES, mma
from tests.amd.layout_tables import needs_layout_tables, read_csv
from tests.amd.shipped import MAIN_ARCHES

TYPE_NAMES = {"xf32": "tf32", "iu8": "i8"}


@pytest.fixture(scope="module")
def rows():
    """Each of AMD's rows with ours."""
    theirs = {(row["arch"], row["instruction"]): row for row in read_csv("index.csv")}
    ours = {(arch.name, each.name): each for arch in MAIN_ARCHES for each in mma.instructions(arch)}
    assert theirs.keys() == {key for key in ours if not key[1].endswith("f8f6f4")}  # which the tables leave out
    return [(theirs[key], ours[key]) for key in theirs]


@needs_layout_tables
def test_shapes_types_rates_and_builtins_are_amds(rows):
    for row, each in rows:
        types = [TYPE_NAMES.get(row[key], row[key]) for key in ("a_dtype", "b_dtype", "acc_dtype")]
        assert [each.a.name, each.b.name, each.accumulator.name] == types
        numbers = [int(row[key]) for key in ("m", "n", "k", "wave_size", "flops_per_cu_per_cycle")]
        assert [*each.shape, each.lanes, each.flops_per_cycle] == numbers
        assert each.builtin == row["builtin"]
        assert each.arguments.format(a="a", b="b", c="c").split(", ") == row["builtin_args"].split()
        assert f"{each.operand_ctype}[{each.operand_count}]".removesuffix("[1]") == row["a_ctype"]


@needs_layout_tables
def test_lanes_hold_what_the_kernels_assume(rows):
    for row, each in rows:
        if each.accumulator.bytes == 2:
            continue  # no kernel sums in 16 bits
        k_at = {}
        for cell in read_csv(row["table"]):
            lane, place = int(cell["lane"]), (int(cell["row"]), int(cell["col"]))
            index = (32 * int(cell["register"]) + int(cell["bit_offset"])) // int(cell["bits"])
            if cell["matrix"] == "D":
                run, within = divmod(index, each.result_run)
                assert place == ((run * each.lane_groups + lane // each.m) * each.result_run + within, lane % each.m)
            else:
                outer, k = place if cell["matrix"] == "A" else place[::-1]
                assert outer == lane % each.m
                assert k_at.setdefault((lane // each.m % each.k_groups, index), k) == k
        assert sorted(k_at.values()) == list(range(each.k))


def struct_of(*fields):
    return type("Struct", (ctypes.Structure,), {"_fields_": [("struct_size", ctypes.c_size_t), *fields]})


def numbers(names):
    return [(name, ctypes.c_int32) for name in names.split()]


Query = struct_of(("arch", ctypes.c_char_p), *numbers("a b accumulator m n k"))
Info = struct_of(
    *((name, ctypes.c_char_p) for name in ("arch", "name", "kind")), *numbers("a b accumulator m n k lanes rate")
)


@pytest.mark.skipif("TW_LIBRARY" not in os.environ, reason="TW_LIBRARY does not name the library")
def test_c_and_python_select_alike():
    select = ctypes.CDLL(os.environ["TW_LIBRARY"]).tw_mma_select
    fragments = list(itertools.product((8, 16, 32, 64), (8, 16, 32, 96), (4, 8, 16, 48, 64)))
    for arch in ARCHES.values():
        for types in {(each.a, each.b, each.accumulator) for each in mma.instructions(arch)}:
            candidates = mma.of_types(mma.instructions(arch), *types)
            for fragment in fragments:
                query = Query(ctypes.sizeof(Query), arch.name.encode(), *(each.code for each in types), *fragment)
                info = Info(ctypes.sizeof(Info))
                select(ctypes.byref(query), ctypes.byref(info))
                best = mma.best(candidates, *fragment)
                assert info.name == (best and best.name.encode()), (arch.name, types, fragment)
