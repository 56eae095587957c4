"""Grouped contractions, on every candidate. Small integers make each result exact."""

import ctypes

import numpy as np
import pytest

import tilewright as tw
from tests.properties.marks import on_cpu, on_gpu
from tests.properties.memory import Memory, Placed, garbage_workspace
from tests.properties.trial import DEVICE, EMULATED
from tilewright import _structs
from tilewright._devices import open_device
from tilewright._library import check, lib

UNEVEN = [0, 3, 3, 40, 41, 41, 310, 317]  # empty groups, a single row, several tiles, and a tail up to 328
BAD = [[5, 2, 9, 7], [-3, 8, 2**31 - 1, 4], [-(2**31), 49, 50, 51], [48, 0, 48, 0]]


def plans(problem):
    """One for each instance and route, and on real hardware for each choice of a GPU."""
    ways = {}
    for each in tw.rank(problem, DEVICE, tuning="model"):
        route = each.choice.partition("route=")[2]
        ways.setdefault((each.instance, route if EMULATED or DEVICE == "cpu" else each.choice), each)
    for each in list(ways.values())[: 2 if EMULATED else None]:
        yield tw.Plan(problem, DEVICE, instance=each.instance, choice=each.choice)


def draw(random, tensor):
    values = random.integers(-2, 3, tensor.shape)
    return values + 1j * random.integers(-2, 3, tensor.shape) if tensor.dtype.startswith("c") else values


def part(values, modes, group, ragged, rows):
    """One group's matrix, with its modes in the order of the alphabet and a length of 1 for each that it lacks."""
    index = tuple(group if mode == "g" else rows if mode == ragged else slice(None) for mode in modes)
    own = modes.replace("g", "")
    return np.einsum(f"{own}->{''.join(sorted(own))}", values[index]), sorted(own)


def expected(problem, values, ends, before):
    tensors = problem.tensors
    ragged = next(mode for name, mode in zip("abe", "nmk", strict=True) if "g" in tensors[name].modes)
    result = before.copy() if "tail=keep" in str(problem) else np.zeros_like(before)
    for group, rows in enumerate(map(slice, [0, *ends], ends)):
        a, b, e = (part(x, tensors[name].modes, group, ragged, rows)[0] for name, x in (*values[:2], ("e", result)))
        total = a.T @ b
        for name, x in values[2:]:
            d, modes = part(x, tensors[name].modes, group, ragged, rows)
            total = total + (d[:, None] if modes == ["m"] else d)
        e[...] = total
    return result


def run(plan, addresses, out, **more):
    workspace = garbage_workspace(DEVICE, plan.workspace_size)
    plan.launch(*addresses[:2], out, d=addresses[2:], workspace=workspace.address or None, **more)
    check(lib.tw_device_synchronize(open_device(DEVICE), None))


def check_offsets(text, offsets, ends=None, poison=None):
    """`ends` are what the offsets should count as. `poison` may change the inputs' values."""
    problem, random = tw.Problem(text), np.random.default_rng(0)
    placed = {name: Placed(DEVICE, tensor, is_output=name == "e") for name, tensor in problem.tensors.items()}
    e, table = placed.pop("e"), placed.pop("offsets")
    values = [(name, draw(random, each.tensor)) for name, each in placed.items()]
    values = poison(values) if poison else values
    for name, x in values:
        placed[name].write(placed[name].image(x))
    table.write(table.image(offsets))
    before = draw(random, e.tensor).astype(np.result_type(values[0][1], float))
    wanted = e.image(expected(problem, values, offsets if ends is None else ends, before) + 0)
    for plan in plans(problem):
        e.write(e.image(before))
        run(plan, [each.address for each in placed.values()], e.address, offs=table.address)
        found = e.read(e.image())
        np.testing.assert_array_equal(*(e.elements(each).astype(before.dtype) for each in (found, wanted)), str(plan))
        e.elements(found)[...] = e.elements(wanted)
        assert e.same(found, wanted), f"{plan} wrote outside E"


@pytest.mark.parametrize(
    "text",
    [
        "mk,gnk->mn m=328 n=136 k=72 dtype=bf16 d0=gn epilogue=add",
        "mk,gkn->mn m=328 n=264 k=136 dtype=f16 tail=keep d0=m d1=mn epilogue=add_add",
        "mk,gkn->mn m=328 n=21 k=19 dtype=bf16 e.dtype=f32 offsets.strides=-3",
        "km,gnk->nm m=328 n=24 k=16 dtype=f16",
        "km,kn->gmn m=136 n=264 k=328 dtype=bf16 e.dtype=f32",
        "mk,kn->gmn m=24 n=72 k=328 dtype=f16 d0=gmn epilogue=add",
        "mk,nk->gmn m=136 n=24 k=328 dtype=f16",
        "gmk,nk->mn m=136 n=328 k=72 dtype=bf16 d0=gm d1=mn epilogue=add_add",
        "gkm,kn->mn m=24 n=328 k=16 dtype=f16 tail=keep",
        "mk,gkn->mn m=328 n=5 k=7 dtype=f32 a.strides=-9,1",
        "mk,gkn->mn m=328 n=5 k=7 dtype=i8 e.dtype=i32",
        "mk,gnk->mn m=328 n=16 k=32 dtype=e4m3 e.dtype=f32",
        "gmk,kn->mn m=3 n=328 k=1 dtype=f64",
        "mk,kn->gmn m=1 n=3 k=328 dtype=c64",
        "mk,gkn->mn m=328 n=3 k=0 d0=gn epilogue=add",
    ],
)
def test_uneven_groups(text):
    check_offsets(f"contraction {text} g=8 offsets=g", UNEVEN)


