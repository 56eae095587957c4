"""A call that names no type loses no result, and no scalar or operand is taken for something else."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilewright as tw

X = np.array([100, -128], np.int8)
HALVES = np.array([0.5, 0.25], np.float32)


def assert_is(got, values, dtype):
    assert_array_equal(got, np.array(values, dtype), strict=True)


@pytest.mark.parametrize(
    ("call", "values", "dtype"),
    [
        (lambda: tw.einsum("i,i->", np.int8([100, 20]), np.int8([100, 20])), 10400, np.int32),
        (lambda: tw.einsum("i->", X[[0, 0]]), 200, np.int32),
        (lambda: tw.einsum("i,i->i", X, X), [10000, 16384], np.int32),
        (lambda: tw.einsum("i,i", X, X, epilogue="relu"), 26384, np.int32),
        (lambda: tw.einsum("i,i->i", X, X, d=X, epilogue="add"), [10100, 16256], np.int32),
        (lambda: tw.tensordot(X, X, 1), 26384, np.int32),
        (lambda: tw.Plan(tw.Problem.from_arrays("contraction", "i,i", X, X)).run(X, X), 26384, np.int32),
        (lambda: tw.elementwise("i,i", X, X), [200, -256], np.int32),
        (lambda: tw.elementwise("i,i", X, X[::-1], "subtract"), [228, -228], np.int32),
        (lambda: tw.elementwise("i,i", X, X, "multiply"), [10000, 16384], np.int32),
        (lambda: tw.elementwise("i,i", X, X, "max", b_op="negate"), [100, 128], np.int32),
        (lambda: tw.transpose(X, a_op="negate"), [-100, 128], np.int32),
        (lambda: tw.transpose(X, a_op="abs"), [100, 128], np.int32),
        (lambda: tw.einsum("i->i", X, a_op="square"), [10000, 16384], np.int32),
        (lambda: tw.transpose(X), X, np.int8),
        (lambda: tw.transpose(X, a_op="relu"), [100, 0], np.int8),
        (lambda: tw.elementwise("i,i", X, X[::-1], "min"), [-128, -128], np.int8),
        (lambda: tw.transpose(X, a_op="scale", a_scale=0.125), [12.5, -16], np.float64),
        (lambda: tw.transpose(X, a_op="clamp", high=0.5), [0.5, -1], np.float64),
        (lambda: tw.einsum("i->", X, alpha=0.125), -3.5, np.float64),
        (lambda: tw.einsum("i,i", X, X, b_op="scale", b_scale=1 / 32), 824.5, np.float64),
        (lambda: tw.einsum("i->", X[:1], epilogue="gelu"), 100, np.float64),
        (lambda: tw.elementwise("i,i", X, X, "bilinear", alpha=0.125, beta=2), [212.5, -272], np.float64),
        (lambda: tw.einsum("i,i->i", X, X, d=HALVES, epilogue="add"), [10000.5, 16384.25], np.float32),
        (lambda: tw.einsum("i,i->i", X, X, d=np.float16(HALVES), epilogue="add"), [10000.5, 16384.25], np.float32),
        (lambda: tw.einsum("i,i->i", np.int32(X), X, d=HALVES, epilogue="add"), [10000.5, 16384.25], np.float64),
        (lambda: tw.einsum("i->i", HALVES, d=HALVES * 1j, epilogue="add"), [0.5 + 0.5j, 0.25 + 0.25j], np.complex64),
    ],
)
def test_the_default_type_holds_the_result(call, values, dtype):
    assert_is(call(), values, dtype)


def test_arithmetic_on_8_bit_floats_gives_f32():
    a = np.array([256, 16], ml_dtypes.float8_e4m3fn)
    assert_is(tw.einsum("i,i", a, a), 65792, np.float32)
    assert_is(tw.elementwise("i,i", a, a), [512, 32], np.float32)
    assert tw.transpose(a).dtype == a.dtype


def test_a_complex_sum_keeps_an_infinite_part_apart():
    for dtype in (np.complex64, np.complex128):
        got = tw.einsum("i->", np.array([complex(np.inf, 1), 1 + 1j], dtype))
        assert (got.dtype, got.real, got.imag) == (dtype, np.inf, 2)


def test_a_result_that_the_named_type_holds_is_right():
    a = np.array([50000, 50000], np.int32)
    assert_is(tw.einsum("i,i->", a, a, dtype="f32"), 5e9, np.float32)
    assert_is(tw.einsum("i->", np.float16([300, 1]), a_op="square", dtype="f32"), 90001, np.float32)
    assert_is(tw.einsum("i->", X, a_op="square"), 26384, np.int32)
    assert_is(tw.einsum("i->", X, a_op="abs"), 228, np.int32)
    assert_is(tw.einsum("i->", X, a_op="clamp", high=0.5), -0.5, np.float64)
    assert_is(tw.elementwise("i,i", a, a, "multiply", dtype="f64"), [2.5e9, 2.5e9], np.float64)


def test_e5m2_keeps_infinity_and_saturates_the_rest():
    got = tw.transpose(np.float32([np.inf, -np.inf, 1e9]), dtype="e5m2")
    assert_is(got.astype(float), [np.inf, -np.inf, 57344], float)


def test_i32_wraps_whatever_the_op():
    a = np.array([-(2**31), 2**16 + 1], np.int32)
    assert_is(tw.transpose(a, a_op="negate"), -a, np.int32)
    assert_is(tw.transpose(a, a_op="square"), a * a, np.int32)


CALLS = {
    "einsum": lambda a, *extra, **keywords: tw.einsum("i,i->i", a, a, *extra, **keywords),
    "tensordot": lambda a, *extra, **keywords: tw.tensordot(a, np.ones((), a.dtype), 0, *extra, **keywords),
    "transpose": lambda a, *extra, **keywords: tw.transpose("i->i", a, *extra, **keywords),
    "transpose by axes": lambda a, *extra, **keywords: tw.transpose(a, None, *extra, **keywords),
    "elementwise": lambda a, *extra, **keywords: tw.elementwise("i,i", a, a, "max", *extra, **keywords),
    "from_arrays": lambda a, *extra, **keywords: tw.Plan(
        tw.Problem.from_arrays("elementwise", "i,i", a, a, *extra, **keywords)
    ).run(a, a, out=keywords.get("out")),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@each_call
def test_a_name_that_numpy_reads_otherwise_is_refused(call):
    with pytest.raises(tw.ArgumentError, match=r"ambiguous.*np\.int8.*np\.int64"):
        call(X, dtype="i8")
    with pytest.raises(tw.ArgumentError, match=r"ambiguous.*np\.float32.*np\.float64"):
        call(X, dtype="float")
    assert [call(X, dtype=name).dtype for name in ("int8", np.int8, "f16")] == [np.int8, np.int8, np.float16]


def test_compute_is_refused_only_where_the_two_readings_differ():
    with pytest.raises(tw.ArgumentError, match="compute='i8' is ambiguous"):
        tw.einsum("i,i", np.int32([1000]), np.int32([1000]), compute="i8")
    assert tw.einsum("i,i", X, X, compute="i8") == 26384


@each_call
def test_floats_are_rounded_to_an_integer_out_only_on_request(call):
    a, out = np.float32([1.25, 0.25]), np.full(2, 7, np.int32)
    with pytest.raises(tw.ArgumentError, match="the result is f32, but out is i32"):
        call(a, out=out)
    assert (out == 7).all()
    with pytest.raises(tw.ArgumentError, match="complex"):
        call(a * 1j, out=a)
    call(a, out=out, dtype="i32")
    assert out[1] == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda out: tw.einsum("i,i->i", X, X, out=out, alpha=0.5),
        lambda out: tw.einsum("i,i->i", X, X, out=out, beta=0.5),
        lambda out: tw.einsum("i,i->i", X, X, out=out, d=HALVES, epilogue="add"),
        lambda out: tw.einsum("i,i->i", X, X, out=out, epilogue="silu"),
        lambda out: tw.elementwise("i,i", X, X, "divide", out=out),
        lambda out: tw.transpose(X, out=out, a_op="scale", a_scale=0.5),
        lambda out: tw.Problem.from_arrays("transpose", "i->i", X, out=out, a_op="scale"),
    ],
)
def test_fractions_of_integers_are_not_rounded_unasked(call):
    out = np.full(2, 7, np.int32)
    with pytest.raises(tw.ArgumentError, match="pass out's type as dtype"):
        call(out)
    assert (out == 7).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int32, np.complex64])
def test_alpha_and_beta_are_those_of_blas(dtype):
    a = np.ones((3, 3), dtype)
    for call, expected in [
        (lambda c: tw.einsum("ij,jk->ik", a, a, out=c, beta=1), 4),
        (lambda c: tw.einsum("ij,jk->ik", a, a, out=c, alpha=2), 6),
        (lambda c: tw.einsum("ij,jk->ik", a, a, out=c, alpha=2, beta=-1.0), 5),
        (lambda c: tw.einsum("ij,jk->ik", a, a, out=c, epilogue="scale", alpha=2, beta=1), 7),
        (lambda c: tw.einsum("ij,jk->ik", a, a, out=c, d=a, epilogue="add", alpha=3), 10),
        (lambda c: tw.einsum("ij,jk->ik", a, a, out=c, d=c, epilogue="add", beta=1), 4),
        (lambda c: tw.einsum("ij->i", a, out=c[0], beta=2), 5),
        (lambda c: tw.tensordot(a, a, 1, out=c, beta=1), 4),
        (lambda c: tw.transpose(a, out=c, alpha=3, beta=1), 4),
    ]:
        assert (call(a.copy()) == expected).all()


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_a_beta_of_zero_does_not_read_out(dtype):
    a, out = np.ones((3, 3), dtype), np.full((3, 3), np.nan, dtype)
    assert (tw.einsum("ij,jk", a, a, out=out, beta=0) == 3).all()


def test_beta_comes_before_the_activation():
    out = np.float32([-1, 1])
    assert_is(tw.einsum("i,i->i", HALVES, HALVES, out=out, beta=1, epilogue="relu"), [0, 1.0625], np.float32)


@pytest.mark.parametrize(
    "call",
    [
        lambda a, out: tw.einsum("i,i->i", a, a, beta=1),
        lambda a, out: tw.einsum("i,i->i", a, a, out=out, d=a, epilogue="add", beta=0),
        lambda a, out: tw.einsum("i,i->i", a, a, out=out, a_op="clamp", beta=1),
        lambda a, out: tw.elementwise("i,i", a, a, "multiply", out=out, beta=1),
        lambda a, out: tw.elementwise("i,i", a, a, out=out, beta=0),
        lambda a, out: tw.elementwise("i,i", a, a, out=out, beta=1),
        lambda a, out: tw.einsum("i,i->i", a, a, out=out, d=a, epilogue="bias_relu", alpha=2, beta=1),
        lambda a, out: tw.Plan("contraction i,i->i i=2", "cpu").run(a, a, out=out, beta=1),
        lambda a, out: tw.Plan("transpose i->i i=2", "cpu").launch(a.ctypes.data, out=out.ctypes.data, beta=1),
        lambda a, out: tw.reference("contraction i,i->i i=2", a, a, out=out, beta=1),
    ],
)
def test_a_beta_that_nothing_uses_is_refused(call):
    out = np.full(2, 7, np.float32)
    with pytest.raises(tw.ArgumentError, match="beta"):
        call(HALVES, out)
    assert (out == 7).all()


@pytest.mark.parametrize(
    "call",
    [
        *CALLS.values(),
        lambda a, c: tw.einsum("i->i", a, c),
        lambda a, c: tw.elementwise("i,i", a, a, c),
        lambda a, c: tw.Plan("contraction i,i->i i=2", "cpu").run(a, a, c),
        lambda a, c: tw.reference("contraction i,i->i i=2", a, a, c),
    ],
)
def test_an_operand_too_many_is_not_overwritten(call):
    c = np.full(2, 7, np.float32)
    with pytest.raises((TypeError, tw.ArgumentError), match="out is keyword-only"):
        call(HALVES, c)
    assert (c == 7).all()
