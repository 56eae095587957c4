"""Fitting the library to a workload."""

import itertools
import json
import random
from pathlib import Path

import pytest

from codegen.fit.cover import smallest_cover

OPS = 'element_ops: {mine: {inputs: [x], scalars: {s: 1e-7}, expr: "x > 0 ? x : s * x"}}\n'


@pytest.fixture
def names(codegen, entry):
    """Three instances and a general one, all in my.yaml."""
    listed = codegen(
        "list --arch gfx90a", OPS + entry(tile="[128x128x32, 128x64x32, 64x64x32]", waves="2x2", epilogue="mine")
    )
    return [*listed.names, next(name for name in listed.out.split() if "_general_" in name)]


def fitted(codegen, seconds_by_problem, options="", choice=""):
    cache = [
        {"device": "gpu", "problem": f"p{index}", "options": "", "instance": name, "choice": choice, "seconds": seconds}
        for index, timings in enumerate(seconds_by_problem)
        for name, seconds in timings.items()
    ]
    Path("cache.json").write_text(json.dumps(cache))
    result = codegen(f"fit my.yaml --cache cache.json -o fit.yaml {options}")
    assert result.status == 0, result.err
    return codegen("list fit.yaml --arch gfx90a").names, result.err


def test_one_instance_that_is_nearly_best_replaces_two_winners(codegen, names):
    a, b, c, _ = names
    timings = [{a: 1.0, b: 2.0, c: 1.04}, {a: 2.0, b: 1.0, c: 1.02}]
    assert fitted(codegen, timings) == ([c], "kept 1 instance for 2 problems; the worst takes 4.0% longer\n")
    assert fitted(codegen, timings, "--within 1%")[0] == [a, b]


@pytest.mark.parametrize("output", ["my.yaml", "cache.json"])
def test_a_fit_does_not_replace_what_it_read(codegen, names, output):
    fitted(codegen, [{names[0]: 1.0}])
    before = Path(output).read_text()
    (error,) = codegen(f"fit my.yaml --cache cache.json -o {output}").errors
    assert error.endswith(f"{output} is also an input; write to another file")
    assert Path(output).read_text() == before


def test_a_winner_that_repacks_keeps_the_transposes(codegen, entry):
    yaml = entry() + "  - {op: transpose, arch: gfx90a, dtype: f16, tile: 64x64}"
    contraction, transpose = codegen("list --arch gfx90a", yaml).names
    assert fitted(codegen, [{contraction: 1.0}])[0] == [contraction]
    assert fitted(codegen, [{contraction: 1.0}], choice="route=pack_a")[0] == [contraction, transpose]


def test_general_instances_cost_nothing_and_stay_the_same(codegen, names):
    a, _, _, general = names
    assert fitted(codegen, [{a: 1.0, general: 1.01}])[0] == []
    assert codegen(f"show {general} fit.yaml").out == codegen(f"show {general} my.yaml").out


def test_timings_of_unknown_instances_get_a_warning(codegen, names):
    kept, messages = fitted(codegen, [{"gone": 1.0, names[0]: 2.0}])
    assert kept == [names[0]]
    assert "warning: the YAML lacks 1 instance that the cache has, such as 'gone'" in messages


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[", "cache.json:1:2: error: expected the output of `tilewright cache show --json`: Expecting value"),
        ("[]", "codegen: error: cache.json has no timings; run `tilewright tune WORKLOAD` first"),
        ('[{"problem": "p", "instance": "i", "seconds": NaN}]', "but entry 1 has no valid 'seconds'"),
        ('[{"problem": "p", "instance": "i", "seconds": 1}]', "give the YAML that the tuned library was built from"),
    ],
)
def test_a_cache_that_cannot_be_used_is_an_error(codegen, entry, text, message):
    Path("cache.json").write_text(text)
    (error,) = codegen("fit --cache cache.json", entry()).errors
    assert error.endswith(message)


def test_the_cover_is_as_small_as_a_full_search_finds():
    generator = random.Random(3)
    for _ in range(100):
        sets = [frozenset(generator.sample("abcdefghi", generator.randint(2, 3))) for _ in range(12)]
        subsets = (subset for size in range(10) for subset in itertools.combinations("abcdefghi", size))
        smallest = next(subset for subset in subsets if all(names.intersection(subset) for names in sets))
        cover, is_proved = smallest_cover(sets)
        assert all(names & cover for names in sets)
        assert (len(cover), is_proved) == (len(smallest), True)
