"""einsum against NumPy's."""

import itertools
import math

import ml_dtypes
import numpy as np
import opt_einsum
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tilewright as tw

NUMPY_TYPES = [np.int8, np.int32, np.int64, np.float16, np.float32, np.float64, np.complex64, np.complex128]


def assert_same(got, expected):
    assert_array_equal(got, np.asarray(expected), strict=True)


@pytest.mark.parametrize(
    ("spec", "shapes"),
    [
        ("mk,kn->mn", [(5, 7), (7, 3)]),
        (" m k , k n -> n m ", [(5, 7), (7, 3)]),
        ("bhmk,bhkn->bmhn", [(2, 3, 4, 5), (2, 3, 5, 6)]),
        ("ij,jk", [(2, 3), (3, 4)]),
        ("zj,jA", [(2, 3), (3, 4)]),
        ("i,i", [(9,), (9,)]),
        ("i,j", [(2,), (3,)]),
        (",", [(), ()]),
        (",ij", [(), (2, 3)]),
        ("ij,ij->ij", [(2, 3), (2, 3)]),
        ("ij,jk->k", [(9, 20), (20, 7)]),
        ("iijk,kl->jl", [(3, 3, 10, 12), (12, 5)]),
        ("ii,ij->ij", [(3, 3), (3, 4)]),
        ("...ik,...kj", [(2, 3, 4, 5), (3, 5, 6)]),
        ("...ik,...kj->i...j", [(2, 1, 4, 5), (1, 3, 5, 6)]),
        ("i...k,k->...i", [(2, 3, 4, 5), (5,)]),
        ("...k,k...", [(5,), (5,)]),
        ("i...,i...->i", [(3,), (3,)]),
        ("ik,kj->...ij", [(2, 3), (3, 4)]),
        ("bik,bkj->bij", [(1, 2, 3), (4, 3, 5)]),
        ("ik,kj->ij", [(2, 1), (3, 5)]),
        ("ik,kj->ij", [(2, 0), (0, 5)]),
        ("ik,kj->ij", [(2, 1), (0, 5)]),
        ("ik,kj->ij", [(0, 3), (3, 5)]),
        ("ij", [(2, 3)]),
        ("ji", [(2, 3)]),
        ("ii", [(4, 4)]),
        ("ii->i", [(4, 4)]),
        ("iji->ji", [(4, 3, 4)]),
        ("ij->", [(2, 3)]),
        ("ij->j", [(2, 3)]),
        ("...j->...", [(2, 3, 4)]),
        ("i...->...i", [(2, 3, 4)]),
        ("", [()]),
    ],
)
def test_follows_numpys_notation(values, spec, shapes):
    operands = [values(*shape) for shape in shapes]
    assert_same(tw.einsum(spec, *operands), np.einsum(spec, *operands))


def test_random_specs_and_views_agree_with_numpy(values):
    random = np.random.default_rng(1)
    for _ in range(200):
        lengths = dict(zip("abcde", random.integers(1, 5, 5), strict=True))
        terms = ["".join(random.choice(list(lengths), random.integers(0, 5))) for _ in range(random.integers(1, 3))]
        used = sorted(set("".join(terms)))
        spec = f"{','.join(terms)}->{''.join(random.permutation(used)[: random.integers(0, len(used) + 1)])}"
        operands = [
            values(*(2 * lengths[m] for m in reversed(term))).T[
                (..., *(slice(None, None, random.choice([2, -2])) for _ in term))
            ]
            for term in terms
        ]
        assert_array_equal(tw.einsum(spec, *operands), np.einsum(spec, *operands), err_msg=spec, strict=True)


@pytest.mark.parametrize(("first", "second"), list(itertools.product(NUMPY_TYPES, repeat=2)))
def test_types_are_promoted_as_numpy_does(values, first, second):
    a, b = values(3, 5, dtype=first), values(5, 4, dtype=second)
    dtype = np.int32 if first is second is np.int8 else None
    assert_same(tw.einsum("mk,kn", a, b), np.einsum("mk,kn", a, b, dtype=dtype))


def test_the_narrower_operand_does_not_round_the_wider():
    a, b = np.ones(1, np.float32), np.array([1 + 2**-40])
    assert tw.einsum("i,i", a, b) == tw.einsum("i,i", b, a) == 1 + 2**-40
    assert tw.einsum("i,i", np.array([2**24 + 1], np.int32), a) == 2**24 + 1


