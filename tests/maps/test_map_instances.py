"""Each transpose and elementwise instance of TW_TEST_DEVICE, in every way that it offers, against NumPy."""

import os

import numpy as np
import pytest

if "TW_LIBRARY" not in os.environ:
    pytest.skip("TW_LIBRARY does not name a built library", allow_module_level=True)

import tilewright as tw
from tests.properties.trial import DEVICE, Trial

# Each has several boxes, the last of them short. Some suit every family.
SHAPES = {
    "transpose": [
        "ab->ba a=144 b=176",
        "abc->bac a=9 b=21 c=48",
        "ab->ba a=141 b=77",
        "nch->nhc n=2 c=3 h=3001",
        "abcde->ecbda a=5 b=7 c=3 d=9 e=11",
        "ab->ab a=31 b=333 e.strides=336,1",
    ],
    "elementwise": [
        "mn,n->mn m=70 n=96 op=subtract",
        "m,mn->mn m=47 n=197 op=subtract",
        "mn,n->mn m=3001 n=3 op=multiply",
        "ia,jb->ijab i=3 j=2 a=5 b=171 op=subtract",
        "na,nb->nab n=301 a=3 b=3 op=multiply",
        "nm,mn->mn m=72 n=136 op=add b.alias=e",
        "n,nm->mn m=75 n=131 op=subtract",
    ],
}
PLAIN_DTYPES = {"b8": "i8", "b16": "bf16", "b32": "f32", "b64": "f64", "b128": "c128", "any": "e4m3"}


def device_instances():
    (arch,) = (device.arch for device in tw.devices() if device.id == DEVICE)
    special = {"a_op", "b_op", "element_op", "linear"}
    return [one for op in SHAPES for one in tw.instances(op=op, arch=arch) if not special & {*one}]


def types_of(instance):
    words = [f"dtype={PLAIN_DTYPES.get(instance['dtype'], instance['dtype'])}"]
    if "e_dtype" in instance:
        words += [f"e.dtype={instance['e_dtype']}", *["a.op=negate"] * (instance["op"] == "transpose")]
    return " ".join(words)


@pytest.mark.parametrize("instance", device_instances(), ids=lambda instance: instance["name"])
def test_an_instance_agrees_with_numpy_at_any_alignment(instance):
    runs = 0
    for shape in SHAPES[instance["op"]]:
        for shifts in ({}, {"a": 1, "b": 2, "e": 3}):
            trial = Trial(f"{instance['op']} {shape} {types_of(instance)}", shifts=shifts)
            for plan in trial.plans(keep=lambda candidate: candidate.instance == instance["name"]):
                trial.check_plan(plan)
                runs += 1
    assert runs > 0


def test_a_quotient_of_halves_is_correctly_rounded():
    random = np.random.default_rng(0)
    special = np.array([0, -0.0, np.inf, -np.inf, np.nan, 65504, 2**-24, 9 * 2**-24, 21 * 2**-24, 6, 14], np.float16)
    a, b = (np.append(special, random.integers(0, 1 << 16, 190, np.uint16).view(np.float16)) for _ in range(2))
    trial = Trial("elementwise m,n->mn m=201 n=201 op=divide dtype=f16", values={"a": a, "b": b})
    with np.errstate(all="ignore"):
        wanted = np.divide.outer(a.astype(float), b.astype(float)).astype(np.float16)
    got, is_number = trial.run(trial.plan()), ~np.isnan(wanted)
    np.testing.assert_array_equal(np.isnan(got), ~is_number)
    np.testing.assert_array_equal(got[is_number].view(np.uint16), wanted[is_number].view(np.uint16))
