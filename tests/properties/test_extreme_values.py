"""Every mix of types and ops on hard data: the limits of each type, infinities and NaN, long sums and random digits."""

import random

import numpy as np
import pytest

from tests.properties.draw import REAL, SEEDS
from tests.properties.exact_model import HAVE_INFINITY, ExactModel, is_right, limits
from tests.properties.numpy_model import COMPLEX, DTYPES, INTEGERS
from tests.properties.trial import EMULATED, Trial

MOST_CANDIDATES = 3 if EMULATED else 12
LONG_SUM = 2**17 + 64  # of i8 products, past the range of i32


class HardDraw(random.Random):
    def __init__(self, operation, data, seed):
        super().__init__(f"{operation} {data} {seed}")
        self.operation, self.data, self.keys, self.scalars = operation, data, {}, {}
        self.numbers = np.random.default_rng(self.getrandbits(32))
        self.pool = self.choice([INTEGERS, INTEGERS, REAL, REAL, list(DTYPES)] if data != "long" else [["i8"], REAL])
        self.types = {name: self.choice(self.pool) for name in ("a" if operation == "transpose" else "ab")}
        if "b" in self.types and self.random() < 0.5:
            self.types["b"] = self.types["a"]
        self.is_complex = any(dtype in COMPLEX for dtype in self.types.values())
        if self.is_complex and data == "special" and "b" in self.types:  # only a real factor leaves an infinity defined
            self.types |= dict(zip("ab", self.sample([self.choice(COMPLEX), self.choice(REAL)], 2), strict=True))
        self.types["e"] = self.choice(COMPLEX if self.is_complex else self.choice([self.pool, REAL]))
        self.is_complex = self.types["e"] in COMPLEX
        self.is_plain = self.is_complex and data == "special"

    def scalar(self, name):
        self.scalars[name] = self.choice([1, 1, -3, 0.5, 2.0**-40, 100, *[1j * 2.0**-60] * self.is_complex])

    def ops(self):
        for name in "ab":
            if name in self.types and self.random() < 0.4:
                self.keys[f"{name}.op"] = self.choice(
                    ["square", "negate", "scale", *["abs", "relu"] * (not self.is_complex)]
                )
                if self.keys[f"{name}.op"] == "scale":
                    self.scalar(f"{name}_scale")
        words, d_types = [], [dtype for dtype in self.pool if self.is_complex or dtype not in COMPLEX]
        if self.operation == "elementwise":
            words = [
                self.choice(
                    ["add", "subtract", "multiply", "divide", "bilinear", *["min", "max"] * (not self.is_complex)]
                )
            ]
        elif self.operation == "contraction":
            words = self.choice(
                [[], [], ["scale"], ["bilinear"], self.choices(["add", "multiply"], k=self.randint(1, 3))]
            )
            for index in range(len(words) - words.count("scale")):
                self.keys[f"d{index}"], self.types[f"d{index}"] = "mn", self.choice(d_types)
            words = words + ["relu"] * (not self.is_complex and self.random() < 0.2)
        if words:
            self.keys["op" if self.operation == "elementwise" else "epilogue"] = "_".join(words)
        for name, users in (("alpha", {"scale", "bilinear"}), ("beta", {"bilinear"})):
            if users & set(words):
                self.scalar(name)

    def name_compute(self):
        integers = all(self.types[name] in INTEGERS for name in "ab")
        floats = ["f64", "f32", "f16", "bf16", "e4m3", "e5m2", "tf32"] if self.data != "special" else ["f64"]
        self.keys["compute"] = self.choice(COMPLEX if self.is_complex else INTEGERS if integers else floats)

    def values(self, dtype, shape):
        if dtype in COMPLEX:
            values = np.empty(shape, np.complex128)
            values.real, values.imag = (self.values("f32" if dtype == "c64" else "f64", shape) for _ in "ri")
            return values
        largest, tiny, _ = map(float, limits(dtype))
        if self.data == "long":  # of one sign, so that the sum grows
            return self.numbers.choice([-128, -127] if dtype in INTEGERS else [3, 7], shape)
        if dtype in INTEGERS:
            top = int(np.iinfo(DTYPES[dtype]).max)
            if self.data == "random":
                return self.numbers.integers(-top, top, shape)
            rare = [top, top - 1, top - 2, -top, -top - 1, 0]
        elif self.data == "random":
            return self.numbers.uniform(-4, 4, shape)
        elif self.data == "special":
            rare = [np.nan, *[np.inf, -np.inf] * (dtype in HAVE_INFINITY)]
        else:
            rare = [largest, -largest, 1.5 * largest**0.5, -1.5 * largest**0.5, tiny**0.5, tiny]
        share = 0.8 if dtype in INTEGERS else 1 / shape[-1] if self.operation == "contraction" else 0.5
        usual = self.numbers.choice([-3, -2, -1, 1, 2, 3], shape)
        return np.where(self.numbers.random(shape) < share, self.numbers.choice(rare, shape), usual)

    def trial(self):
        lengths = {"m": self.choice([1, 3, 8]), "n": self.choice([2, 8, 17])}
        modes = dict.fromkeys(["a", "b", "e", "d0", "d1", "d2"], "mn")
        if self.operation == "contraction":
            lengths["k"] = self.choice([1, 2, 3, 32, 128, 160] if self.data != "limits" else [1, 2, 2, 3, 32])
            modes |= {"a": "mk", "b": "nk"}
            if self.data == "long":
                lengths = {"m": 1, "n": 2, "k": LONG_SUM}
            elif self.data != "special" and self.random() < 0.15:
                lengths["j"], modes["a"] = 3, "mjk"
        if not self.is_plain:
            self.ops()
        elif self.operation == "elementwise":
            self.keys["op"] = "multiply"
        if self.operation == "contraction" and not self.is_plain and self.random() < 0.2:
            self.name_compute()
        spec = ",".join(modes[name] for name in "ab" if name in self.types) + "->mn"
        keys = {**lengths, **self.keys, **{f"{name}.dtype": dtype for name, dtype in self.types.items()}}
        values = {
            name: self.values(dtype, [lengths[mode] for mode in modes[name]])
            for name, dtype in self.types.items()
            if name != "e"
        }
        text = " ".join([self.operation, spec, *(f"{key}={value}" for key, value in keys.items())])
        return Trial(text, values=values, expected=0, **self.scalars)