@pytest.mark.parametrize(("given", "wanted"), [(np.float32, float), (np.float32, complex), (np.complex64, complex)])
def test_a_result_in_double_precision_is_computed_in_it(given, wanted):
    a, b = np.array([2**24, 1], given), np.ones(2, given)
    assert_same(tw.einsum("i,i", a, b, dtype=wanted), np.array(2**24 + 1, wanted))
    assert_same(tw.elementwise("i,i", a, b, out=np.empty(2, wanted)), np.array([2**24 + 1, 2], wanted))


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        (ml_dtypes.bfloat16, ml_dtypes.bfloat16, ml_dtypes.bfloat16),
        (ml_dtypes.bfloat16, np.float16, np.float32),
        (ml_dtypes.float8_e4m3fn, ml_dtypes.bfloat16, ml_dtypes.bfloat16),
        (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, np.float16),
        (ml_dtypes.float8_e5m2fnuz, ml_dtypes.float8_e5m2fnuz, np.float32),
        (ml_dtypes.float8_e4m3fnuz, np.int8, np.float16),
    ],
)
def test_the_types_of_ml_dtypes_promote_to_one_that_holds_both(values, first, second, result):
    a, b = values(3, 2, dtype=first), values(2, 4, dtype=second)
    assert_same(tw.einsum("mk,kn", a, b), (a.astype(float) @ b.astype(float)).astype(result))


@pytest.mark.parametrize("dtype", ["i32", "int32", np.int32, np.dtype(np.int32)])
def test_a_type_has_several_spellings(dtype):
    a = np.full(1041, 127, np.int8)
    assert_same(tw.einsum("k,k", a, a, dtype=dtype), np.int32(16790289))


def test_out_is_returned_and_its_gaps_are_untouched(values):
    a, b, buffer = values(3, 4), values(4, 5), np.full((5, 8), np.nan)
    out = buffer[::-1, 1:7:2].T
    assert tw.einsum("mk,kn->mn", a, b, out=out) is out
    assert_array_equal(out, a @ b)
    assert np.isnan(buffer).sum() == buffer.size - out.size


def test_read_only_and_broadcast_inputs_are_taken(values):
    a, b = np.broadcast_to(values(4), (3, 4)), values(4, 5)
    assert_same(tw.einsum("mk,kn", a, b), a @ b)
    assert_same(tw.einsum(",kn", np.float32(2), b), 2 * b)


def test_one_layout_at_every_alignment(values):
    buffer, b = values(64 * 64 + 4), values(64, 64)
    for offset in (0, 1, 2, 3, 0):
        a = buffer[offset:][: 64 * 64].reshape(64, 64)
        assert_same(tw.einsum("mk,kn", a, b), a @ b)


def test_d_tensors_broadcast_against_the_result(values):
    a, b, per_row, per_column, scalar = values(3, 4), values(4, 5), values(3, 1), values(5), values()
    got = tw.einsum("mk,kn", a, b, d=[per_row, scalar, per_column], epilogue="multiply_multiply_add")
    assert_same(got, a @ b * per_row * scalar + per_column)


def test_gelu_is_the_erf_form(values):
    a, b, bias = values(3, 4, dtype=float), values(4, 5, dtype=float), values(5, dtype=float)
    x = a @ b + bias
    expected = x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2
    assert_allclose(tw.einsum("mk,kn", a, b, d=bias, epilogue="add_gelu"), expected, rtol=0, atol=2**-48)


def test_bilinear_accumulates_in_place_with_each_calls_scalars(values):
    a, b, c = values(3, 4), values(4, 5), values(3, 5)
    expected = 3 * (a @ b) - (0.5 * (a @ b) + 2 * c)
    tw.einsum("mk,kn", a, b, out=c, d=c, epilogue="bilinear", alpha=0.5, beta=2)
    tw.einsum("mk,kn", a, b, out=c, d=c, epilogue="bilinear", alpha=3, beta=-1)
    assert_same(c, expected)


def test_input_ops_and_conjugation(values):
    a, b = values(3, 4), values(4, 5)
    assert_same(tw.einsum("mk,kn", a, b, a_op="abs", b_op="scale", b_scale=3), 3 * abs(a) @ b)
    a, b = values(3, 4, dtype=complex), values(4, 5, dtype=complex)
    assert_same(tw.einsum("mk,kn", a, b, conjugate="a", epilogue="scale", alpha=1j), 1j * a.conj() @ b)


def test_ops_of_the_shipped_yaml_take_their_scalars_by_keyword(values):
    a, b = values(3, 4), values(4, 5)
    assert_same(tw.einsum("mk,kn", a, b, a_op="clamp", low=0), a.clip(0, 1) @ b)


