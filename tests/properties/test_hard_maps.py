"""Transposes and elementwise problems on which other libraries have gone wrong."""

import string

import numpy as np
import pytest

import tilewright as tw
from tests.properties.marks import every_dtype, large, needs_arch, on_cpu
from tests.properties.memory import Memory
from tests.properties.numpy_model import DTYPES
from tests.properties.trial import DEVICE, Trial


def reversal(lengths):
    modes = string.ascii_letters[: len(lengths)]
    keys = " ".join(f"{mode}={length}" for mode, length in zip(modes, lengths, strict=True))
    return f"transpose {modes}->{modes[::-1]} {keys} dtype=i8"


@every_dtype
@pytest.mark.parametrize("problem", ["transpose hw->wh", "transpose hw->hw", "elementwise hw,hw->hw"])
def test_the_padding_of_the_output_stays_untouched(problem, dtype):
    Trial(f"{problem} h=5 w=3 e.strides=8,1 dtype={dtype}").check()


def test_rows_that_are_not_aligned():
    Trial("transpose abc->cba a=50 b=50 c=50 dtype=f64").check()


@large
def test_streaming_stores_meet_an_output_moved_by_one_element():
    Trial("transpose abc->cba a=250 b=250 c=250 dtype=f64", shifts={"e": 1}).check(most=3)


@large
@pytest.mark.parametrize("dtype", ["f32", "i8"])
@pytest.mark.parametrize("problem", ["bhw->bwh b=70000 h=2 w=3", "hw->wh h=4200000 w=3"])
def test_every_element_of_a_long_transpose_arrives(problem, dtype):
    Trial(f"transpose {problem} dtype={dtype}").check(most=6)


@pytest.mark.parametrize("problem", ["transpose bhw->bwh", "elementwise bhw,w->bwh"])
@pytest.mark.parametrize("tensor", ["a", "e"])
def test_a_batch_stride_past_32_bits(tensor, problem):
    Trial(f"{problem} b=2 h=32 w=32 dtype=i8 {tensor}.strides={2**32 + 8},32,1").check()


@large
def test_28_modes_of_length_two():
    """Reversing the modes reverses the bits of each index, which a sample checks far faster than NumPy transposes."""
    count = 1 << 28
    values = np.resize(np.arange(251, dtype=np.uint8), count)
    a, e = Memory(DEVICE, count), Memory(DEVICE, count)
    a.write(values)
    tw.Plan(reversal([2] * 28), DEVICE, tuning="model").launch(a.address, None, e.address)
    e.read(values)
    sample = np.append(np.random.default_rng(0).integers(0, count, 100_000), [0, count - 1])
    reversed_bits = sum((sample >> bit & 1) << 27 - bit for bit in range(28))
    np.testing.assert_array_equal(values[sample], reversed_bits % 251)


def test_32_modes_run_and_33_are_refused():
    Trial(reversal([2, 1] * 16)).check()
    with pytest.raises(tw.ArgumentError, match="32"):
        tw.Problem(reversal([1] * 33))


@every_dtype
def test_a_plain_transpose_keeps_every_bit(dtype):
    bits = np.random.default_rng(0).integers(0, 256, (72, 80 * DTYPES[dtype].itemsize), np.uint8)
    bits[::2] |= 0x7F  # many NaNs, with payloads
    trial = Trial(f"transpose hw->wh h=72 w=80 dtype={dtype}", values={"a": bits.view(DTYPES[dtype])}, expected=0)
    for plan in trial.plans():
        assert trial.run(plan).T.tobytes() == bits.tobytes(), plan


@pytest.mark.parametrize("problem", ["elementwise mn,nm->mn", "elementwise mn,n->mn", "transpose mn->nm"])
def test_in_place_needs_the_same_pointer_and_strides(problem):
    trial = Trial(f"{problem} m=40 n=40")
    trial.reset()
    everywhere = trial.e.address
    with pytest.raises(tw.ArgumentError, match=r"overlap|share"):
        trial.plan().launch(everywhere, everywhere if "b" in trial.placed else None, everywhere)
    assert np.isnan(trial.result()).all()


@pytest.mark.parametrize("strides", ["0,1", "39,1"])
def test_an_output_that_overlaps_itself_is_refused(strides):
    with pytest.raises(tw.ArgumentError, match=r"(?i)\be\b.*\bm\b|\bm\b.*\be\b"):
        tw.Problem(f"elementwise mn,mn->mn m=40 n=40 e.strides={strides}")


@pytest.mark.parametrize("problem", ["transpose mn->nm", "elementwise mn,n->mn", "contraction mk,kn->mn k=24"])
def test_the_input_and_the_output_may_be_the_two_halves_of_each_row(problem):
    trial = Trial(f"{problem} m=24 n=24 a.strides=48,1 e.strides=48,1")
    rows = np.hstack([trial.inputs["a"], np.full((24, 24), np.nan, np.float32)])
    memory, after = Memory(DEVICE, rows.nbytes), np.empty_like(rows)
    memory.write(rows.view(np.uint8).ravel())
    trial.plan().launch(memory.address, trial.address("b"), memory.address + rows[0, :24].nbytes)
    memory.read(after.view(np.uint8).ravel())
    np.testing.assert_array_equal(after, np.hstack([trial.inputs["a"], trial.exact]))


@on_cpu
@pytest.mark.parametrize("dtype", ["f32", "f64", "c128", "f16"])
@pytest.mark.parametrize(
    "problem",
    [
        "transpose hw->wh h=1040 w={}",
        "transpose hw->wh h=1040 w={} e.strides=1056,1",
        "transpose abcd->dcba a=48 b=5 c=5 d={}",
        "transpose abcd->cbad a=5 b=7 c={} d=32",
        "transpose abc->bac a=13 b={} c=96 e.strides=-1280,96,1",
        "transpose nchpwq->nhwpqc n=1 c=3 h={} p=8 w=3 q=16",
        "elementwise mn,m->mn m={} n=1061 op=divide",
        "elementwise m,mn->mn m={} n=1056 op=subtract",
        "elementwise mn,n->mn m={} n=1072 op=bilinear",
    ],
)
def test_an_output_of_whole_lines_is_streamed_with_no_buffer(problem, dtype):
    """The length that varies makes the problem large enough beside the cache for streaming to be offered."""
    needs_arch("avx2", "avx512", "amx")
    small = tw.Problem(f"{problem.format(1)} dtype={dtype}")
    cache_bytes = min(tw.devices()[0].cache_bytes, 64 << 20)
    text = f"{problem.format(int(0.27 * cache_bytes / small.tensors['e'].span_bytes) | 1)} dtype={dtype}"
    Trial(text).check(keep=lambda candidate: "stream=1" in candidate.choice, most=4)