@pytest.mark.parametrize(
    ("text", "offsets"),
    [
        ("mk,gnk->mn m=1 n=64 k=64", [0, 0, 1, 1]),
        ("mk,gnk->mn m=9 n=64 k=64", [0, 0]),
        ("mk,gnk->mn m=9 n=64 k=64", [7]),
        ("mk,gnk->mn m=9 n=8 k=8", []),
        ("km,kn->gmn m=8 n=8 k=0", [0, 0]),
        ("mk,gnk->mn m=70 n=8 k=8", [row // 5 for row in range(333)]),
    ],
)
def test_few_rows_and_few_or_many_groups(text, offsets):
    check_offsets(f"contraction {text} g={len(offsets)} dtype=bf16 offsets=g", offsets)


@pytest.mark.parametrize("spec", ["km,kn->gmn", "mk,nk->gmn"])
def test_a_nan_stays_in_its_group(spec):
    def poison(values):
        inputs = [(name, x.astype(float)) for name, x in values]
        for (_, x), modes in zip(inputs, spec[:5].split(","), strict=True):
            np.moveaxis(x, modes.index("k"), 0)[[3, 39, 317]] = np.nan
        return inputs

    check_offsets(f"contraction {spec} g=8 m=16 n=24 k=328 dtype=f16 offsets=g", UNEVEN, poison=poison)


@on_gpu
@pytest.mark.parametrize("offsets", BAD)
@pytest.mark.parametrize("spec", ["mk,gnk->mn", "km,kn->gmn", "gmk,nk->mn"])
def test_a_gpu_keeps_each_offset_between_the_one_before_and_the_end(spec, offsets):
    ends = list(np.maximum.accumulate(np.clip(offsets, 0, 48)))
    check_offsets(f"contraction {spec} g=4 m=48 n=48 k=48 dtype=f16 offsets=g", offsets, ends)


@on_cpu
@pytest.mark.parametrize("threads", [1, 2, 3])
def test_threads_share_a_large_group_and_take_small_ones_whole(threads):
    random = np.random.default_rng(0)
    sizes = [*random.integers(0, 4, 30), 400, *random.integers(0, 4, 30)]
    a, b = (random.integers(-2, 3, shape).astype(np.float32) for shape in ((sum(sizes), 130), (61, 130, 200)))
    plan = tw.Plan(f"contraction mk,gkn->mn g=61 m={len(a)} n=200 k=130 offsets=g", "cpu", threads=threads)
    found = plan.run(a, b, offs=np.cumsum(sizes, dtype=np.int32))
    np.testing.assert_array_equal(found, np.einsum("mk,mkn->mn", a, b[np.repeat(range(61), sizes)]))


def on_device(array):
    memory = Memory(DEVICE, array.nbytes)
    memory.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8))
    return memory


@pytest.mark.parametrize(
    ("spec", "pitch"), [("gmk,gkn->gmn", 0), ("gkm,gnk->gnm", 0), ("gmk,gnk->gmn", 75)], ids=["C", "Fortran", "padded"]
)
def test_arrays_of_pointers_with_a_size_for_each_product(spec, pitch):
    sizes = [(3, 5, 7), (70, 2, 20), (0, 4, 4), (2, 3, 0), (1, 1, 1), (3, 5, 7), (5, 67, 1)]
    strides = "".join(f" {name}.strides=0,{pitch},1" for name in "abe" if pitch)
    text = f"contraction {spec} g=7 m=70 n=67 k=20 dtype=f64 pointers=g d0.alias=e epilogue=bilinear{strides}"
    random, terms = np.random.default_rng(0), [term[1:] for term in spec.replace("->", ",").split(",")]
    shapes = [[[dict(zip("mnk", size, strict=True))[mode] for mode in term] for term in terms] for size in sizes]
    hosts = [[random.integers(-9, 9, (rows, pitch or columns)) * 1.0 for rows, columns in each] for each in shapes]
    for plan in plans(tw.Problem(text)):
        memories = [[on_device(x) for x in each] for each in hosts]
        a, b, e = (on_device(np.array([each[t].address for each in memories], np.uint64)) for t in range(3))
        table, workspace = on_device(np.array(sizes, np.int32)), garbage_workspace(DEVICE, plan.workspace_size)
        args = _structs.RunArgs(_structs.RUN_ARGS_SIZE, a.address, b.address, e=e.address, sizes=table.address)
        args.workspace, args.workspace_size = workspace.address, plan.workspace_size
        args.beta = (ctypes.c_double * 2)(-2)
        check(lib.tw_plan_run(plan._handle, args))
        for host, shape, memory in zip(hosts, shapes, memories, strict=True):
            wanted, found = host[2].copy(), np.empty_like(host[2])
            x, y, z = (each[:, :columns] for each, (_, columns) in zip((*host[:2], wanted), shape, strict=True))
            z[...] = np.einsum(spec.replace("g", ""), x, y) - 2 * z
            memory[2].read(found.reshape(-1).view(np.uint8))
            np.testing.assert_array_equal(found, wanted, str(plan))
