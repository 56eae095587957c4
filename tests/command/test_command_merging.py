"""`tune` merges the problems of a log that differ only in lengths."""

import pytest

PRODUCT = "contraction mk,kn->mn"


@pytest.fixture
def merged(tilewright, tmp_path):
    """The problems that `tune` reports for these lines, given no time to do more."""

    def run(lines, *options):
        (tmp_path / "log.txt").write_text("\n".join(lines))
        rows = tilewright.json("tune", tmp_path / "log.txt", "--device", "cpu", "--budget", "0.001ms", *options)
        return [row["problem"].removesuffix(" dtype=f32") for row in rows]

    return run


def test_many_lengths_become_a_range_unless_they_must_be_exact(merged):
    lines = [f"{PRODUCT} m={m} n=8 k=8" for m in range(3, 41)]
    assert merged(lines) == [f"{PRODUCT} m=3..40 n=8 k=8"]
    assert merged(lines, "--exact") == lines


def test_two_problems_for_each_bucket_are_needed(merged):
    lines = [f"{PRODUCT} m={m} n=8 k=8" for m in (8, 10, 12, 16)]
    assert merged(lines) == [f"{PRODUCT} m=8..16 n=8 k=8"]
    assert merged(lines[:1] + lines[2:]) == lines[:1] + lines[2:]


def test_the_modes_that_leave_least_to_time_become_ranges(merged):
    layers = [f"{PRODUCT} m={m} n={n} k={k}" for m in range(1, 33) for n, k in ((4, 64), (64, 8))]
    assert merged(layers) == [f"{PRODUCT} m=1..32 n=4 k=64", f"{PRODUCT} m=1..32 n=64 k=8"]
    batches = [f"{PRODUCT} m={m} n={n} k=8" for m in range(1, 17) for n in range(20, 41)]
    assert merged(batches) == [f"{PRODUCT} m=1..16 n=20..40 k=8"]


def test_other_types_strides_and_options_stay_apart(merged):
    endings = ["", "dtype=f64", "a.strides=9,1", "# tune with --alignment 4"]
    problems = merged([f"{PRODUCT} m={m} n=8 k=8 {ending}" for m in range(9, 17) for ending in endings])
    whole = f"{PRODUCT} m=9..16 n=8 k=8"
    assert problems == [whole, f"{whole} dtype=f64", f"{whole} dtype=f32 a.strides=9,1", whole]


def test_a_transposed_view_merges_though_its_strides_change(merged):
    assert merged([f"{PRODUCT} m={m} n=8 k=8 a.strides=1,{m}" for m in range(9, 17)]) == [
        "contraction km,kn->mn m=9..16 n=8 k=8"
    ]


def test_a_range_is_not_far_larger_than_any_of_its_problems(merged):
    lines = [f"{PRODUCT} m={m} n={2000 // m + extra} k=8" for m in range(1, 65) for extra in range(8)]
    assert not any(problem.count("..") == 2 for problem in merged(lines))


def test_a_merged_range_is_timed_only_at_its_buckets(tilewright, tmp_path):
    (tmp_path / "log.txt").write_text("".join(f"{PRODUCT} m={m} n=8 k=8\n" for m in range(40, 49)))
    (row,) = tilewright.tune(tmp_path / "log.txt", "--device", "cpu")
    assert (row["status"], row["problem"]) == ("tuned", f"{PRODUCT} m=40..48 n=8 k=8 dtype=f32")
    assert {fact["problem"] for fact in tilewright.json("cache")} == {f"{PRODUCT} m=48 n=8 k=8 dtype=f32"}