def check(trial):
    wanted, dtype = ExactModel(trial).result(), trial.e.tensor.dtype

    def judge(way, got):
        wrong = np.argwhere(~is_right(got, wanted, dtype).astype(bool))
        if len(wrong):
            at = tuple(wrong[0])
            exact = [part[at] for part in (wanted.real, wanted.imag) if part is not None]
            raise AssertionError(f"{trial.describe(way)}: at {at}, {got[at]} should be {exact}")

    if trial.device == "cpu":
        judge("the reference", trial.run_reference())
    for plan in trial.plans(MOST_CANDIDATES):
        judge(f"{plan.instance} [{plan.choice}]", trial.run(plan))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("data", ["limits", "special", "random"])
def test_contractions(data, seed):
    check(HardDraw("contraction", data, seed).trial())


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("operation", ["transpose", "elementwise"])
def test_maps(operation, seed):
    check(HardDraw(operation, "special" if seed % 3 == 0 else "limits", seed).trial())


@pytest.mark.skipif(EMULATED, reason="too long for the emulator")
@pytest.mark.parametrize("seed", SEEDS[::10])
def test_long_sums(seed):
    check(HardDraw("contraction", "long", seed).trial())


@pytest.mark.parametrize("k", [32, 128, 1024])
@pytest.mark.parametrize("dtype", [*(name for name in DTYPES if name not in INTEGERS), "f32 compute=tf32"])
def test_the_stated_bound_holds_for_each_type_on_random_data(dtype, k):
    e = dtype if dtype in ("f64", *COMPLEX) else "f32"
    draw = HardDraw("contraction", "random", k)
    values = {name: draw.values(dtype.split()[0], (16, k)) for name in "ab"}
    check(Trial(f"contraction mk,nk->mn m=16 n=16 k={k} dtype={dtype} e.dtype={e}", values=values, expected=0))
