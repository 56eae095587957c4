"""Streams of a real green context, which has a few of the GPU's multiprocessors."""

import ctypes
import math
import re

import pytest

import tilewright as tw
from tests.properties.memory import garbage_workspace
from tests.properties.streams import NON_BLOCKING, Driver
from tests.properties.trial import DEVICE, Trial

pytestmark = pytest.mark.skipif(not DEVICE.startswith("cuda"), reason="TW_TEST_DEVICE is not an NVIDIA GPU")

SM_RESOURCE, RESOURCE_BYTES, IGNORE_COSCHEDULING, DEFAULT_STREAM = 1, 144, 1, 1
PROBLEMS = [
    "contraction mk,nk->mn m=64 n=64 k=4096 dtype=f16 e.dtype=f32",
    "contraction mk,nk->mn m=1024 n=1024 k=72 dtype=f16 e.dtype=f32",
]


def cluster_size(candidate):
    return math.prod(map(int, re.findall(r"cluster_\w=(\d+)", candidate.choice)))


@pytest.fixture(scope="module", params=[(2, IGNORE_COSCHEDULING), (8, IGNORE_COSCHEDULING), (16, 0)], ids=str)
def green(request):
    """The driver, the context, a stream of it, and its number of multiprocessors."""
    driver, ordinal = Driver(DEVICE), int(DEVICE.partition(":")[2])
    if not hasattr(driver.library, "cuGreenCtxStreamCreate"):
        pytest.skip("green contexts need a driver for CUDA 12.5")
    least, flags = request.param
    whole, part = ((ctypes.c_uint * (RESOURCE_BYTES // 4))() for _ in range(2))
    driver.call("DeviceGetDevResource", ordinal, whole, SM_RESOURCE)
    driver.call("DevSmResourceSplitByCount", part, ctypes.byref(ctypes.c_uint(1)), whole, None, flags, least)
    handle = driver.create("GreenCtxCreate", driver.create("DevResourceGenerateDesc", part, 1), ordinal, DEFAULT_STREAM)
    stream = driver.create("GreenCtxStreamCreate", handle, NON_BLOCKING, 0)
    return driver, driver.create("CtxFromGreenCtx", handle), stream, part[24]


def check_on(driver, stream, trial, candidate, /, **options):
    plan = trial.plan(instance=candidate.instance, choice=candidate.choice, **options)
    workspace = garbage_workspace(DEVICE, plan.workspace_size)
    trial.reset()
    trial.launch(plan, workspace, stream.value)
    driver.call("StreamSynchronize", stream)
    trial.result()
    trial.judge(f"{plan.instance} [{plan.choice}]")


def one_for_each_cluster_size(trial, **options):
    return {cluster_size(one): one for one in tw.rank(trial.problem, DEVICE, tuning="model", **options)[::-1]}


@pytest.mark.parametrize("text", PROBLEMS)
def test_a_plan_for_its_stream_has_only_clusters_that_fit(green, text):
    driver, _, stream, units = green
    trial = Trial(text)
    candidates = one_for_each_cluster_size(trial, stream=stream.value)
    assert max(candidates) <= units
    for candidate in candidates.values():
        check_on(driver, stream, trial, candidate, stream=stream.value)


@pytest.mark.parametrize("text", PROBLEMS)
def test_a_plan_for_the_whole_gpu_runs_there(green, text):
    driver, _, stream, _ = green
    trial = Trial(text)
    for candidate in one_for_each_cluster_size(trial).values():
        check_on(driver, stream, trial, candidate)


def test_the_default_stream_is_that_of_the_current_green_context(green):
    driver, context, stream, _ = green
    trial = Trial(PROBLEMS[1])
    whole = tw.rank(trial.problem, DEVICE, tuning="model")
    on_its_stream = tw.rank(trial.problem, DEVICE, tuning="model", stream=stream.value)
    driver.call("CtxPushCurrent_v2", context)
    try:
        assert whole != tw.rank(trial.problem, DEVICE, tuning="model") == on_its_stream
        trial.check_plan(trial.plan())
        assert driver.current() == context.value
    finally:
        driver.create("CtxPopCurrent_v2")


@pytest.mark.parametrize("blocking", [False, True])
def test_asking_what_a_stream_has_leaves_its_capture_alone(blocking):
    driver, trial = Driver(DEVICE), Trial(PROBLEMS[0])
    stream, candidates = driver.stream(blocking=blocking), one_for_each_cluster_size(trial)
    largest, workspace = candidates[max(candidates)], garbage_workspace(DEVICE, 1 << 22)
    assert max(candidates) > 2
    trial.reset()
    with driver.capture(stream) as graph:
        plan = trial.plan(instance=largest.instance, choice=largest.choice, stream=stream.value)
        trial.launch(plan, workspace, stream.value)
    driver.call("GraphLaunch", graph, stream)
    driver.call("StreamSynchronize", stream)
    trial.result()
    trial.judge("the captured run")
