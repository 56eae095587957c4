"""Runs a problem in every way that the library offers, and compares each result with NumPy's.

TW_TEST_DEVICE       the device, by default "cpu"
TW_TEST_CANDIDATES   the most candidates to try for a problem, spread over the ranking; by default all
"""

import os
import zlib

import numpy as np

import tilewright as tw
from tests.properties.memory import ALIGNMENT, Placed, garbage_workspace
from tests.properties.numpy_model import COMPLEX, Model, store, widen
from tilewright import _structs
from tilewright._call import set_scalars
from tilewright._library import check, lib

DEVICE = os.environ.get("TW_TEST_DEVICE", "cpu")
MOST_CANDIDATES = int(os.environ.get("TW_TEST_CANDIDATES", 1 << 30))
EMULATED = DEVICE.startswith("hip") and "TW_EMULATOR_DEVICES" in os.environ


def small_integers(random, tensor):
    """Their sums are exact in any order, so that results can be compared exactly."""
    parts = random.integers(-3, 4, (2, *tensor.shape), np.int8) if tensor.dtype in COMPLEX else None
    return random.integers(-3, 4, tensor.shape, np.int8) if parts is None else parts[0] + 1j * parts[1]


def spread(items, most):
    """The first, the last and others evenly between them."""
    if len(items) <= most:
        return items
    return [items[round(position)] for position in np.linspace(0, len(items) - 1, most)]


class Trial:
    """`values` gives tensors' contents, `shifts` moves their pointers by some elements, and `expected` replaces
    NumPy's result."""

    def __init__(self, text, *, device=DEVICE, values=(), shifts=(), flush=False, expected=None, **scalars):
        self.text, self.device, self.scalars, self.shifts = text, device, scalars, dict(shifts)
        self.problem = tw.Problem(text)
        self.place(flush)
        self.fill(dict(values))
        model = Model(text, self.problem, scalars)
        self.exact = model.evaluate(self.inputs) if expected is None else np.broadcast_to(expected, self.e.tensor.shape)
        self.slack = model.slack(self.exact)
        self.wanted = self.e.image(store(self.exact, self.e.tensor.dtype))
        self.received = self.e.image()

    def place(self, flush):
        tensors = self.problem.tensors
        self.e = Placed(self.device, tensors["e"], shift=self.shifts.get("e", 0), is_output=True, flush=flush)
        self.placed = {
            name: self.e
            if tensor.is_output
            else Placed(self.device, tensor, shift=self.shifts.get(name, 0), flush=flush)
            for name, tensor in tensors.items()
            if name != "e"
        }

    def fill(self, values):
        random = np.random.default_rng(zlib.crc32(self.text.encode()))
        self.e_before, self.inputs = self.e.image(), {}
        for name, placed in self.placed.items():
            image = self.e_before if placed is self.e else placed.image()
            placed.elements(image)[...] = values[name] if name in values else small_integers(random, placed.tensor)
            placed.write(image)
            self.inputs[name] = placed.elements(image)

    def address(self, name):
        return self.placed[name].address if name in self.placed else None

    @property
    def alignment(self):
        addresses = [placed.address or 0 for placed in (self.e, *self.placed.values())]
        return int(np.gcd.reduce([ALIGNMENT, *addresses]))

    def plan(self, **options):
        return tw.Plan(self.problem, self.device, tuning="model", **options)

    def plans(self, most=MOST_CANDIDATES, keep=lambda candidate: True):
        """For every candidate, with workspace and without."""
        options = {"alignment": self.alignment, "nondeterministic": True}
        limits = {
            (one.instance, one.choice, one.workspace_size): limit
            for limit in (None, 0)
            for one in tw.rank(self.problem, self.device, tuning="model", workspace_limit=limit, **options)
            if keep(one)
        }
        for (instance, choice, _), limit in spread(list(limits.items()), min(most, MOST_CANDIDATES)):
            yield self.plan(instance=instance, choice=choice, workspace_limit=limit, **options)

    def launch(self, plan, workspace=None, stream=None):
        d = [self.address(name) for name in self.placed if name.startswith("d")]
        buffers = self.address("a"), self.address("b"), self.e.address
        plan.launch(*buffers, d=d, workspace=workspace and workspace.address, stream=stream, **self.scalars)

    def reset(self):
        self.e.write(self.e_before)

    def result(self):
        return self.e.elements(self.e.read(self.received))

    def run(self, plan, *, with_workspace=True):
        workspace = garbage_workspace(self.device, plan.workspace_size) if with_workspace else None
        self.reset()
        self.launch(plan, workspace)
        return self.result()

    def check_plan(self, plan, *, with_workspace=True):
        way = f"{plan.instance} [{plan.choice}]{'' if with_workspace else ' with no workspace'}"
        try:
            self.run(plan, with_workspace=with_workspace)
        except tw.Error as error:
            error.add_note(self.describe(way))
            raise
        self.judge(way)

    def check(self, **selection):
        """Also runs the default plan, which expects aligned pointers and a workspace, whatever it is given."""
        checked = 0
        for plan in self.plans(**selection):
            self.check_plan(plan)
            checked += 1
        default = self.plan()
        assert checked or not (default.instance or "keep" in selection), self.describe("no candidate was checked")
        if default.workspace_size or self.alignment < ALIGNMENT or not default.instance:
            self.check_plan(default)
        if default.workspace_size:
            self.check_plan(default, with_workspace=False)

    def run_reference(self):
        arguments = _structs.RunArgs(_structs.RUN_ARGS_SIZE, e=self.e.address)
        for name in self.placed:
            setattr(arguments, name, self.address(name))
        set_scalars(arguments, self.scalars)
        self.reset()
        check(lib.tw_reference_run(self.problem._handle, arguments))
        return self.result()

    def check_reference(self):
        self.run_reference()
        self.judge("the reference")

    def describe(self, way):
        return f"{way} on Trial({self.text!r}, shifts={self.shifts}, **{self.scalars})"

    def judge(self, way):
        """Compares the last result, and the memory around it, with what is wanted."""
        if self.e.same(self.received, self.wanted):
            return
        got, wanted = (self.e.elements(image) for image in (self.received, self.wanted))
        wrong = np.argwhere(np.atleast_1d(~self.is_acceptable(widen(got), widen(wanted))))
        if len(wrong):
            first = tuple(map(int, wrong[0]))[: got.ndim]
            count = f"{len(wrong)} of {got.size} elements are wrong"
            raise AssertionError(f"{self.describe(way)}: {count}; at {first}, {got[first]} should be {wanted[first]}")
        assert self.e.same(self.received, self.e.image(got)), f"{self.describe(way)}: memory outside E changed"

    def is_acceptable(self, got, wanted):
        equal = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
        if np.iscomplexobj(got):
            with np.errstate(invalid="ignore"):
                return equal | (abs(got - wanted) <= self.slack)
        low, high = (widen(store(self.exact + sign * self.slack, self.e.tensor.dtype)) for sign in (-1, 1))
        return equal | ((low <= got) & (got <= high))
