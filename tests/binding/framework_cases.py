"""Calls of the functions, each with the same thing written in a framework's own functions, `x`."""

from typing import NamedTuple

import numpy as np

import tilewright as tw


class Case(NamedTuple):
    shapes: str  # one word for each input, with a digit for each length; "c" makes it complex, and "_" is no modes
    ours: object
    theirs: object

    def inputs(self, seed=0):
        random, arrays = np.random.default_rng(seed), []
        for word in self.shapes.split():
            shape = [int(length) for length in word if length.isdigit()]
            real, imaginary = random.standard_normal((2, *shape))
            arrays.append(np.array(real + 1j * imaginary if "c" in word else real))
        return arrays


def einsum(spec, shapes):
    return Case(shapes, lambda *arrays: tw.einsum(spec, *arrays), lambda x, *arrays: x.einsum(spec, *arrays))


def gemm(shapes, theirs, **keywords):
    return Case(shapes, lambda a, b, *d: tw.einsum("mk,kn", a, b, d=d, **keywords), theirs)


def elementwise(op, theirs, shapes="23 32", **keywords):
    return Case(
        shapes, lambda a, b: tw.elementwise("mn,nm->mn", a, b, op, **keywords), lambda x, a, b: theirs(x, a, b.T)
    )


def reduce(spec, shapes, op, theirs, **keywords):
    return Case(shapes, lambda a: tw.reduce(spec, a, op, **keywords), theirs)


def offsets(like):
    """Three groups of five indices: two, none and two, and then a tail."""
    if hasattr(like, "new_ones"):
        import torch

        return torch.tensor([2, 2, 4], dtype=torch.int32, device=like.device)
    return np.array([2, 2, 4], np.int32)


def grouped(shapes, theirs, **keywords):
    """`theirs` is also given a matrix that says which group has which index."""
    mask = np.array([[1.0, 1, 0, 0, 0], [0, 0, 0, 0, 0], [0, 0, 1, 1, 0]])
    return Case(
        shapes,
        lambda a, b, *d: tw.grouped_mm(a, b, offsets(a), d=d, **keywords),
        lambda x, a, *rest: theirs(x, x.constant(mask, a), a, *rest),
    )