def test_serves_as_a_back_end_of_opt_einsum(values):
    for spec, shapes in [
        ("ab,bc,cd->da", [(2, 3), (3, 4), (4, 5)]),
        ("pi,qj,ijkl,rk,sl->pqrs", [(2, 3), (2, 3), (3, 3, 3, 3), (2, 3), (2, 3)]),
        ("bij,bjk,bki->b", [(2, 3, 4), (2, 4, 5), (2, 5, 3)]),
        ("a,a,a,bb->", [(3,), (3,), (3,), (2, 2)]),
    ]:
        operands = [values(*shape) for shape in shapes]
        assert_same(opt_einsum.contract(spec, *operands, backend="tilewright"), np.einsum(spec, *operands))


@pytest.mark.parametrize(
    ("spec", "shapes", "message"),
    [
        ("mk,kn", [(2, 3), (4, 5)], "mode 'k' has length 3 in a and 4 in b"),
        ("ii,j", [(1, 3), (4,)], "mode 'i' has lengths 1 and 3 in a"),
        ("...,...", [(2,), (3,)], "a mode of the ellipsis has length 2 in a and 3 in b"),
        ("mk,kn", [(2, 3, 4), (4, 5)], r"'mk' does not label an operand of shape \(2, 3, 4\)"),
        ("mk,kn->mz", [(2, 3), (3, 5)], "mode 'z' of the output is in no operand"),
        ("mk,kn->mm", [(2, 3), (3, 5)], "mode 'm' is in the output more than once"),
        ("...k,k->", [(2, 3), (3,)], "needs an ellipsis"),
        ("m1,1n", [(2, 3), (3, 5)], "'1' in 'm1,1n' is not a letter"),
        ("..k,k", [(2, 3), (3,)], "'.' in '..k,k' is not a letter"),
        ("mk,kn", [(2, 3)], "names 2 operand"),
        ("mk", [(2, 3), (3,)], "names 1 operand"),
        ("i,i,i", [(2,), (1,), (3,)], "length 2 in operand 0 and 3 in operand 2"),
        ("...,", [(1,) * 33, ()], "33 modes"),
    ],
)
def test_a_bad_spec_is_refused_with_its_cause(values, spec, shapes, message):
    with pytest.raises(ValueError, match=message):
        tw.einsum(spec, *(values(*shape) for shape in shapes))


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"epilogue": "add_magic"}, ValueError, "'add_magic' is not an epilogue"),
        ({"epilogue": "relu\0"}, ValueError, "null character"),
        ({"epilog": "relu"}, TypeError, "unexpected keyword argument 'epilog'"),
        ({"a_scale": 2}, ValueError, "a_scale is given, but"),
        ({"gamma": 2}, ValueError, "scalar called 'gamma'"),
        ({"conjugate": "c"}, ValueError, "conjugate names"),
        ({"dtype": "f64"}, ValueError, "out is f32, but dtype is f64"),
        ({"d": [np.ones(3, np.float32)] * 5}, ValueError, "the limit is 4"),
        ({"d": np.ones(2, np.float32), "epilogue": "add"}, ValueError, "length 2 in D0"),
        ({"d": 1.0, "epilogue": "add"}, TypeError, "expected an array that supports DLPack, not float"),
    ],
)
def test_a_bad_keyword_leaves_out_untouched(values, keywords, error, message):
    out = np.full((3, 3), 7, np.float32)
    with pytest.raises(error, match=message):
        tw.einsum("mk,kn", values(3, 3), values(3, 3), out=out, **keywords)
    assert (out == 7).all()


def test_a_bad_array_is_refused_with_its_cause(values):
    a = values(3, 3)
    for b, out, error, message in [
        (a, values(3, 4), ValueError, r"out has shape \(3, 4\), but the result has shape \(3, 3\)"),
        (a, np.broadcast_to(values(3, 3), (3, 3)), ValueError, "read-only"),
        (a.astype(object), None, TypeError, "arrays of object are not supported"),
        (a.astype(np.longdouble), None, TypeError, "arrays of float128 are not supported"),
        (np.ma.masked_array(a, a > 0), None, TypeError, "masked"),
    ]:
        with pytest.raises(error, match=message):
            tw.einsum("mk,kn", a, b, out=out)


def test_what_einsum_copies_the_other_functions_refuse(values):
    a = values(3, 3)
    for b, out, error, message in [
        (values(3, 3), a, ValueError, "overlap"),
        (a.astype(">f4"), None, TypeError, "arrays of >f4 are not supported"),
        (np.zeros((3, 3), "f4,i1")["f0"], None, ValueError, "not whole 4-byte elements"),
        (np.zeros(37, np.int8)[1:].view(np.float32).reshape(3, 3), None, ValueError, "not aligned"),
        (a.tolist(), None, TypeError, "not list"),
    ]:
        with pytest.raises(error, match=message):
            tw.elementwise("nm,mn->mn", a, b, out=out)
        expected = a @ np.array(b)
        assert_same(tw.einsum("mk,kn", a, b, out=out), expected)
