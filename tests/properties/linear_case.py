"""Random problems with scales, a gate or ids, and their results by NumPy. The scales are powers of two and the rest are
small integers, so every sum is exact in any order."""

import random
from typing import NamedTuple

import numpy as np

import tilewright as tw
from tests.properties.memory import Memory, garbage_workspace
from tests.properties.numpy_model import DTYPES
from tests.properties.trial import DEVICE, EMULATED
from tilewright._devices import open_device
from tilewright._library import check, lib

E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
WHOLE, GUARD, UNTOUCHED = 1 << 30, 64, 7


class Codes(NamedTuple):
    dtype: str
    scales: str
    height: int
    depth: int
    has_zeros: bool = False


WEIGHTS = {
    "int8": Codes("i8", "f32", 1, WHOLE),
    "q8_0": Codes("i8", "f16", 1, 32),
    "int4": Codes("u4", "bf16", 1, 128, has_zeros=True),
    "int4_64": Codes("u4", "f16", 1, 64, has_zeros=True),
    "q4_0": Codes("u4", "f16", 1, 32),
    "fp8_block": Codes("e4m3", "f32", 128, 128),
    "mxfp4": Codes("e2m1", "e8m0", 1, 32),
    "mxfp8": Codes("e4m3", "e8m0", 1, 32),
}
ACTIVATIONS = {  # for those weights
    "int8": [Codes("i8", "f32", 1, WHOLE), Codes("u8", "f32", 1, WHOLE, has_zeros=True)],
    "fp8_block": [Codes("e4m3", "f32", 1, 128)],
    "mxfp4": [WEIGHTS["mxfp4"], WEIGHTS["mxfp8"]],
    "mxfp8": [WEIGHTS["mxfp8"]],
}
FORMS = {
    "plain": "mk,nk->mn",
    "batch": "gmk,gnk->gmn",
    "offsets": "mk,gnk->mn offsets=g",
    "gather": "mk,gnk->msn ids=ms",
    "combine": "msk,gnk->mn ids=ms weights=ms",
}


