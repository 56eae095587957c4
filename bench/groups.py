"""Grouped products: their offsets, and their results in an array library's own operations."""

from typing import Any

import numpy as np

from .cases import Case
from .formula import Declined, Function, Library, aligner

ROUTINGS = ("even", "skewed")
INPUTS = ("a", "b", "offsets")
_EXPERTS_FOR_A_TOKEN = 8


def ragged_mode(case: Case) -> str:
    """The mode that the offsets cut, which is the one that the tensor with the groups' mode lacks."""
    group = case.tensors["offsets"].modes
    holder = next(case.tensors[name].modes for name in "abe" if group in case.tensors[name].modes)
    return next(mode for mode in case.lengths if mode not in holder)


def draw_offsets(case: Case, seed: int) -> Any:
    """Each token goes to several different groups at random. If the routing is skewed, the chance of the group of rank
    r goes as 1 / r."""
    groups, rows = case.tensors["offsets"].shape[0], case.lengths[ragged_mode(case)]
    random, each = np.random.default_rng(seed), max(1, min(_EXPERTS_FOR_A_TOKEN, groups // 4))
    logits = -np.log(random.permutation(groups) + 1.0) * (case.routing == "skewed")
    choices = np.argsort(-logits - random.gumbel(size=(-(-rows // each), groups)))[:, :each]
    return np.cumsum(np.bincount(choices.ravel()[:rows], minlength=groups), dtype=np.int32)


def in_pytorchs_order(case: Case, library: Library) -> Function:
    """From A and B to views of them as [G, M, K] and [G, K, N], each without G if it lacks that."""
    group, (a, b, e) = case.tensors["offsets"].modes, (case.tensors[name].modes for name in "abe")
    if case.key("epilogue") or case.has_input_ops or e[-2] not in a or group in e[1:]:
        raise Declined("it is not a plain grouped product with rows of M")
    (k,) = set(a) & set(b)
    left = aligner(library, a, group * (group in a) + e[-2] + k)
    right = aligner(library, b, group * (group in b) + k + e[-1])
    return lambda x, y: (left(x), right(y))


def expected(case: Case, library: Library, widen: Function, a: Any, b: Any, offsets: Any) -> Any:
    """One group is widened at a time, since a model's experts can fill much of the memory."""
    a, b = in_pytorchs_order(case, library)(a, b)
    ends = offsets.tolist()
    parts = list(enumerate(map(slice, [0, *ends], ends)))
    if b.ndim == 3:
        return library.module.concatenate([widen(a[rows]) @ widen(b[g]) for g, rows in parts])
    if a.ndim == 3:
        return library.module.concatenate([widen(a[g]) @ widen(b[:, columns]) for g, columns in parts], 1)
    return library.module.stack([widen(a[:, terms]) @ widen(b[terms]) for _, terms in parts])
