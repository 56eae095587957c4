"""Counts LDS bank conflicts in the main loop of every shipped kernel.

The addresses come from the kernels' own functions, compiled for the host. The lanes that LDS serves together are those
measured in nod-ai/amd-shark-ai (docs/empirical-lds); chips that it does not cover are taken to be like their nearest
relative, transposing reads to go as other 64-bit reads do, and narrower writes to go in runs of 128 bytes.
"""

import re
import subprocess

import numpy as np
import pytest

from codegen.render import render
from tests.amd.shipped import kernel, shipped_instances

ABSENT = 0xFFFFFFFF
BANK_BYTES = 4


def lanes(*firsts):
    return [first + i for first in firsts for i in range(4)]


def runs(length, wave_size):
    return np.arange(wave_size).reshape(-1, min(length, wave_size))


def read_groups(generation):
    if generation.name == "rdna4":
        return runs(8, 32)
    if generation.name == "cdna4":
        half = np.array([lanes(0, 12, 20, 24), lanes(4, 8, 16, 28)])
    else:
        half = np.array([lanes(0, 20), lanes(4, 16), lanes(8, 28), lanes(12, 24)])
    return np.concatenate([half + first for first in range(0, generation.wave_size, 32)])


def conflicts(addresses, width, groups, banks):
    """How many pairs of accesses that are served together need different words of one bank."""
    served = np.sort(addresses.reshape(-1, groups.size)[:, groups], axis=-1)
    served[..., 1:][served[..., 1:] == served[..., :-1]] = ABSENT  # equal addresses are broadcast
    spare = banks + np.arange(groups.shape[1])
    slots = np.sort(np.where(served == ABSENT, spare, served // width % (banks * BANK_BYTES // width)), axis=-1)
    return int((slots[..., 1:] == slots[..., :-1]).sum())


def dump_source(index, shape, block):
    calls = "".join(
        f"dump_writes({x}_write_at, THREADS, {x.tile_patches}, {x.pieces});"
        f"dump_reads({x}_read_at, THREADS, STEPS, {x.fragments}, {x.read_pieces});"
        for x in (block.a, block.b)
    )
    return f"namespace shape{index} {{\n{shape}\nstatic void dump() {{ {calls} }}\n}}\n"


HARNESS = """
#include <stdio.h>
typedef unsigned twk_u32;
#define TWK_FN static
static void put(twk_u32 address) { fwrite_unlocked(&address, sizeof address, 1, stdout); }
static void dump_writes(twk_u32 (*at)(twk_u32, twk_u32, twk_u32), twk_u32 threads, twk_u32 patches, twk_u32 pieces) {
    for (twk_u32 patch = 0; patch * threads < patches; patch++)
        for (twk_u32 piece = 0; piece < pieces; piece++)
            for (twk_u32 t = 0; t < threads; t++) put(patch * threads + t < patches ? at(t, patch, piece) : ~0U);
}
static void dump_reads(twk_u32 (*at)(twk_u32, twk_u32, twk_u32, twk_u32), twk_u32 threads, twk_u32 steps,
                       twk_u32 fragments, twk_u32 chunks) {
    for (twk_u32 i = 0; i < steps * fragments * chunks; i++)
        for (twk_u32 t = 0; t < threads; t++) put(at(t, i / chunks / fragments, i / chunks % fragments, i % chunks));
}
"""


def addresses_of(shapes, folder):
    """For each shape, and each of its operands: the operand, its writes and its reads."""
    dumps = "".join(dump_source(index, *item) for index, item in enumerate(shapes))
    main = "int main() {" + "".join(f"shape{index}::dump();" for index in range(len(shapes))) + "}"
    (folder / "dump.cpp").write_text(HARNESS + dumps + main)
    subprocess.run(["c++", folder / "dump.cpp", "-o", folder / "dump"], check=True)
    rest = np.frombuffer(subprocess.run([folder / "dump"], check=True, capture_output=True).stdout, np.uint32)
    for _, block in shapes:
        operands = []
        for x in (block.a, block.b):
            counts = (x.patches * x.pieces, block.steps * x.fragments * x.read_pieces)
            writes, reads, rest = np.split(rest, np.cumsum(counts) * block.threads)
            operands.append((x, writes, reads))
        yield operands


def shape_of(block):
    """Its address functions. Those of a second stage would differ only by a constant."""
    return render("amd_gemm/shape.j2", block=block).replace("STAGES = 2", "STAGES = 1")


def count_conflicts(block, operands):
    generation, total = block.generation, 0
    for x, writes, reads in operands:
        total += conflicts(writes, x.piece_bytes, runs(128 // x.piece_bytes, generation.wave_size), 32)
        if block.loads_direct and not x.k_contiguous:
            total += conflicts(reads, 8, runs(32, generation.wave_size), generation.lds_banks)
        else:
            total += conflicts(reads, 16, read_groups(generation), generation.lds_banks)
    return total


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    """Each shipped instance with its addresses."""
    shapes = {instance.name: shape_of(instance.kernel.block) for instance in shipped_instances()}
    distinct = {shapes[instance.name]: instance.kernel.block for instance in shipped_instances()}
    found = dict(zip(distinct, addresses_of(list(distinct.items()), tmp_path_factory.mktemp("banks")), strict=True))
    cases = {(shapes[each.name], each.kernel.block.generation.name): each for each in shipped_instances()}
    return [(instance, found[shape]) for (shape, _), instance in cases.items()]


def test_no_shipped_kernel_has_a_bank_conflict(shipped):
    assert shipped
    assert [instance.name for instance, operands in shipped if count_conflicts(instance.kernel.block, operands)] == []


def test_writes_cover_each_tile_exactly_once(shipped):
    for instance, operands in shipped:
        for x, writes, _ in operands:
            expected = np.arange(x.lds_start, x.lds_start + x.bytes, x.piece_bytes)
            assert np.array_equal(np.sort(writes[writes != ABSENT]), expected), instance.name


@pytest.mark.parametrize("layout", ["mk_nk", "km_kn"])
@pytest.mark.parametrize(("arch", "schedule"), [("gfx942", "simple"), ("gfx950", "interleaved")])
def test_the_model_finds_conflicts_once_the_shuffle_is_gone(arch, schedule, layout, tmp_path):
    block = kernel(arch, "f16", layout, (128, 128, 32), schedule=schedule).block
    shuffled, plain = addresses_of(
        [(shape_of(block), block), (re.sub(r"\^ (?=(._)?shuffle)", "^ 0 * ", shape_of(block)), block)], tmp_path
    )
    assert count_conflicts(block, shuffled) == 0
    assert count_conflicts(block, plain) > 0
