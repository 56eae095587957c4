/* The host's time to make a plan and to run one. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "tuning.h"

enum { REPEATS = 51, BURST = 8 };

static double planning_microseconds(tw_device *device, const tw_problem *problem, tw_tuning tuning) {
    const tw_plan_options options = {.struct_size = sizeof options, .tuning = tuning};
    double samples[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
        tw_plan *plan;
        const double started = now_seconds();
        must(tw_plan_create(device, problem, &options, &plan));
        samples[i] = 1e6 * (now_seconds() - started);
        tw_plan_destroy(plan);
    }
    return median(samples, REPEATS);
}

/* One timed candidate is enough to make a record. */
static bool stop_at_once(const tw_progress *progress, void *user_data) {
    (void)user_data;
    return !progress->instance;
}

void measure_planning(tw_device *device, const tw_workload *workload) {
    tally model = {0}, untuned = {0}, tuned = {0};
    puts("  model µs  no record  a record  problem");
    for (size_t i = 0; i < tw_workload_count(workload); i++) {
        const tw_problem *problem = tw_workload_problems(workload)[i];
        char text[TEXT_BYTES];
        tw_problem_format(problem, text, sizeof text);
        if (strstr(text, "..")) continue;
        must(tw_cache_clear(NULL));
        const double by_model = planning_microseconds(device, problem, TW_TUNING_MODEL);
        const double by_default = planning_microseconds(device, problem, TW_TUNING_AUTO);
        const tw_status status =
            tw_tune(device, &problem, 1, &(tw_plan_options){sizeof(tw_plan_options), .progress = stop_at_once});
        if (status != TW_ERROR_CANCELLED) must(status);
        const double by_record = planning_microseconds(device, problem, TW_TUNING_AUTO);
        tally_add(&model, by_model);
        tally_add(&untuned, by_default);
        tally_add(&tuned, by_record);
        printf("%10.1f %10.1f %9.1f  %s\n", by_model, by_default, by_record, text);
    }
    tally_print("A plan from the cost model, µs", &model);
    tally_print("The same after missing the cache, µs", &untuned);
    tally_print("A plan from a record in memory, µs", &tuned);
}

typedef int (*cuda_launch)(void *kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                           void *stream, void **arguments, void **extra);

/* An empty kernel, launched straight through the CUDA driver. */
typedef struct bare_kernel {
    cuda_launch launch;
    void *kernel;
} bare_kernel;

static bare_kernel load_bare_kernel(int ordinal) {
    static const char ptx[] = ".version 7.0\n.target sm_80\n.address_size 64\n.entry empty(.param .u64 p) { ret; }";
    int (*retain)(void **, int), (*make_current)(void *), (*load)(void **, const void *);
    int (*find)(void **, void *, const char *);
    bare_kernel bare = {0};
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context, *module;
    if (!driver) return bare;
    *(void **)&retain = dlsym(driver, "cuDevicePrimaryCtxRetain");
    *(void **)&make_current = dlsym(driver, "cuCtxSetCurrent");
    *(void **)&load = dlsym(driver, "cuModuleLoadData");
    *(void **)&find = dlsym(driver, "cuModuleGetFunction");
    if (retain(&context, ordinal) || make_current(context) || load(&module, ptx) || find(&bare.kernel, module, "empty"))
        return bare;
    *(void **)&bare.launch = dlsym(driver, "cuLaunchKernel");
    return bare;
}

static double bare_microseconds(const bare_kernel *bare) {
    void *argument = NULL;
    const double started = now_seconds();
    for (int i = 0; bare->launch && i < BURST; i++)
        bare->launch(bare->kernel, 1, 1, 1, 32, 1, 1, 0, NULL, (void *[]){(void *)&argument}, NULL);
    return 1e6 * (now_seconds() - started) / BURST;
}

/* With no workspace a plan is one launch. On the CPU a run is the work itself, so give it tiny problems. */
void measure_running(tw_device *device, const tw_workload *workload) {
    tw_device_info facts = {.struct_size = sizeof facts};
    must(tw_device_get_info(device, &facts));
    const bare_kernel bare = strncmp(facts.id, "cuda:", 5) ? (bare_kernel){0} : load_bare_kernel(facts.id[5] - '0');
    const tw_plan_options options = {.struct_size = sizeof options, .workspace_limit = &(size_t){0}};
    puts("    run µs  bare launch  above it  problem");
    for (size_t i = 0; i < tw_workload_count(workload); i++) {
        const tw_problem *problem = tw_workload_problems(workload)[i];
        tw_plan *plan;
        track t;
        must(tw_plan_create(device, problem, &options, &plan));
        track_open(&t, device, problem);
        double ours[REPEATS], theirs[REPEATS];
        for (int repeat = 0; repeat < REPEATS; repeat++) {
            const tw_run_args args = track_next(&t, plan);
            const double started = now_seconds();
            for (int run = 0; run < BURST; run++) must(tw_plan_run(plan, &args));
            ours[repeat] = 1e6 * (now_seconds() - started) / BURST;
            must(tw_device_synchronize(device, NULL));
            theirs[repeat] = bare_microseconds(&bare);
            must(tw_device_synchronize(device, NULL));
        }
        char text[TEXT_BYTES];
        tw_problem_format(problem, text, sizeof text);
        const double run = median(ours, REPEATS), launch = median(theirs, REPEATS);
        printf("%10.2f %12.2f %9.2f  %s\n", run, launch, run - launch, text);
        track_close(&t);
        tw_plan_destroy(plan);
    }
}
