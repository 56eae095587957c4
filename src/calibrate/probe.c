#include "calibrate/probe.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "base/process.h"
#include "families/common/cost.h"
#include "tune/stopwatch.h"

enum { FEWEST_BATCHES = 4, MOST_BATCHES = 1024, TEAMS_IN_BATCH = 32, SMALLEST_SIZE = 16, VECTOR_ELEMENTS = 4 };

static const double WINDOW_SECONDS = 0.15;
static const double LONG_RUN_SECONDS = 20e-3; /* a probe stops growing here, so a slow device takes no longer */
static const double STEADY_RATIO = 1.25;      /* of the mean time to the lower quartile */

typedef struct probe {
    enum { COPY, PRODUCT, LOADS } kind;
    int size; /* of each mode */
    const char *keys;
    bool cold;
} probe;

static probe probe_of(const twi_request *request, int id) {
    const bool on_cpu = request->device->kind == TWI_CPU;
    const int side = on_cpu ? 1024 : 4096;
    const double third = (double)request->target.cache_bytes / 3;
    const double cached_bytes = on_cpu ? fmin(third, 4 * (double)request->target.l2_bytes) : third;
    const int cached_side = (int)twi_round_up((int64_t)sqrt(cached_bytes / (2 * sizeof(float))), VECTOR_ELEMENTS);
    const probe probes[TWI_PROBES] = {
        [TWI_LAUNCH_SECONDS] = {COPY, SMALLEST_SIZE, "dtype=f32", false},
        [TWI_LATENCY_SECONDS] = {LOADS, 4096, "dtype=f32 a.strides=32 b.strides=32", true},
        [TWI_WARM_LOADS] = {LOADS, 4096, "dtype=f32", false},
        [TWI_MEMORY_BANDWIDTH] = {COPY, 8192, "dtype=f32", true},
        [TWI_UNIT_MEMORY_BANDWIDTH] = {COPY, 4096, "dtype=f32", true},
        [TWI_UNIT_CACHE_BANDWIDTH] = {COPY, cached_side, "dtype=f32", false},
        [TWI_UNIT_F64_FLOPS] = {PRODUCT, side, "dtype=f64", false},
        [TWI_UNIT_F32_FLOPS] = {PRODUCT, side, "dtype=f32", false},
        [TWI_UNIT_HALF_FLOPS] = {PRODUCT, side, on_cpu ? "dtype=bf16" : "dtype=f16", false},
        [TWI_UNIT_I8_FLOPS] = {PRODUCT, side, "dtype=i8 e.dtype=i32", false}};
    return probes[id];
}

static void do_nothing(void *context, int index, int count) { (void)context, (void)index, (void)count; }

static double time_teams(int threads) {
    const double start = twi_now_seconds();
    for (int i = 0; i < TEAMS_IN_BATCH; i++) twi_parallel(threads, do_nothing, NULL);
    return (twi_now_seconds() - start) / TEAMS_IN_BATCH;
}

static int rising(const void *left, const void *right) {
    const double x = *(const double *)left, y = *(const double *)right;
    return (x > y) - (x < y);
}

/* Times batches of a recipe or, without one, of starting the threads. Another program shows as slow batches. */
static tw_status take_reading(twi_stopwatch *watch, const twi_recipe *recipe, int threads, twi_reading *reading) {
    double times[MOST_BATCHES], sum = 0;
    const double end = twi_now_seconds() + WINDOW_SECONDS;
    size_t count = 0, preempted = 0;
    while (count < FEWEST_BATCHES || (count < MOST_BATCHES && twi_now_seconds() < end)) {
        if (recipe) TWI_TRY(twi_time_batch(watch, recipe, reading->seconds, &times[count]));
        else times[count] = time_teams(threads);
        preempted += recipe && watch->was_preempted;
        sum += times[count++];
    }
    qsort(times, count, sizeof *times, rising);
    reading->seconds = times[count / 4];
    reading->steady = preempted <= count / 4 && sum / (double)count <= STEADY_RATIO * reading->seconds;
    return TW_OK;
}

