"""What the generator accepts, compiles. TW_RANDOM_ENTRIES and TW_RANDOM_SEED make the search longer or different."""

import json
import os
import random
import subprocess
from dataclasses import replace

import pytest

from codegen.cli import main
from codegen.diagnostics import Report
from codegen.expand import expand
from codegen.families import all_families
from codegen.hardware import ARCHES
from codegen.hardware.dtypes import DTYPES
from codegen.instance import Instance, value_text
from codegen.kernel import LAYOUTS
from codegen.load import load
from codegen.load.keys import OPS, ROLES
from codegen.render import render_source
from tests.slow import RUNS_SLOW_TESTS

ENTRIES = int(os.environ.get("TW_RANDOM_ENTRIES", "1"))  # for each family and back end
SEED = os.environ.get("TW_RANDOM_SEED", "1")
TRIES = 1200  # for each entry that is wanted

HEAD = """\
element_ops:
  one: {inputs: [x], scalars: {s: 0.5}, expr: "x > 0 ? tanh(x) : s * x"}
  two: {inputs: [x, y], expr: "fmax(x, y) * 2"}
instances:
"""
SIZES = (
    *(2**power for power in range(10)),
    16,
    32,
    32,
    64,
    64,
    128,
    128,
    3,
    5,
    6,
    7,
    12,
    24,
    40,
    48,
    80,
    96,
    160,
    192,
    224,
    4096,
)
THREAD_SIZES = (1, 1, 1, 2, 2, 3, 4, 8, 16)  # for the families whose tile is one thread's
COUNTS = (1, 1, 2, 2, 3, 4, 4, 5, 8, 16, 32, 64, 128, 256)


def targets(family, backend):
    arches = [arch for arch in ARCHES.values() if arch.backend == backend]
    runnable = [arch for arch in arches if getattr(arch, "machine", None) in (None, os.uname().machine)]
    return [
        (op, arch, dtype)
        for op in OPS
        for arch in runnable
        for dtype in DTYPES.values()
        if family.serves(op, arch, dtype)
    ]


def random_value(key, generator):
    if key.kind == "shape":
        return tuple(generator.choices(COUNTS, k=key.rank))
    return generator.choice({"int": COUNTS, "bool": (True, False), "word": key.words}[key.kind])


def random_entry(family, served, generator):
    op, arch, dtype = generator.choice(served)
    sizes = generator.choice((SIZES, THREAD_SIZES))
    tile = tuple(generator.choices(sizes, k=generator.choice(family.tile_ranks)))
    keys = {"op": op, "arch": arch.name, "family": family.family, "dtype": dtype.name, "tile": tile}
    if family.has_layouts:
        keys["layout"] = generator.choice(LAYOUTS)
    keys |= {key.name: random_value(key, generator) for key in family.keys if generator.random() < 0.25}
    for name, role in ROLES[op].items():
        if role in family.yaml_op_roles and generator.random() < 0.2:
            keys[name] = "two" if role == "e_op" else "one"
    return "  - {" + ", ".join(f"{key}: {value_text(value)}" for key, value in keys.items()) + "}\n", arch


def accepted_entries(family, backend, path):
    generator, served = random.Random(f"{SEED} {family.__name__} {backend}"), targets(family, backend)
    accepted = {}
    for _ in range(ENTRIES * TRIES):
        line, arch = random_entry(family, served, generator)
        path.write_text(HEAD + line)
        if instances := expand(load(path, Report()), [arch], Report()).instances:
            accepted |= {item.name: (item, line) for item in instances if not item.always_built}
        if len(accepted) >= ENTRIES:
            break
    return accepted


# These have one tile, and every build compiles them.
FIXED = ("general", "general_grouped", "general_linear", "quantize", "extremum")
CASES = [
    pytest.param(family, backend, id=f"{family.__name__}-{backend}")
    for family in all_families()
    for backend in ("cpu", "hip", "cuda")
    if targets(family, backend) and family.family not in FIXED
]


@pytest.mark.parametrize(("family", "backend"), CASES)
def test_accepted_entries_compile(family, backend, tmp_path, tmp_path_factory, capsys):
    if backend == "cuda" and targets(family, "hip") and not RUNS_SLOW_TESTS:
        pytest.skip("nvcc is the slower compiler of a template that both makers share; set TW_SLOW_TESTS=1")
    path, rules = tmp_path / "random.yaml", tmp_path_factory.getbasetemp() / "rules"
    accepted = accepted_entries(family, backend, path)
    assert accepted, "no random entry was accepted"
    path.write_text(HEAD + "".join(line for _, line in accepted.values()))
    arches = ",".join(instance.kernel.spec.arch.name for instance, _ in accepted.values())
    status = main(["configure", str(path), f"--arch={arches}", f"--out={tmp_path}", f"--rules={rules}"])
    messages = capsys.readouterr().err
    if "cannot build" in messages:
        pytest.skip(messages)
    assert status == 0, messages

    failures = []
    for kernel in json.loads((rules / "manifest.json").read_text()):
        if kernel["name"] in accepted:
            compiler = ["cc", "-std=c11", "-O2", "-Wall", "-Wextra", "-Werror", "-c"] if backend == "cpu" else []
            command = [*compiler, *kernel["command"], kernel["source"], "-o", tmp_path / "kernel.o"]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            if result.returncode != 0:
                failures.append(accepted[kernel["name"]][1] + result.stderr[:600])
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize(("family", "backend"), CASES)
def test_a_key_that_changes_a_kernel_changes_its_name(family, backend, tmp_path):
    generator = random.Random(SEED)
    for instance, _ in accepted_entries(family, backend, tmp_path / "random.yaml").values():
        spec = replace(instance.kernel.spec, a_op=None, b_op=None, e_op=None)
        options = [{key.name: random_value(key, generator)} for key in family.keys for _ in range(40)]
        kernels = [family(replace(spec, options={**spec.options, **option})) for option in options]
        contents = {}
        for variant in (Instance.of(kernel) for kernel in kernels if not any(kernel.faults())):
            content = (render_source(variant, {}).text, variant.kernel.needs())
            assert contents.setdefault(variant.name, content) == content, variant.entry()