CASES = {
    "batched": einsum("bmk,bkn->nbm", "234 242"),
    "ellipsis_and_broadcast": einsum("...mk,...kn", "2123 332"),
    "summed_in_one": einsum("ij,jk->k", "23 34"),
    "summed_length_one": einsum("ij,jk->ik", "21 34"),
    "diagonals": einsum("iji,jkk->ik", "232 344"),
    "trace": einsum("ii", "33"),
    "outer": einsum("i,->i", "3 _"),
    "empty_sum": einsum("mk,kn", "20 03"),
    "complex": einsum("mk,kn", "c23 c32"),
    "many": einsum("ab,bc,cd,b->da", "23 34 42 3"),
    "sublists": Case("23 34", lambda a, b: tw.einsum(a, [0, 1], b, [1, ...], order="F"), lambda x, a, b: (a @ b).T),
    "tensordot": Case("234 32", lambda a, b: tw.tensordot(a, b, ([1], [0])), lambda x, a, b: a.mT @ b),
    "transpose": Case("234", lambda a: tw.transpose(a, (2, 0, 1)), lambda x, a: x.einsum("abc->cab", a)),
    "transpose_with_op": Case("c23", lambda a: tw.transpose(a, a_op="square"), lambda x, a: a.T**2),
    "one_operand_epilogue": Case(
        "23 3", lambda a, d: tw.einsum("mn->n", a, d=d, epilogue="multiply"), lambda x, a, d: a.sum(0) * d
    ),
    "real_by_conjugate": gemm("23 c32 c2", lambda x, a, b, d: 2j * (a + 0j) @ b.conj() + d.conj(),
                              epilogue="add", conjugate=("b", "d0"), alpha=2j),
    "complex_ops": gemm("c23 32", lambda x, a, b: (1 + 2j) * a.conj() @ (b**2 + 0j),
                        a_op="scale", a_scale=1 + 2j, b_op="square", conjugate=("a",)),
    "complex_multiply": gemm("c23 c32 c2 21", lambda x, a, b, d, e: (a.conj() ** 2 @ b) * d.conj() * e,
                             a_op="square", epilogue="multiply_multiply", conjugate=("a", "d0")),
    "bilinear": gemm("23 34 21 4", lambda x, a, b, d, e: 0.5 * a @ b - 3 * d + e,
                     epilogue="bilinear_bias", alpha=0.5, beta=-3),
    "input_ops": gemm("23 34", lambda x, a, b: x.relu(a) @ abs(b), a_op="relu", b_op="abs"),
    "negate_and_square": gemm("23 34", lambda x, a, b: -a @ b**2, a_op="negate", b_op="square"),
    "relu": gemm("23 34 4", lambda x, a, b, d: x.relu(a @ b + d), epilogue="add_relu"),
    "gelu": gemm("23 34 4 24", lambda x, a, b, d, e: x.gelu(2 * a @ b * d + e), epilogue="multiply_add_gelu", alpha=2),
    "late_steps": gemm("23 34 4 24 4", lambda x, a, b, d, e, f: x.gelu(a @ b + d) * e + f,
                       epilogue="add_gelu_multiply_add"),
    "fast_gelu": gemm("23 34", lambda x, a, b: x.fast_gelu(a @ b), epilogue="fast_gelu"),
    "silu": gemm("23 34 24 _", lambda x, a, b, d, e: x.silu((a @ b + 2 * d) * e),
                 epilogue="bilinear_multiply_silu", beta=2),
    "traced_scalars": Case(
        "23 34 4 _ _ _",
        lambda a, b, d, s, t, u: tw.einsum("mk,kn", a, b, d=d, epilogue="bilinear",
                                           b_op="scale", alpha=s, beta=t, b_scale=u),
        lambda x, a, b, d, s, t, u: s * u * a @ b + t * d,
    ),
    "traced_weight": Case(
        "23 3 _",
        lambda a, b, s: tw.elementwise("mn,n", a, b, "bilinear", a_op="abs", alpha=3, beta=s),
        lambda x, a, b, s: 3 * abs(a) + s * b,
    ),
    "add": elementwise("add", lambda x, a, b: a + b, "21 31"),
    "subtract": elementwise("subtract", lambda x, a, b: a**2 + b, a_op="square", b_op="negate"),
    "multiply": elementwise("multiply", lambda x, a, b: 3 * a * b, "c23 31", b_op="scale", b_scale=3),
    "divide": elementwise("divide", lambda x, a, b: -a / b.conj(), "c13 c32", a_op="negate", conjugate=("b",)),
    "weighted": elementwise("bilinear", lambda x, a, b: 2 * a - 3 * b, alpha=2, beta=-3),
    "min": elementwise("min", lambda x, a, b: x.minimum(a, b), "23 31"),
    "max": elementwise("max", lambda x, a, b: x.maximum(abs(a), b), a_op="abs"),
    "norm": reduce("abc->ca", "234", "sum", lambda x, a: (a**2).sum(1).T, a_op="square"),
    "largest": reduce("abc->b", "234", "max", lambda x, a: x.amax(abs(a), (0, 2)), a_op="abs"),
    "least_of_diagonal": reduce("iij->j", "332", "min", lambda x, a: x.amin(-x.einsum("iij->ij", a), 0), a_op="negate"),
    "grouped_rows": grouped(
        "52 324 314 4", lambda x, p, a, b, d, e: x.silu((x.einsum("gm,mk,gkn->mn", p, a, b) + p.T @ d[:, 0]) * e),
        epilogue="add_multiply_silu",
    ),
    "grouped_sum": grouped(
        "c25 c54 c321", lambda x, p, a, b, d: 2 * x.einsum("gk,mk,kn->gmn", p, a.conj(), b) * d,
        epilogue="multiply", conjugate=("a",), alpha=2,
    ),
    "grouped_columns": grouped(
        "342 25 341 5",
        lambda x, p, a, b, d, e: x.einsum("gn,gmk,kn->mn", p, a**2, b) * (d[..., 0].T @ p) + e * p.sum(0),
        epilogue="multiply_add", a_op="square",
    ),
}  # fmt: skip
