"""The library on a machine whose GPU 0 has an arch that was not built, and whose GPUs 1 and 2 have one that was."""

import ctypes
import itertools
import os

import pytest

import tilewright as tw
from tests.properties.streams import Driver
from tests.properties.trial import Trial
from tilewright import _structs
from tilewright._library import lib

UNBUILT, BUILT, _ = (name.partition("/")[0] for name in os.environ["TW_EMULATOR_DEVICES"].split(","))
RELEASES = {"hipFree", "hipEventDestroy", "hipModuleUnload", "hipStreamDestroy"}
hip = ctypes.CDLL(None)
hip.twe_failed_call.restype, hip.twe_live_objects.restype = ctypes.c_char_p, ctypes.c_long


def test_every_gpu_is_listed_and_the_unbuilt_one_is_refused():
    gpus = [device for device in tw.devices() if device.id.startswith("hip")]
    assert [(gpu.arch, bool(gpu.unusable)) for gpu in gpus] == [(UNBUILT, True), (BUILT, False), (BUILT, False)]
    with pytest.raises(tw.Error, match=f"-DTW_ARCHS={UNBUILT}"):
        tw.Plan("transpose hw->wh h=2 w=3", "hip:0")


def test_the_default_device_is_the_first_usable_gpu():
    assert tw.Plan("transpose hw->wh h=2 w=3").device == "hip:1"


def test_a_plan_runs_on_its_own_device_and_leaves_the_current_one():
    trial = Trial("contraction mk,kn->mn m=20 n=24 k=40 dtype=f16", device="hip:1")
    driver = Driver("hip:0")
    trial.check_plan(trial.plan())
    assert driver.current() is None


def use_a_device(text, tuning):
    """Opens GPU 2, which nothing else holds open, and does all that the library can ask of a driver."""
    problem = tw.Problem(text)
    device, plan, memory = (ctypes.c_void_p() for _ in range(3))
    options = _structs.PlanOptions(tuning=_structs.TUNING[tuning], budget_seconds=1e-6)
    status = lib.tw_device_open(b"hip:2", device)
    status = status or lib.tw_plan_create(device, problem._handle, options, plan)
    status = status or lib.tw_device_alloc(device, 64, memory)
    status = status or lib.tw_plan_verify(plan)
    message = lib.tw_last_error().decode()
    lib.tw_device_free(device, memory)
    lib.tw_plan_destroy(plan)
    ctypes.CDLL(os.environ["TW_LIBRARY"]).tw_device_close(device)
    return status, message


@pytest.mark.parametrize(
    ("text", "tuning"),
    [
        ("contraction mk,kn->mn m=8 n=8 k=16 dtype=f16", "model"),
        ("contraction ij,jk->k i=9 j=8 k=7", "model"),
        ("transpose hw->wh h=8 w=8", "on"),
    ],
)
def test_each_driver_call_may_fail(text, tuning):
    """The result is a status that names the call, or success by another way, and the next try works. Nothing leaks,
    unless what failed was releasing it, or making its device current in order to."""
    calls, leaks, failures = [], [], 0
    while not calls or calls[-1]:
        hip.hipSetDevice(2)
        live = hip.twe_live_objects()
        hip.twe_fail_call(ctypes.c_long(len(calls) + 1))
        status, message = use_a_device(text, tuning)
        calls.append((hip.twe_failed_call() or b"").decode())
        hip.twe_fail_call(ctypes.c_long(0))
        assert not status or "hipErrorUnknown" in message, calls
        assert hip.hipGetLastError() == 0, calls
        leaks.append(hip.twe_live_objects() > live)
        failures += status != 0
    assert status == 0 and failures > 10
    for index in itertools.compress(itertools.count(), leaks):
        assert calls[index + (calls[index] == "hipGetDevice")] in RELEASES, calls[: index + 1]
