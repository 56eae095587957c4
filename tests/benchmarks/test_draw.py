"""`python3 -m bench draw`."""

import itertools

import tilewright
from bench import cases
from bench.draw import draw


def drawn(seed, count=20):
    return list(itertools.islice(draw([list(cases.load("gemm", "bf16"))], seed, 50e9, 200e6), count))


def test_a_seed_gives_the_same_distinct_problems_within_the_limits():
    texts = drawn(1)
    assert texts == drawn(1) != drawn(2)
    assert len(set(texts)) == 20
    assert all(problem.flops <= 50e9 and problem.bytes <= 200e6 for problem in map(tilewright.Problem, texts))


def test_a_length_stays_as_aligned_as_it_was_and_a_short_one_stays():
    case = cases.make_case("contraction mk,nk->mn m=3 n=5124 k=197", "f32")
    for text in itertools.islice(draw([[case]], 1, 1e12, 1e12), 10):
        lengths = cases.make_case(text, "f32").lengths
        assert (lengths["m"], lengths["n"] % 8, lengths["k"] % 8) == (3, 4, 5)


def test_it_ends_when_nothing_fits():
    assert list(draw([list(cases.load("gemm", "f32"))], 1, 1, 1)) == []
