"""Seeded random problems: specs, lengths, strides, offsets, types and ops.

TW_TEST_SEEDS   which seeds, as "200" (the first 200) or "1000:1500"
"""

import math
import os
import random
import string

import numpy as np

from tests.properties.numpy_model import COMPLEX, DTYPES

SEEDS = range(*map(int, os.environ.get("TW_TEST_SEEDS", "150").split(":")))
REAL = [dtype for dtype in DTYPES if dtype not in COMPLEX]
COMMON = ["f64", "f32", "f16", "bf16", "i8"]
WIDE_BITS = {"f32": 13, "c64": 12, "i32": 19, "i64": 36, "f64": 30, "c128": 30}
LENGTHS = [1, 2, 2, 3, 3, 4, 5, 7, 8, 8, 9, 15, 16, 16, 17, 24, 31, 32, 33, 48, 64, 65, 72, 100, 128, 130, 200, 257]
LARGEST_GROUP = {"g": 6, "m": 260, "n": 260, "k": 140, "a": 4, "b": 4}
LARGEST_WORK = 2_000_000
LARGEST_MAP = 40_000


class Draw(random.Random):
    """Half of the problems are tidy: packed and aligned, which is what most fast instances ask for."""

    def __init__(self, operation, seed):
        super().__init__(f"{operation} {seed}")
        self.operation, self.tidy = operation, self.chance(0.5)
        self.letters = self.sample(string.ascii_letters, 52)
        self.lengths, self.tensors, self.keys, self.scalars, self.values = {}, {}, {}, {}, {}
        self.dtype = self.choice(COMMON * 2 + list(DTYPES))
        self.complex = self.dtype in COMPLEX

    def chance(self, probability):
        return self.random() < probability

    def modes(self, count, largest):
        made = []
        for _ in range(count):
            fitting = [length for length in LENGTHS if length <= largest]
            rounder = [length for length in fitting if length % 8 == 0] if self.tidy and self.chance(0.6) else []
            made.append(self.letters.pop())
            self.lengths[made[-1]] = 0 if self.chance(0.01) else self.choice(rounder or fitting)
            largest //= max(self.lengths[made[-1]], 1)
        return made

    def arrange(self, *groups):
        """Either keeps each group's modes together, or mixes them all."""
        modes = [mode for group in self.sample(groups, len(groups)) for mode in group]
        return "".join(modes if self.chance(0.5) else self.sample(modes, len(modes)))

    def some_of(self, modes):
        return self.arrange([mode for mode in modes if self.chance(0.7)])

    def strides(self, name):
        modes = self.tensors[name]
        strides, extent = [0] * len(modes), self.choice([1, 1, 1, 1, 2])
        for axis in self.sample(range(len(modes)), len(modes)) if self.chance(0.3) else reversed(range(len(modes))):
            strides[axis] = 0 if name != "e" and self.chance(0.05) else -extent if self.chance(0.12) else extent
            extent = extent * max(self.lengths[modes[axis]], 1) + self.choice([0, 0, 0, 0, 1, 3, 8])
        return ",".join(map(str, strides))

    def other_dtype(self, name):
        return self.choice(COMPLEX if self.complex and name == "e" else list(DTYPES) if self.complex else REAL)

    def scalar(self, name):
        self.scalars[name] = self.choice([2, -1, 0.5, 0, 1, -1.5, *([1j, 0.5 - 2j] if self.complex else [])])

    def decorate(self, name):
        """Gives a tensor its own strides, type, op and conjugation."""
        if self.tensors[name] and not self.tidy and self.chance(0.6):
            self.keys[f"{name}.strides"] = self.strides(name)
        if self.chance(0.12 if name in ("a", "b") else 0.35) and not (self.complex and name == "a"):
            self.keys[f"{name}.dtype"] = self.other_dtype(name)
        if name in ("a", "b") and self.chance(0.15):
            self.keys[f"{name}.op"] = self.choice(
                ["scale", "negate", "square", *([] if self.complex else ["abs", "relu"])]
            )
            if self.keys[f"{name}.op"] == "scale":
                self.scalar(f"{name}_scale")
        if name != "e" and self.keys.get(f"{name}.dtype", self.dtype) in COMPLEX and self.chance(0.4):
            self.keys[f"{name}.conj"] = 1

    def epilogue(self):
        steps = self.choice([[], [], ["scale"], ["bilinear"], self.choices(["add", "multiply"], k=self.randint(1, 4))])
        activation = [] if self.complex or self.chance(0.5) else [self.choice(["relu", "gelu", "fast_gelu", "silu"])]
        early = 1 if activation == ["relu"] else len(steps)  # the others round, which a later step would magnify
        self.keys["epilogue"] = "_".join(steps[:early] + activation + steps[early:]) or "scale"
        for index in range(len(steps) - steps.count("scale")):
            self.tensors[f"d{index}"] = self.keys[f"d{index}"] = self.some_of(self.tensors["e"])
        self.scalars_of(self.keys["epilogue"])

    def scalars_of(self, op):
        if op.startswith(("scale", "bilinear")):
            self.scalar("alpha")
        if op.startswith("bilinear"):
            self.scalar("beta")

    def contraction(self):
        counts = {"g": [0, 0, 1, 2], "a": [0] * 11 + [1], "b": [0] * 11 + [1]}
        groups, room = {}, LARGEST_WORK
        for name in self.sample("gmnkab", 6):
            count = self.choice(counts.get(name, [0, 1, 1, 1, 1, 2, 2, 3]))
            groups[name] = self.modes(count, min(room, LARGEST_GROUP[name]))
            room //= max(math.prod(self.lengths[mode] for mode in groups[name]), 1)
        g, m, n, k, a, b = (groups[name] for name in "gmnkab")
        diagonal = [mode for mode in (m + k)[:1] if self.lengths[mode] < 20 and self.chance(0.1)]
        self.tensors |= {
            "a": self.arrange(g, m, k, a, diagonal),
            "b": self.arrange(g, n, k, b),
            "e": self.arrange(g, m, n),
        }
        if self.chance(0.5):
            self.epilogue()
        if self.dtype == "f32" and self.chance(0.2):
            self.keys["compute"] = "tf32"

    def reduce(self):
        """One in four is a contraction with no B, which can have an epilogue."""
        modes = self.modes(self.choice([0, 1, 2, 2, 3, 3, 3, 4, 6]), LARGEST_MAP)
        diagonal = [mode for mode in modes[:1] if self.lengths[mode] < 9 and self.chance(0.1)]
        self.tensors |= {"a": self.arrange(modes, diagonal), "e": self.arrange([m for m in modes if self.chance(0.5)])}
        if self.chance(0.25):
            self.operation = "contraction"
            self.epilogue()
        elif not self.complex and all(self.lengths.values()) and self.chance(0.6):
            self.keys["op"] = self.choice(["max", "min"])
            shape = [self.lengths[mode] for mode in self.tensors["a"]]
            spread = np.random.default_rng(self.getrandbits(32)).normal(self.choice([-40, 0, 40]), 10, shape)
            self.values["a"] = np.rint(spread)

    def transpose(self):
        modes = self.modes(self.choice([0, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 7]), LARGEST_MAP)
        self.tensors |= {name: "".join(self.sample(modes, len(modes))) for name in "ae"}

    def elementwise(self):
        modes = "".join(self.modes(self.choice([0, 1, 2, 2, 3, 3, 3, 4, 5]), LARGEST_MAP))
        kept_order = "".join(mode for mode in modes if self.chance(0.6))
        a, b = (self.choice([modes, modes, kept_order, self.some_of(modes), self.arrange(modes)]) for _ in "ab")
        missing = "".join(mode for mode in modes if mode not in a + b)
        self.tensors |= {"a": a, "b": missing + b, "e": modes}
        self.keys["op"] = self.choice(
            ["add", "subtract", "multiply", "bilinear", *([] if self.complex else ["min", "max"])]
        )
        self.scalars_of(self.keys["op"])

    def work_in_place(self):
        name = "d0" if self.operation == "contraction" else self.choice("ab")
        if self.operation in ("transpose", "reduce") or name not in self.tensors or not self.chance(0.25):
            return
        self.keys = {key: value for key, value in self.keys.items() if not key.startswith(f"{name}.")}
        self.scalars.pop(f"{name}_scale", None)
        self.tensors[name] = self.tensors["e"]
        self.keys |= {f"{name}.alias": "e", **({"d0": self.tensors["e"]} if name == "d0" else {})}

    def widen_values(self):
        """Values that need most of a wide type's bits show arithmetic that passes through a narrower one."""
        is_plain = all(key.endswith((".strides", ".conj")) for key in self.keys)
        if is_plain and self.dtype in WIDE_BITS:
            limit = 1 << WIDE_BITS[self.dtype] - 2
            shape = [self.lengths[mode] for mode in self.tensors["a"]]
            self.values["a"] = np.random.default_rng(self.getrandbits(32)).integers(-limit, limit, shape) | limit

    def trial_arguments(self):
        getattr(self, self.operation)()
        for name in self.tensors:
            self.decorate(name)
        self.work_in_place()
        self.widen_values()
        spec = ",".join(self.tensors[name] for name in "ab" if name in self.tensors) + "->" + self.tensors["e"]
        words = [f"{key}={value}" for key, value in {**self.lengths, "dtype": self.dtype, **self.keys}.items()]
        shifts = {name: self.randint(1, 7) for name in self.tensors if not self.tidy and self.chance(0.15)}
        return " ".join([self.operation, spec, *words]), {"values": self.values, "shifts": shifts, **self.scalars}