/* With one lane, the general contraction makes its loads one after another. Otherwise a general instance is slower than
 * the hardware, except for a CPU's products. */
static bool find_candidate(const twi_request *request, const probe *p, const twi_folded *folded, twi_candidate *found) {
    twi_request direct = *request;
    direct.workspace_limit = request->device->kind == TWI_CPU ? SIZE_MAX : 0;
    direct.general_only = p->kind == LOADS;
    if (twi_rank_best(&direct, folded, found) != TW_OK) return false;
    if (p->kind == LOADS) return twi_find_candidate(&direct, folded, found->instance, "lanes=1", found) == TW_OK;
    return !found->instance->general || (p->kind == PRODUCT && request->device->kind == TWI_CPU);
}

/* A size that is not the last is only run twice, to see that a larger one is affordable. */
static tw_status run_problem(const twi_request *request, const probe *p, const tw_problem *problem, bool is_last,
                             twi_reading *reading) {
    twi_folded folded;
    twi_candidate candidate;
    twi_fold(problem, request->alignment, &folded);
    *reading = (twi_reading){.work = p->kind == COPY      ? twi_folded_bytes(&folded)
                                     : p->kind == PRODUCT ? twi_folded_flops(&folded)
                                                          : 2 * (double)folded.group[TWI_K].size};
    if (!find_candidate(request, p, &folded, &candidate)) return TW_OK;
    twi_recipe *recipe = NULL;
    twi_testbed *bed = NULL;
    twi_stopwatch watch = {0};
    tw_status status = twi_recipe_create(request, &folded, &candidate, &recipe);
    if (status == TW_OK)
        status = twi_testbed_create(request, problem, NULL, p->cold && is_last, (twi_heartbeat){0}, &bed);
    if (status == TW_OK) status = twi_testbed_reserve(bed, candidate.workspace_bytes);
    if (status == TW_OK) status = twi_stopwatch_init(&watch, request, bed);
    for (int i = 0; i < 2 && status == TW_OK; i++) status = twi_time_first_run(&watch, recipe, &reading->seconds);
    if (status == TW_OK && (is_last || reading->seconds > LONG_RUN_SECONDS)) {
        is_last = true;
        status = take_reading(&watch, recipe, 0, reading);
    }
    if (!is_last) reading->seconds = 0;
    twi_stopwatch_release(&watch);
    twi_testbed_destroy(bed);
    free(recipe);
    return status;
}

tw_status twi_run_probe(const twi_request *request, int id, twi_reading *reading) {
    static const char *const shapes[] = {[COPY] = "transpose mn->mn m=%1$d n=%1$d %2$s",
                                         [PRODUCT] = "contraction mk,nk->mn m=%1$d n=%1$d k=%1$d %2$s",
                                         [LOADS] = "contraction k,k-> k=%1$d %2$s"};
    const int units = request->target.units;
    *reading = (twi_reading){.work = twi_thread_starts(units)};
    if (id == TWI_THREAD_SECONDS) return units > 1 ? take_reading(NULL, NULL, units, reading) : TW_OK;

    const bool is_of_a_unit = id >= TWI_UNIT_MEMORY_BANDWIDTH && id < TWI_FIGURES;
    twi_request own = *request;
    if (is_of_a_unit && request->device->kind == TWI_CPU) own.target.units = 1;
    const probe p = probe_of(request, id);
    for (int size = SMALLEST_SIZE; reading->seconds == 0 && size < 2 * p.size; size *= 2) {
        char text[128];
        tw_problem *problem;
        snprintf(text, sizeof text, shapes[p.kind], size < p.size ? size : p.size, p.keys);
        TWI_TRY(tw_problem_parse(text, &problem));
        const tw_status status = run_problem(&own, &p, problem, size >= p.size, reading);
        tw_problem_destroy(problem);
        TWI_TRY(status);
    }
    if (is_of_a_unit) reading->work /= own.target.units;
    return TW_OK;
}
