"""transpose, elementwise and tensordot against NumPy, and the plan cache under them."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilewright as tw
from tilewright import _dispatch


def test_transpose_takes_a_spec_or_numpys_axes(values):
    a = values(2, 3, 4)
    for got, expected in [
        (tw.transpose("chw->hwc", a), a.transpose(1, 2, 0)),
        (tw.transpose("...hw->...wh", a), a.swapaxes(1, 2)),
        (tw.transpose(a), a.T),
        (tw.transpose(a, (2, 0, -2)), a.transpose(2, 0, 1)),
        (tw.transpose(a, axes=[0, 2, 1]), a.transpose(0, 2, 1)),
    ]:
        assert_array_equal(got, expected, strict=True)
        assert got.flags.c_contiguous
        assert not np.shares_memory(got, a)


def test_transpose_keeps_every_bit():
    bits = np.array([[0x7F800001, 0x80000000], [0xFFC12345, 1]], np.uint32)
    assert_array_equal(tw.transpose(bits.view(np.float32)).view(np.uint32), bits.T)


def test_transpose_scales_and_converts_into_out(values):
    a, out = values(5, 3), np.empty((3, 5), np.float16)
    assert tw.transpose("hw->wh", a, out=out, a_op="scale", a_scale=0.5) is out
    assert_array_equal(out, a.T / 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: tw.transpose(a, (0, 0)), "name an axis twice"),
        (lambda a: tw.transpose(a, (0, 2)), "out of range"),
        (lambda a: tw.transpose(a, (0,)), "not a permutation"),
        (lambda a: tw.transpose("hw->h", a), "'w'|mode w"),
        (lambda a: tw.transpose("hw->wh", a, out=a), "in.place|overlap"),
        (lambda a: tw.elementwise("mn,n->mn", a, a[0], "power"), "'power' is not an elementwise op"),
        (lambda a: tw.tensordot(a, a[:1], 1), r"lengths \[3\] in a and \[1\] in b"),
        (lambda a: tw.tensordot(a, a, -1), "negative"),
    ],
)
def test_a_bad_call_is_refused_with_its_cause(values, call, message):
    with pytest.raises(tw.ArgumentError, match=message):
        call(values(3, 3))


@pytest.mark.parametrize(
    ("op", "ufunc"),
    [
        ("add", np.add),
        ("subtract", np.subtract),
        ("multiply", np.multiply),
        ("divide", np.divide),
        ("min", np.minimum),
        ("max", np.maximum),
    ],
)
def test_elementwise_ops_agree_with_numpy(values, op, ufunc):
    a, b = values(2, 3, 4), 2 ** values(3)
    assert_array_equal(tw.elementwise("bmn,m->bmn", a, b, op), ufunc(a, b[:, None]), strict=True)


def test_elementwise_broadcasts_both_inputs_and_promotes(values):
    a, b = values(2, 1, 4, dtype=np.float16), values(3, 1, dtype=np.float64)
    assert_array_equal(tw.elementwise("...,...", a, b), a + b, strict=True)
    assert_array_equal(tw.elementwise("j,i", a[0, 0], b[:, 0]), a[0] + b, strict=True)


def test_a_ratio_of_integers_is_f64_as_in_numpy():
    a, b = np.array([7, -7, 1], np.int32), np.array([2, 2, 3], np.int8)
    assert_array_equal(tw.elementwise("i,i", a, b, "divide"), a / b, strict=True)


def test_elementwise_works_in_place(values):
    a, b = values(4, 3), values(3, 4)
    expected = 2 * a.T - b
    tw.elementwise("nm,mn->mn", a, b, "bilinear", out=b, alpha=2, beta=-1)
    assert_array_equal(b, expected)


@pytest.mark.parametrize("axes", [0, 1, np.int64(1), (0, 0), ([2, 1], [0, 2]), ((-1,), (1,)), ((), ())])
def test_tensordot_agrees_with_numpy(values, axes):
    a, b = values(4, 3, 4), values(4, 4, 3)
    assert_array_equal(tw.tensordot(a, b, axes), np.tensordot(a, b, axes), strict=True)


def test_plans_are_reused_and_their_number_is_bounded(values):
    a = values(_dispatch.CACHED_PLANS + 10)
    tw.einsum("i,i", a, a, dtype="f32")
    misses = _dispatch.prepare.cache_info().misses
    tw.einsum("i,i", a.copy(), a.copy(), dtype="f32")
    assert _dispatch.prepare.cache_info().misses == misses
    for length in range(len(a)):
        assert tw.einsum("i,i", a[:length], a[:length], dtype="f32") == a[:length] @ a[:length]
    assert _dispatch.prepare.cache_info().currsize == _dispatch.CACHED_PLANS


def test_threads_share_a_plan_but_not_its_workspace(values):
    pairs = [(values(100, 300), values(300, 90)) for _ in range(4)]

    def is_right(index):
        a, b = pairs[index % 4]
        return np.array_equal(tw.einsum("mk,kn", a, b), np.einsum("mk,kn", a, b))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(32)))


def test_the_gil_is_released_while_a_plan_runs(values):
    """With no switch interval, the other thread can run only when this one lets go."""
    a, out, go, ran = values(128, 128), values(128, 128), threading.Lock(), []
    tw.einsum("mk,kn", a, a, out=out)
    go.acquire()
    other = threading.Thread(target=lambda: ran.append(go.acquire()))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        go.release()
        assert any(tw.einsum("mk,kn", a, a, out=out) is out and ran for _ in range(20_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def run_python(code, **environment):
    environment = {**os.environ, "PYTHONPATH": str(Path(tw.__file__).parent.parent), **environment}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(("mode", "tunes"), [("on", True), ("auto", False), ("frozen", False)])
def test_tw_tune_says_whether_a_first_call_is_timed(tmp_path, mode, tunes):
    code = "import numpy, tilewright; a = numpy.ones((40, 40), 'f'); print(tilewright.einsum('mk,kn', a, a).sum())"
    assert run_python(code, TW_TUNE=mode, TW_CACHE_DIR=str(tmp_path)).stdout == "64000.0\n"
    assert any(path.is_file() for path in tmp_path.rglob("*")) == tunes


def test_importing_loads_no_array_library():
    assert run_python("import sys, tilewright; print({'numpy', 'torch'} & set(sys.modules))").stdout == "set()\n"


def test_a_missing_library_is_named():
    failed = run_python("import tilewright; tilewright.devices()", TW_LIBRARY="/nowhere/libtilewright.so")
    assert "cannot load libtilewright (/nowhere/libtilewright.so" in failed.stderr
