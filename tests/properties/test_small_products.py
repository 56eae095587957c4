"""A small matrix along some modes of a tensor, and batches of tiny products, for which GPUs have a family."""

import math

import pytest

from tests.properties.draw import SEEDS, Draw
from tests.properties.marks import on_gpu
from tests.properties.trial import Trial

pytestmark = on_gpu

SMALL_LENGTHS = [1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 16, 17, 32]
LARGEST_TENSOR = 30_000
QUBITS = " ".join(f"{mode}=2" for mode in "abcdefghijklmnwxyz")


def check(trial):
    plans = list(trial.plans(keep=lambda one: "_small_" in one.instance and "route=" not in one.choice))
    assert plans, trial.describe("no small product")
    for plan in plans:
        trial.check_plan(plan)


class SmallDraw(Draw):
    """The inputs have one type and no op, and one group of modes is long."""

    def __init__(self, seed):
        super().__init__("contraction", f"small {seed}")
        self.dtype = self.choice(["f64", "f32", "f32", "f16", "bf16", "bf16", "c64", "c64", "c128", "i8"])
        self.complex = self.dtype.startswith("c")

    def small_modes(self, count, largest):
        made = [self.letters.pop() for _ in range(count)]
        for mode in made:
            self.lengths[mode] = self.choice([length for length in SMALL_LENGTHS if length <= largest])
            largest //= self.lengths[mode]
        return made

    def size(self, modes):
        return math.prod(self.lengths[mode] for mode in modes)

    def contraction(self):
        groups = {name: self.small_modes(self.choice([0, 1, 1, 1, 2, 3]), 32) for name in "mnk"} | {"g": []}
        m, n, k = (self.size(groups[name]) for name in "mnk")
        long = self.small_modes(self.choice([0, 0, 1, 2, 5]), max(LARGEST_TENSOR // max(m * n, m * k, n * k) // 4, 1))
        room = LARGEST_TENSOR // (max(m * n, m * k, n * k) * self.size(long))
        long.append(self.letters.pop())
        self.lengths[long[-1]] = self.choice([self.randint(1, room), room, 1 << room.bit_length() - 1])
        for mode in long:
            groups[self.choice("gm" if len(long) == 1 else "gmmmn")].append(mode)
        g, m, n, k = (groups[name] for name in "gmnk")
        self.tensors |= {"a": self.arrange(g, m, k), "b": self.arrange(g, n, k), "e": self.arrange(g, m, n)}
        if self.chance(0.4):
            self.epilogue()

    def decorate(self, name):
        super().decorate(name)
        if name in ("a", "b"):
            self.keys = {key: value for key, value in self.keys.items() if key not in (f"{name}.dtype", f"{name}.op")}
            self.scalars.pop(f"{name}_scale", None)

    def other_dtype(self, name):
        """None that would widen the products."""
        return self.choice([self.dtype] if self.complex else ["f32", "f16", "bf16", "i8", self.dtype])


@pytest.mark.parametrize("seed", SEEDS)
def test_random_small_products(seed):
    text, arguments = SmallDraw(seed).trial_arguments()
    check(Trial(text, **arguments))


@pytest.mark.parametrize(
    "problem",
    [
        "aibj,klij->akbl a=5 b=300 i=2 j=2 k=2 l=2 dtype=c64 b.conj=1",
        "aibjckd,lmnijk->almbcnd a=3 b=8 c=4 d=16 i=2 j=2 k=2 l=2 m=2 n=2 dtype=c128 a.conj=1",
        f"abcdefghijklmn,bhknwxyz->axcdefgyijzlmw {QUBITS} dtype=c64 a.conj=1 b.conj=1",
        "aib,ji->ajb a=9 i=3 j=3 b=729 dtype=c64",
        "aib,ji->ajb a=2 i=32 j=32 b=100 dtype=c64",
        "nc,dc->nd n=9001 c=3 d=3 dtype=bf16",
        "exyz,uz->exyu e=50 x=7 y=7 z=7 u=9 dtype=bf16 e.dtype=f32",
        "nab,nbc->nac n=1001 a=4 b=4 c=4 dtype=f32",
        "abn,bcn->acn n=301 a=6 b=6 c=6 dtype=bf16",
        "na,nb->nab n=3001 a=3 b=3 dtype=f64",
        "nab,nb->na n=999 a=5 b=3 dtype=i32",
        "nab,nb->na n=999 a=3 b=3 dtype=i8 e.dtype=i32",
    ],
)
def test_the_usual_uses(problem):
    check(Trial(f"contraction {problem}", flush=True))
