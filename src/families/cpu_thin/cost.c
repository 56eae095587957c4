/* A box's cycles in the core, and the time that the problem waits for memory. */
#include "families/cpu_thin/schedule.h"

/* Fitted. Cycles to start each of these, */
static const double RUN_CYCLES = 2000, ENTRY_CYCLES = 1, BOX_CYCLES = 100, CONVERSION_CYCLES = 100, LINE_CYCLES = 1.5;

/* for each vector that passes through them, */
static const double CONVERTING_CYCLES = 2, EPILOGUE_CYCLES = 3, TOTALS_CYCLES = 2.5, FOLDING_CYCLES = 3;

/* and what memory moves, in bytes for each run and for each byte of E. */
static const double RESTART_BYTES = 128, WRITE_TRAFFIC = 1.5, STREAM_TRAFFIC = 1.1;
static const double USABLE_L2 = 0.75, EXPOSED = 0.3; /* of the lesser of core and memory time */

double twi_thin_converting_cycles(const twi_thin_schedule *schedule, const twi_thin_setting *setting, int tensor) {
    if (!setting->converts[tensor]) return 0;
    double cycles = CONVERTING_CYCLES;
    for (int t = TWK_D0; t <= TWK_E && tensor == TWK_E && !setting->has_plain_store; t++)
        if (setting->size[t]) cycles += EPILOGUE_CYCLES;
    return CONVERSION_CYCLES + cycles * schedule->elements[tensor] / setting->needs->lanes;
}

/* How many boxes in a row meet the same part of an input, which is then staged once. */
static double reuses(const twi_thin_setting *setting, const twi_thin_method *method, int tensor) {
    twi_thin_order order;
    twi_thin_order_boxes(setting, &method->box, &order);
    double boxes = 1;
    for (int i = 0; i < order.count && setting->modes[order.mode[i]].stride[tensor] == 0; i++)
        boxes *= (double)setting->modes[order.mode[i]].length / method->box.extent[order.mode[i]];
    return boxes;
}

double twi_thin_box_cycles(const twi_thin_schedule *schedule, const twi_thin_setting *setting,
                           const twi_thin_method *method) {
    const double vectors = (double)schedule->sums / setting->needs->lanes;
    double each = BOX_CYCLES + schedule->multiplying.cycles + (method->k_boxes > 1 ? TOTALS_CYCLES * vectors : 0);
    double last = schedule->reorder.effort.cycles + twi_thin_converting_cycles(schedule, setting, TWK_E) +
                  schedule->write.effort.cycles + (method->box.sums_lanes ? FOLDING_CYCLES * vectors : 0);
    for (int t = TWK_A; t <= TWK_B; t++) {
        const double staging = schedule->gather[t].effort.cycles + twi_thin_converting_cycles(schedule, setting, t) +
                               schedule->spread[t].effort.cycles;
        if (staging > 0) each += staging / reuses(setting, method, t);
    }
    for (int d = TWK_D0; d < TWK_E; d++) last += schedule->gather[d].effort.cycles;
    return each + last * method->parts / (double)method->k_boxes;
}

/* For one thread that did all of it. */
static double memory_seconds(const twi_thin_setting *setting, const twi_thin_method *method, const twi_target *target,
                             double *lines) {
    double footprint = 0, seconds = 0;
    for (int t = 0; t < TWK_TENSORS; t++) footprint += setting->elements[t] * setting->size[t];
    if (footprint < USABLE_L2 * (double)target->l2_bytes * method->threads) return 0;
    for (int t = 0; t < TWK_TENSORS; t++) {
        if (!setting->size[t]) continue;
        const twi_thin_runs runs = twi_thin_runs_in(&method->box, setting, t);
        const double own = setting->elements[t] * setting->size[t];
        const double bytes =
            setting->elements[t] / (double)runs.elements * ((double)runs.span * setting->size[t] + RESTART_BYTES);
        const double traffic = t != TWK_E ? 1 : method->streams ? STREAM_TRAFFIC : WRITE_TRAFFIC;
        double visits = 1;
        for (int mode = 0; mode < setting->count && t <= TWK_B; mode++)
            if (!setting->modes[mode].stride[t])
                visits *= (double)twi_ceil_div(setting->modes[mode].length, method->box.extent[mode]);
        visits = t <= TWK_B ? fmax(1, visits / reuses(setting, method, t)) : 1;
        if (own < USABLE_L2 * (double)target->l2_bytes / 2) visits = 1;
        seconds +=
            bytes * traffic /
                twi_cpu_fetch_rate(target, method->threads, t == TWK_E && method->streams ? INFINITY : footprint) +
            bytes * (visits - 1) / twi_cpu_fetch_rate(target, method->threads, own);
        *lines += bytes * visits / TWK_CPU_LINE_BYTES;
    }
    return seconds;
}

double twi_thin_seconds(const twi_thin_setting *setting, const twi_thin_method *method, const twi_target *target) {
    twi_thin_schedule schedule;
    twi_thin_pool pool = {0};
    twi_thin_make_schedule(&schedule, setting, method, method->box.extent, &pool);
    double boxes = 1, lines = 0;
    for (int mode = 0; mode < setting->count; mode++) {
        const int64_t length = setting->modes[mode].length, extent = method->box.extent[mode];
        boxes *= ((double)length / (double)extent + (double)twi_ceil_div(length, extent)) / 2;
    }
    const double tasks = (double)method->e_boxes * method->parts;
    const double share = ceil(tasks / method->threads) / tasks;
    const double memory = share * memory_seconds(setting, method, target, &lines);
    const double cycle = twi_math_slowdown(target, TW_F32) / target->clock_hz;
    const double core = share * (boxes * twi_thin_box_cycles(&schedule, setting, method) + lines * LINE_CYCLES) * cycle;
    return twi_team_seconds(target, method->threads) + (RUN_CYCLES + ENTRY_CYCLES * (double)pool.used) * cycle +
           twi_overlap(core, memory, EXPOSED);
}
