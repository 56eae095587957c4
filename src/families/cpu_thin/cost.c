/* A box's cycles in the core, and the time that the problem waits for memory. */
#include "families/cpu_thin/schedule.h"

/* All are fitted. Cycles to start a run, a box and a conversion, and for each entry of a list: */
static const double RUN_CYCLES = 2200, BOX_CYCLES = 71, CONVERSION_CYCLES = 90, ENTRY_CYCLES = 1;

/* For each vector that passes through these: */
static const double CONVERTING_CYCLES = 1.7, EPILOGUE_CYCLES = 3, TOTALS_CYCLES = 2.1, FOLDING_CYCLES = 2.1;

/* For each line that is asked for, and each that a step brings from the L2 cache because the box outgrows L1: */
static const double PREFETCH_CYCLES = 1.5, SPILLED_LINE_CYCLES = 0.86, USABLE_L1 = 0.72;

/* What memory moves: in bytes to start a run, when it is read, written and streamed, and for each byte of the run. */
static const double RESTART_BYTES[] = {200, 240, 250}, TRAFFIC[] = {0.85, 1.2, 0.8};
static const double DENSE_TRAFFIC = 0.74;  /* a loop that only loads leaves the hardware the most room */
static const double GOING_ON_SHARE = 0.56; /* of a start, for a run that follows one of the last box's */
static const double REVISIT_TRAFFIC = 0.73;
static const double EXPOSED = 0.37; /* of the lesser of core and memory time */

static const double USABLE_L2 = 0.75;

double twi_thin_converting_cycles(const twi_thin_schedule *schedule, const twi_thin_setting *setting, int tensor) {
    if (!setting->converts[tensor]) return 0;
    double cycles = CONVERTING_CYCLES * twi_cpu_conversion_factor(setting->dtype[tensor]);
    for (int t = TWK_D0; t <= TWK_E && tensor == TWK_E && !setting->has_plain_store; t++)
        if (setting->size[t]) cycles += EPILOGUE_CYCLES;
    return CONVERSION_CYCLES + cycles * schedule->elements[tensor] / setting->needs->lanes;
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
        if (staging > 0) each += staging / twi_thin_reuses(setting, &method->box, t);
    }
    for (int d = TWK_D0; d < TWK_E; d++) last += schedule->gather[d].effort.cycles;
    return each + last * method->parts / (double)method->k_boxes;
}

static double spilling_cycles(const twi_thin_schedule *schedule, const twi_thin_setting *setting,
                              const twi_thin_method *method, const twi_target *target) {
    const double sums = (double)schedule->sums * setting->sum_size;
    double held = sums * (1 + (method->k_boxes > 1) * 2);
    double moved = held * 2 + (schedule->reorder.kind ? 2 * sums : 0);
    for (int t = TWK_A; t <= TWK_B; t++) {
        const double bytes = method->box.buffer_bytes[t];
        const int steps = (schedule->gather[t].kind != 0) + setting->converts[t] + (schedule->spread[t].kind != 0);
        held += bytes * (1 + steps);
        moved += bytes * 2 * steps;
    }
    if (method->box.has_columns) {
        const double left = method->box.buffer_bytes[method->box.left];
        moved += left * (double)(twi_ceil_div(schedule->product.columns.count, setting->instance->tile[1]) - 1);
    }
    return fmax(0, 1 - USABLE_L1 * (double)target->l1_bytes / held) * moved / TWK_CPU_LINE_BYTES * SPILLED_LINE_CYCLES;
}

/* How many boxes fetch each of a tensor's elements. */
static double visits(const twi_thin_setting *setting, const twi_thin_box *box, int tensor) {
    double boxes = 1;
    for (int mode = 0; mode < setting->count && tensor <= TWK_B; mode++)
        if (!setting->modes[mode].stride[tensor])
            boxes *= (double)twi_ceil_div(setting->modes[mode].length, box->extent[mode]);
    return fmax(1, boxes / twi_thin_reuses(setting, box, tensor));
}

/* Whether the next box that meets other elements of the tensor takes up its runs where they end. */
static bool goes_on(const twi_thin_setting *setting, const twi_thin_box *box, int tensor, const twi_thin_runs *runs) {
    for (int i = 0; i < box->grid.count && runs->modes > 0; i++)
        if (setting->modes[box->grid.mode[i]].stride[tensor])
            return box->grid.mode[i] == setting->order[tensor].mode[runs->modes - 1];
    return false;
}

typedef struct traffic {
    double seconds, lines;
} traffic;

/* For one thread that did all of it. */
static traffic traffic_of(const twi_thin_setting *setting, const twi_thin_method *method, const twi_target *target) {
    const double l2_bytes = USABLE_L2 * (double)target->l2_bytes;
    traffic all = {0, 0};
    for (int t = 0; t < TWK_TENSORS && setting->bytes > l2_bytes * method->threads; t++) {
        if (!setting->size[t]) continue;
        const twi_thin_runs runs = twi_thin_runs_in(&method->box, setting, t);
        const int use = t == TWK_E ? 1 + method->streams : 0;
        const double own = setting->elements[t] * setting->size[t];
        const double bytes = setting->elements[t] / (double)runs.elements *
                             ((double)runs.span * setting->size[t] * TRAFFIC[use] +
                              RESTART_BYTES[use] * (goes_on(setting, &method->box, t, &runs) ? GOING_ON_SHARE : 1));
        const double revisits = 2 * own > l2_bytes ? visits(setting, &method->box, t) - 1 : 0;
        all.seconds += bytes / twi_cpu_fetch_rate(target, method->threads, use == 2 ? INFINITY : setting->bytes) +
                       REVISIT_TRAFFIC * bytes * revisits / twi_cpu_fetch_rate(target, method->threads, own);
        all.lines += bytes * (1 + revisits) / TWK_CPU_LINE_BYTES;
    }
    return all;
}

double twi_thin_seconds(const twi_thin_setting *setting, const twi_thin_method *method, const twi_target *target) {
    twi_thin_schedule schedule;
    twi_thin_pool pool = {0};
    twi_thin_make_schedule(&schedule, setting, method, method->box.extent, &pool);
    double boxes = 1; /* one that is cut short counts as partway to a whole one */
    for (int mode = 0; mode < setting->count; mode++) {
        const int64_t length = setting->modes[mode].length, extent = method->box.extent[mode];
        boxes *= (3 * (double)length / (double)extent + (double)twi_ceil_div(length, extent)) / 4;
    }
    const double tasks = (double)method->e_boxes * method->parts, share = ceil(tasks / method->threads) / tasks;
    const traffic memory = traffic_of(setting, method, target);
    const bool is_dense = method->box.is_dense;
    const double box =
        twi_thin_box_cycles(&schedule, setting, method) + spilling_cycles(&schedule, setting, method, target);
    const double cycle = twi_math_slowdown(target, TW_F32) / target->clock_hz;
    const double core = (boxes * box + (is_dense ? 0 : memory.lines * PREFETCH_CYCLES)) * cycle;
    return twi_team_seconds(target, method->threads) + (RUN_CYCLES + ENTRY_CYCLES * (double)pool.used) * cycle +
           share * twi_overlap(core, memory.seconds * (is_dense ? DENSE_TRAFFIC : 1), EXPOSED);
}
