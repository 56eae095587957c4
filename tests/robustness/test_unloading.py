"""A host program that loads and unloads the library, as one with plug-ins does."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
HOST = r"""
#include <dlfcn.h>
#include <stdio.h>
#include <tilewright/tilewright.h>
#include <unistd.h>
#define CALL(name) ((__typeof__(name) *)dlsym(library, #name))

static float ones[256 * 256], e[256 * 256];

int main(int count, char **words) {
    for (int i = 0; i < 256 * 256; i++) ones[i] = 1;
    for (int round = 0; round < 20 && count == 2; round++) {
        void *library = dlopen(words[1], RTLD_NOW);
        tw_device *cpu;
        tw_problem *problem;
        tw_plan *plan;
        const tw_plan_options options = {.struct_size = sizeof options, .threads = 4};
        e[65535] = 0;
        if (!library || CALL(tw_device_open)("cpu", &cpu) ||
            CALL(tw_problem_parse)("contraction mk,kn->mn m=256 n=256 k=256", &problem) ||
            CALL(tw_plan_create)(cpu, problem, &options, &plan) ||
            CALL(tw_plan_run)(plan, &(tw_run_args){sizeof(tw_run_args), .a = ones, .b = ones, .e = e}))
            return 1;
        CALL(tw_plan_destroy)(plan);
        CALL(tw_problem_destroy)(problem);
        CALL(tw_device_close)(cpu);
        dlclose(library);
        usleep(2000); /* OpenMP's threads are still spinning, in code that must not have gone */
        printf("%g\n", e[65535]);
    }
}
"""


def test_threaded_plans_run_across_dlopen_and_dlclose(tmp_path):
    (tmp_path / "host.c").write_text(HOST)
    subprocess.run(["cc", "-I", ROOT / "include", tmp_path / "host.c", "-o", tmp_path / "host", "-ldl"], check=True)
    done = subprocess.run([tmp_path / "host", os.environ["TW_LIBRARY"]], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout.split()) == (0, ["256"] * 20)
