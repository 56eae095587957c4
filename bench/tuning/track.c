#include <math.h>
#include <string.h>

#include "tuning.h"

enum { ROUNDS = 9, SLOW_ROUNDS = 3, MAX_RUNS = 24, MAX_SETS = 256, PATTERN_BYTES = 1 << 16, SLOT_ALIGNMENT = 256 };

static const double batch_seconds = 400e-6, slow_seconds = 20e-3, launch_bound_seconds = 20e-6;

/* Random bytes, whose pairs have the top of an exponent near 0 in every floating-point type. */
static void fill(tw_device *device, char *memory, size_t bytes) {
    static uint16_t pattern[PATTERN_BYTES / 2];
    uint32_t state = 1;
    for (size_t i = 0; i < PATTERN_BYTES / 2; i++) {
        state = state * 1664525U + 1013904223U;
        pattern[i] = (uint16_t)(((state >> 16) & 0x80ffU) | 0x3f00U);
    }
    must(tw_device_copy(device, memory, pattern, bytes < PATTERN_BYTES ? bytes : PATTERN_BYTES, NULL));
    for (size_t done = PATTERN_BYTES; done < bytes; done *= 2)
        must(tw_device_copy(device, memory + done, memory, bytes - done < done ? bytes - done : done, NULL));
}

void track_open(track *t, tw_device *device, const tw_problem *problem) {
    *t = (track){.device = device};
    double set_bytes = 0;
    for (tw_tensor_id id = TW_TENSOR_A; id <= TW_TENSOR_E; id++) {
        tw_tensor_info info = {.struct_size = sizeof info};
        if (tw_problem_get_tensor(problem, id, &info) != TW_OK || (info.flags & TW_TENSOR_IS_E)) continue;
        t->slot_bytes[id] = (info.span_bytes / SLOT_ALIGNMENT + 1) * SLOT_ALIGNMENT;
        t->origin_bytes[id] = info.origin_bytes;
        set_bytes += (double)t->slot_bytes[id];
    }
    tw_device_info facts = {.struct_size = sizeof facts};
    must(tw_device_get_info(device, &facts));
    t->sets = (size_t)fmax(1, fmin(MAX_SETS, ceil(2 * (double)facts.cache_bytes / set_bytes)));
    for (tw_tensor_id id = TW_TENSOR_A; id <= TW_TENSOR_E; id++) {
        if (t->slot_bytes[id] == 0) continue;
        must(tw_device_alloc(device, t->sets * t->slot_bytes[id], (void **)&t->memory[id]));
        fill(device, t->memory[id], t->sets * t->slot_bytes[id]);
    }
}

void track_close(track *t) {
    for (tw_tensor_id id = TW_TENSOR_A; id <= TW_TENSOR_E; id++) tw_device_free(t->device, t->memory[id]);
    tw_device_free(t->device, t->workspace);
}

tw_run_args track_next(track *t, const tw_plan *plan) {
    if (tw_plan_workspace_size(plan) > t->workspace_size) {
        must(tw_device_synchronize(t->device, NULL));
        tw_device_free(t->device, t->workspace);
        t->workspace_size = tw_plan_workspace_size(plan);
        must(tw_device_alloc(t->device, t->workspace_size, &t->workspace));
    }
    const size_t set = t->next_set++ % t->sets;
    char *tensor[TW_TENSOR_E + 1];
    for (tw_tensor_id id = TW_TENSOR_A; id <= TW_TENSOR_E; id++)
        tensor[id] = t->memory[id] ? t->memory[id] + set * t->slot_bytes[id] + t->origin_bytes[id] : NULL;
    return (tw_run_args){.struct_size = sizeof(tw_run_args),
                         .a = tensor[TW_TENSOR_A],
                         .b = tensor[TW_TENSOR_B],
                         .d = {tensor[TW_TENSOR_D0], tensor[TW_TENSOR_D1], tensor[TW_TENSOR_D2], tensor[TW_TENSOR_D3]},
                         .e = tensor[TW_TENSOR_E],
                         .workspace = t->workspace,
                         .workspace_size = t->workspace_size};
}

static void run(track *t, const tw_plan *plan, const int64_t *length) {
    tw_run_args args = track_next(t, plan);
    args.length = length;
    must(tw_plan_run(plan, &args));
}

/* Keeps a GPU busy while the host queues kernels that are shorter than their launches. */
static void hold_queue(tw_device *device) {
    static track ballast;
    static tw_plan *plan;
    tw_device_info facts = {.struct_size = sizeof facts};
    must(tw_device_get_info(device, &facts));
    if (strcmp(facts.id, "cpu") == 0) return;
    if (!plan) {
        tw_problem *problem;
        must(tw_problem_create_batched_transpose(TW_F32, 2, 8192, 8192, &problem));
        must(tw_plan_create(device, problem, NULL, &plan));
        track_open(&ballast, device, problem);
        tw_problem_destroy(problem);
    }
    run(&ballast, plan, NULL);
}

static double time_runs(track *t, tw_timer *timer, const tw_plan *plan, const int64_t *length, int runs) {
    if (runs > 1) run(t, plan, length);
    double seconds;
    must(tw_timer_start(timer, NULL));
    for (int i = 0; i < runs; i++) run(t, plan, length);
    must(tw_timer_stop(timer, NULL, &seconds));
    return seconds / runs;
}

void track_race(track *t, tw_plan *const *plans, int count, const int64_t *length, double *seconds) {
    tw_timer *timer;
    must(tw_timer_create(t->device, &timer));
    double rough = INFINITY, samples[MAX_RACERS][ROUNDS];
    for (int i = 0; i < count; i++)
        rough = fmin(rough, time_runs(t, timer, plans[i], i == count - 1 ? length : NULL, 1));
    const int runs = (int)fmin(MAX_RUNS, ceil(batch_seconds / rough));
    const int rounds = rough > slow_seconds ? SLOW_ROUNDS : ROUNDS;
    for (int round = 0; round < rounds; round++) {
        for (int turn = 0; turn < count; turn++) {
            const int i = (turn + round) % count;
            if (rough < launch_bound_seconds) hold_queue(t->device);
            samples[i][round] = time_runs(t, timer, plans[i], i == count - 1 ? length : NULL, runs);
        }
    }
    for (int i = 0; i < count; i++) seconds[i] = median(samples[i], (size_t)rounds);
    tw_timer_destroy(timer);
}
