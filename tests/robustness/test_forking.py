"""A host program that has used OpenMP, and loads the library at some point among its forks."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HOST = r"""
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <tilewright/tilewright.h>
#include <unistd.h>
#define CALL(name) ((__typeof__(name) *)dlsym(library, #name))

static float ones[256 * 256], e[256 * 256], reference[256 * 256];
static void *library;

static int count_threads(void) {
    char line[256];
    int threads = 0;
    for (FILE *file = fopen("/proc/self/status", "r"); fgets(line, sizeof line, file);)
        sscanf(line, "Threads: %d", &threads);
    return threads;
}

static void use_library(void) {
    tw_device *cpu;
    tw_problem *problem;
    tw_plan *plan;
    const tw_plan_options options = {.struct_size = sizeof options, .tuning = TW_TUNING_ON, .budget_seconds = 0.05};
    for (int i = 0; i < 256 * 256; i++) ones[i] = 1, e[i] = reference[i] = 0;
    if (CALL(tw_device_open)("cpu", &cpu) ||
        CALL(tw_problem_parse)("contraction mk,kn->mn m=256 n=256 k=256", &problem) ||
        CALL(tw_plan_create)(cpu, problem, &options, &plan) ||
        CALL(tw_plan_run)(plan, &(tw_run_args){sizeof(tw_run_args), .a = ones, .b = ones, .e = e}) ||
        CALL(tw_reference_run)(problem, &(tw_run_args){sizeof(tw_run_args), .a = ones, .b = ones, .e = reference}))
        exit(1);
    dprintf(1, "%g %g %d", e[65535], reference[65535], count_threads());
}

/* The library, and then steps. */
int main(int count, char **words) {
    alarm(20);
    for (int i = 2, status; i < count; i++) {
        if (*words[i] == 'o') {
#pragma omp parallel
            usleep(1);
        }
        if (*words[i] == 'f' && fork()) return wait(&status) < 0 || status;
        if (*words[i] == 'f') alarm(20);
        if (*words[i] == 'l') library = dlopen(words[1], RTLD_NOW);
        if (*words[i] == 'u') use_library(), dprintf(1, "\n");
        if (*words[i] == 'e') words[i - 1] = words[0], words[i] = words[1], execv(words[0], words + i - 1);
    }
}
"""


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    program = tmp_path_factory.mktemp("forking") / "a) 1 2 (host"  # /proc shows its name
    command = ["cc", "-fopenmp", "-I", ROOT / "include", "-xc", "-", "-o", program, "-ldl"]
    subprocess.run(command, input=HOST, text=True, check=True)
    return program


@pytest.mark.parametrize(
    ("steps", "threads"),
    [
        ("openmp load use", [3]),
        ("openmp fork load use", [4]),  # one more starts the new pool
        ("openmp fork fork load use", [4]),
        ("openmp fork load use fork use", [4, 1]),
        ("openmp load fork use", [1]),
        ("openmp fork exec load use", [3]),
    ],
)
def test_every_order_finishes_with_the_threads_that_it_can_have(host, steps, threads, tmp_path):
    environment = {**os.environ, "OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive", "TW_CACHE_DIR": str(tmp_path)}
    command = [host, os.environ["TW_LIBRARY"], *steps.split()]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout.splitlines()) == (0, [f"256 256 {count}" for count in threads])
