"""Streams, graphs, threads and forks."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

import tilewright as tw
from tests.properties.marks import on_cpu, on_gpu
from tests.properties.memory import Memory, garbage_workspace
from tests.properties.streams import Driver
from tests.properties.trial import DEVICE, EMULATED, Trial

THREADED = [
    "contraction mk,kn->mn m=300 n=260 k=520",
    "contraction mk,nk->mn m=8 n=8 k=200000",
    "transpose hw->wh h=1100 w=900",
    "elementwise mn,n->mn m=1100 n=900",
]
ROUTED = [
    "contraction ij,kl->ik i=9 j=40 k=8 l=33",
    "contraction mk,kn->mn m=9 n=7 k=5 dtype=c64",
    "contraction mk,kn->mn m=17 n=19 k=21 dtype=f16 a.strides=64,3 b.strides=64,3",
]
MODULE = "tests.properties.test_hard_processes"
threaded_problems = pytest.mark.parametrize("text", THREADED)


def in_child(work):
    """Whether `work` finishes in a forked process, without raising or hanging."""
    child = os.fork()
    if child == 0:
        signal.alarm(60)
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return os.waitpid(child, 0)[1] == 0


@on_gpu
@pytest.mark.parametrize("shift", [0, 1])
@pytest.mark.parametrize(
    "text",
    [
        "contraction mk,kn->mn m=64 n=64 k=64 dtype=f16",
        "contraction mk,nk->mn m=16 n=32 k=1024 dtype=bf16",
        "transpose hw->wh h=128 w=64 dtype=f16",
    ],
)
def test_the_first_run_may_be_captured_and_replayed(text, shift):
    trial = Trial(text, shifts={"a": shift})
    driver = Driver(DEVICE)
    stream = driver.stream()
    plan = trial.plan()
    workspace = garbage_workspace(DEVICE, plan.workspace_size)
    with driver.capture(stream) as graph:
        trial.launch(plan, workspace, stream.value)
    for replay in range(5):
        trial.reset()
        driver.call("GraphLaunch", graph, stream)
        driver.call("StreamSynchronize", stream)
        trial.result()
        trial.judge(f"replay {replay} of {plan.instance}")


@on_gpu
def test_a_plan_may_be_made_while_a_stream_is_captured():
    trial = Trial("contraction km,kn->mn m=40 n=24 k=56 dtype=f64")
    trial.reset()
    driver = Driver(DEVICE)
    stream = driver.stream()
    with driver.capture(stream) as graph:
        plan = tw.Plan(trial.problem, DEVICE, tuning="on", stream=stream.value)
        trial.launch(plan, stream=stream.value)
    driver.call("GraphLaunch", graph, stream)
    driver.call("StreamSynchronize", stream)
    trial.result()
    trial.judge(plan.instance)


def in_new_process(program, **settings):
    environment = {**os.environ, **settings, "PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run([sys.executable, "-c", program], env=environment, timeout=120).returncode == 0


def a_candidate_for_each_route(trial):
    ranking = tw.rank(trial.problem, DEVICE, tuning="model")
    return {
        one.choice.partition("route=")[2]: {"instance": one.instance, "choice": one.choice} for one in ranking[::-1]
    }


def plan_every_route_in_a_capture(blocking):
    driver = Driver(DEVICE)
    stream = driver.stream(blocking=blocking)
    routes = set()
    for trial in map(Trial, ROUTED):
        workspace = garbage_workspace(DEVICE, 1 << 20)
        for route, way in a_candidate_for_each_route(trial).items():
            trial.reset()
            with driver.capture(stream) as graph:
                plan = trial.plan(**way)
                assert plan.workspace_size <= 1 << 20
                trial.launch(plan, workspace, stream.value)
                del plan
            driver.call("GraphLaunch", graph, stream)
            driver.call("StreamSynchronize", stream)
            trial.result()
            trial.judge(f"the route {route!r}")
            routes.update(route.split("+"))
    assert routes >= {"sum_first", "as_real", "pack_a", "pack_b"}


@on_gpu
@pytest.mark.parametrize("blocking", [False, True])
def test_a_process_may_plan_each_route_for_the_first_time_in_a_capture(blocking):
    assert in_new_process(f"from {MODULE} import plan_every_route_in_a_capture as test; test({blocking})")


@on_gpu
@pytest.mark.parametrize("blocking", [False, True])
def test_verifying_leaves_a_capture_alone(blocking):
    trial = Trial("transpose hw->wh h=24 w=8")
    plan, driver = trial.plan(), Driver(DEVICE)
    stream = driver.stream(blocking=blocking)
    trial.reset()
    with driver.capture(stream) as graph:
        plan.verify()
        trial.launch(plan, stream=stream.value)
    driver.call("GraphLaunch", graph, stream)
    driver.call("StreamSynchronize", stream)
    trial.result()
    trial.judge(plan.instance)


@on_gpu
def test_tuning_and_freeing_on_another_stream_leave_a_capture_alone():
    trial = Trial("transpose hw->wh h=24 w=8")
    driver = Driver(DEVICE)
    stream, other = driver.stream(), driver.stream()
    trial.reset()
    with driver.capture(stream) as graph:
        ranking = tw.rank(trial.problem, DEVICE, tuning="on", exhaustive=True, stream=other.value)
        trial.launch(trial.plan(), stream=stream.value)
    assert ranking[0].measured_seconds
    driver.call("GraphLaunch", graph, stream)
    driver.call("StreamSynchronize", stream)
    trial.result()
    trial.judge("the captured run")


@pytest.mark.parametrize("text", ROUTED)
def test_every_route_works_on_a_small_stack(text):
    trial = Trial(text)
    usual = threading.stack_size(96 << 10)
    try:
        with ThreadPoolExecutor(1) as pool:
            for route, way in pool.submit(a_candidate_for_each_route, trial).result().items():
                pool.submit(trial.run, pool.submit(trial.plan, **way).result()).result()
                trial.judge(f"the route {route!r}")
    finally:
        threading.stack_size(usual)


@on_gpu
def test_a_split_plan_runs_on_two_streams_of_a_busy_gpu():
    text = "contraction mk,nk->mn m=32 n=128 k=4096 dtype=f16 e.dtype=f32"
    trials = [Trial(text), Trial(text, values={"b": 2})]
    driver = Driver(DEVICE)
    *streams, busy_stream = (driver.stream() for _ in range(3))
    size = 16 if EMULATED else 8192
    busy = tw.Plan(f"contraction mk,nk->mn m={size} n={size} k={size} dtype=f16", DEVICE, tuning="model")
    busy_tensors = [Memory(DEVICE, 2 * size * size) for _ in "abe"]
    plans = list(
        trials[0].plans(most=8, keep=lambda candidate: "split" in candidate.choice and candidate.workspace_size)
    )
    if not plans:
        pytest.skip("no instance of this build splits K")
    for plan in plans:
        workspaces = [garbage_workspace(DEVICE, plan.workspace_size) for _ in trials]
        for trial in trials:
            trial.reset()
        busy.launch(*(tensor.address for tensor in busy_tensors), stream=busy_stream.value)
        for trial, workspace, stream in zip(trials, workspaces, streams, strict=True):
            trial.launch(plan, workspace, stream.value)
        for trial, stream in zip(trials, streams, strict=True):
            driver.call("StreamSynchronize", stream)
            trial.result()
            trial.judge(f"{plan.instance} [{plan.choice}]")
    driver.call("StreamSynchronize", busy_stream)


def test_new_threads_share_a_plan():
    text = "contraction mk,kn->mn m=70 n=50 k=90 dtype=f16"
    trials = [Trial(text, values={"b": value}) for value in range(4)]
    plan = trials[0].plan()
    with ThreadPoolExecutor(len(trials)) as pool:
        list(pool.map(lambda trial: trial.check_plan(plan), trials))


@on_gpu
def test_a_new_thread_is_left_as_it_was():
    trial = Trial("transpose hw->wh h=40 w=24")
    driver = Driver(DEVICE)

    def before_and_after():
        before = driver.current()
        trial.check_plan(trial.plan())
        return before, driver.current()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(before_and_after).result() == (None, None)


@on_cpu
@threaded_problems
def test_a_threaded_plan_runs_on_both_sides_of_a_fork(text):
    trial = Trial(text)
    plan = trial.plan(threads=4)
    trial.check_plan(plan)
    assert in_child(lambda: trial.check_plan(plan))
    trial.check_plan(plan)


@on_gpu
def test_a_gpu_is_refused_after_a_fork():
    trial = Trial("transpose hw->wh h=40 w=24")
    plan = trial.plan()

    def is_refused():
        with pytest.raises(tw.Error, match="fork"):
            trial.launch(plan)

    assert in_child(is_refused)
    trial.check_plan(plan)


@on_cpu
@threaded_problems
def test_a_threaded_plan_runs_inside_the_callers_parallel_region(text):
    openmp = ctypes.CDLL(os.environ["TW_LIBRARY"])  # its symbols include those of the runtime that it links
    trials = [Trial(text), Trial(text, values={"a": 1})]
    plan = trials[0].plan(threads=4)
    settings = openmp.omp_get_max_threads(), openmp.omp_get_dynamic(), openmp.omp_get_max_active_levels()
    region = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: trials[openmp.omp_get_thread_num()].run(plan))
    openmp.GOMP_parallel(region, None, len(trials), 0)
    for trial in trials:
        trial.judge("a nested run")
    trials[0].check_plan(plan)
    assert (openmp.omp_get_max_threads(), openmp.omp_get_dynamic(), openmp.omp_get_max_active_levels()) == settings


@on_cpu
@pytest.mark.parametrize(
    "setting", [{"OMP_THREAD_LIMIT": "3"}, {"OMP_DYNAMIC": "true"}, {"OMP_STACKSIZE": "32K"}], ids=str
)
def test_a_threaded_plan_runs_with_the_threads_that_arrive(setting):
    program = f"""
from tests.properties.trial import Trial
for trial in map(Trial, {THREADED}):
    trial.check_plan(trial.plan(threads=4))"""
    assert in_new_process(program, **setting)