class Case:
    """`stored` has each tensor as it lies in memory, and `values` what it stands for."""

    def __init__(self, seed, *, noisy=False, **fixed):
        choose, self.random = random.Random(seed).choice, np.random.default_rng(seed)
        own = {
            "form": choose([*FORMS]),
            "weights": choose([*WEIGHTS, None]),
            "dtype": choose(["bf16", "bf16", "f16", "f32"]),
        }
        own |= {"gate": choose([None, None, "", " interleaved=1"]), "bias": choose([False, True])}
        own |= {"m": choose([1, 2, 5, 17, 70] + [300] * (not EMULATED)), "g": choose([1, 3, 9]), "s": choose([1, 2, 5])}
        own |= {"n": choose([2, 16, 46, 80, 144] + [528] * (not EMULATED)), "k": choose([6, 32, 160, 256, 416])}
        own |= {"keeps": choose([False, True]), "wide": choose([False, True])} | fixed
        own = {"activations": choose([None, *ACTIVATIONS.get(own["weights"], [])])} | own
        self.__dict__ |= own
        if self.weights is None and self.gate is None and "ids" not in FORMS[self.form]:
            self.gate = ""
        self.noisy, self.stored, self.values, self.words = noisy, {}, {}, [FORMS[self.form], f"dtype={self.dtype}"]
        self.terms = FORMS[self.form].split()[0].replace("->", ",").split(",")
        self.words[1:1] = [f"{mode}={getattr(self, mode)}" for mode in sorted({*"".join(self.terms)})]
        self.e_dtype = "f32" if self.wide else self.dtype
        # A product of two sums, or a term that is rounded, is exact only if the sums are tiny.
        self.is_tiny = self.gate is not None or self.form == "combine"
        self.add_input("a", self.terms[0], self.activations)
        self.add_input("b", self.terms[1], WEIGHTS.get(self.weights))
        self.add_routing()
        if self.bias:
            self.add("d0", self.random.integers(-2, 3, self.shape(self.terms[1][:-1])), self.e_dtype)
            self.words.append(f"d0={self.terms[1][:-1]} d0.dtype={self.e_dtype} epilogue=add")
        self.keeps &= self.form in ("offsets", "gather")
        self.words += [f"gate=relu{self.gate}"] * (self.gate is not None) + ["tail=keep"] * self.keeps
        self.text = " ".join(["contraction", *self.words, f"e.dtype={self.e_dtype}"])

    def shape(self, modes):
        return tuple(getattr(self, mode) for mode in modes)

    def add(self, name, values, dtype):
        self.stored[name] = values.astype(DTYPES[dtype])
        self.values[name] = self.stored[name].astype(float)

    def add_input(self, name, modes, codes):
        shape, integers = self.shape(modes), self.random.integers
        values = integers(-2, 3, shape)
        is_kept = np.ones(shape, bool)
        if name == "a" and self.is_tiny:
            is_kept = np.arange(self.k) == integers(0, self.k, (*shape[:-1], 1))
        if not codes:
            return self.add(name, self.random.normal(size=shape) if self.noisy else values * is_kept, self.dtype)
        blocks = [1] * (len(shape) - 2) + [codes.height, codes.depth]
        counts = [-(-length // block) for length, block in zip(shape, blocks, strict=True)]
        place = np.ix_(*(np.arange(length) // block for length, block in zip(shape, blocks, strict=True)))
        exponents, zeros = integers(-(not self.is_tiny), 2, counts), np.full(counts, 8 * (codes.dtype == "u4"))
        if codes.has_zeros:
            zeros = self.stored[f"{name}_zeros"] = integers(2, 16 if codes.dtype == "u4" else 254, counts, np.uint8)
        if codes.dtype in ("u4", "e2m1"):
            nibbles = integers(0, 16, shape, np.uint8) * is_kept
            self.stored[name] = nibbles[..., ::2] | nibbles[..., 1::2] << 4
            values = E2M1[nibbles] if codes.dtype == "e2m1" else nibbles.astype(int) - zeros[place]
        else:
            values = (
                integers(-128, 128, shape)
                if codes.dtype == "i8" and name == "b" and not self.is_tiny
                else values * is_kept
            )
            self.stored[name] = (values + zeros[place]).astype(DTYPES.get(codes.dtype, np.uint8))
        scales = 2.0**exponents * (self.random.uniform(1, 2, counts) if self.noisy else 1)
        is_e8m0 = codes.scales == "e8m0"
        self.stored[f"{name}_scales"] = (
            (exponents + 127).astype(np.uint8) if is_e8m0 else scales.astype(DTYPES[codes.scales])
        )
        self.values[name] = values * scales[place]
        self.words.append(f"{name}.dtype={codes.dtype} {name}_scales.dtype={codes.scales}")
        for part in ["scales"] + ["zeros"] * codes.has_zeros:
            self.words.append(f"{name}_{part}={modes} {name}_{part}.blocks={','.join(map(str, blocks))}")
        return None

    def add_routing(self):
        if self.form == "offsets":
            ends = self.stored["offsets"] = np.sort(self.random.integers(0, self.m + 1, self.g)).astype(np.int32)
            self.ids = np.where(np.arange(self.m) < ends[-1], np.searchsorted(ends, np.arange(self.m), "right"), -1)
        elif "ids" in FORMS[self.form]:
            self.ids = self.stored["ids"] = self.random.integers(-1, self.g, (self.m, self.s), np.int32)
        if self.form == "combine":
            self.add("weights", self.random.choice([-1, 0.5, 1], self.ids.shape), "f32")
            self.words.append("weights.dtype=f32")

    def expected(self):
        a, b = self.values["a"], self.values["b"].reshape(-1, self.n, self.k)
        bias = self.values["d0"].reshape(-1, self.n) if self.bias else np.zeros((len(b), self.n))
        if self.form in ("plain", "batch"):
            sums = (a @ b.transpose(0, 2, 1) + bias[:, None]).reshape(*a.shape[:-1], self.n)
        else:
            rows = np.broadcast_to(a[:, None], (self.m, self.s, self.k)) if self.form == "gather" else a
            sums = np.zeros((*self.ids.shape, self.n))
            for group in range(self.g):
                sums[self.ids == group] = rows[self.ids == group] @ b[group].T + bias[group]
        if self.gate is not None:
            gate, up = (sums[..., ::2], sums[..., 1::2]) if self.gate else np.split(sums, 2, -1)
            sums = np.maximum(gate, 0) * up
        if self.keeps:
            sums[self.ids < 0] = UNTOUCHED
        self.terms_are_exact = np.array_equal(sums, sums.astype(DTYPES[self.e_dtype]).astype(float))
        return (sums * self.values["weights"][..., None]).sum(1) if self.form == "combine" else sums

    def run(self, plan):
        """Each input ends where its memory does, and E lies between guards."""
        memory = {name: Memory(DEVICE, array.nbytes) for name, array in self.stored.items()}
        for name, array in self.stored.items():
            memory[name].write(np.ascontiguousarray(array).reshape(-1).view(np.uint8))
        e = plan.problem.tensors["e"]
        image = np.full(int(np.prod(e.shape)) + 2 * GUARD, UNTOUCHED, DTYPES[e.dtype])
        out, workspace = Memory(DEVICE, image.nbytes), garbage_workspace(DEVICE, plan.workspace_size)
        out.write(image.view(np.uint8))
        at = {name: each.address for name, each in memory.items()}
        named = {"d": [at.pop("d0")] if self.bias else [], "offs": at.pop("offsets", None)}
        plan.launch(
            at.pop("a"),
            at.pop("b"),
            out.address + GUARD * image.itemsize,
            workspace=workspace.address or None,
            **named,
            **at,
        )
        check(lib.tw_device_synchronize(open_device(DEVICE), None))
        out.read(image.view(np.uint8))
        assert (image[:GUARD] == UNTOUCHED).all() and (image[-GUARD:] == UNTOUCHED).all(), f"{plan} wrote outside E"
        return image[GUARD:-GUARD].reshape(e.shape).astype(float)

    def plans(self, most, **options):
        problem = tw.Problem(self.text + " batch_invariant=1" * self.noisy)
        ranking = tw.rank(problem, DEVICE, tuning="model", **options)
        for each in ranking if len(ranking) <= most else ranking[:: -(-len(ranking) // most)]:
            yield tw.Plan(problem, DEVICE, instance=each.instance, choice=each.choice, **options)
