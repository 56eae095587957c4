/* The terms that cost models share. A model is a formula over the target's figures and the kernel's work. Its constants
 * are either counted from the kernel, or marked as fitted: at the shipped figures, to times on the device that gave
 * those figures. */
#ifndef TWI_FAMILIES_COMMON_COST_H
#define TWI_FAMILIES_COMMON_COST_H

#include <math.h>

#include "backend/backend.h"
#include "base/arith.h"

/* A GPU's caches hold lines of four sectors, and its memory moves two sectors at a time. */
enum { TWI_SECTOR_BYTES = 32, TWI_BURST_BYTES = 64, TWI_GPU_LINE_BYTES = 128 };

/* Fitted: the trips to memory that a GPU kernel typically makes before and after its real work. */
static const double TWI_PROLOGUE_TRIPS = 3.47;

/* Fitted: a CPU kernel that mostly reads gets this much more from memory than a copy does. */
static const double TWI_CPU_MEMORY_GAIN = 1.33;

/* Two times that overlap, but for a share of the shorter. */
static inline double twi_overlap(double a, double b, double exposed) {
    return a > b ? a + exposed * b : b + exposed * a;
}

/* Times that overlap, and less well the closer they are: their 4-norm. */
static inline double twi_soft_max(double a, double b, double c, double d) {
    return sqrt(sqrt(a * a * a * a + b * b * b * b + c * c * c * c + d * d * d * d));
}

/* How many rounds the blocks take, when each unit runs `resident` of them at once. */
static inline double twi_waves(const twi_target *target, int64_t blocks, int resident) {
    return (double)twi_ceil_div(blocks, (int64_t)target->units * resident);
}

/* With one block on each of Hopper's multiprocessors. A cluster lies within one group of 16 to 18 of those, and a
 * larger one leaves some of each group idle. */
static inline int64_t twi_clusters_at_once(const twi_target *target, int cluster_size) {
    const int64_t in_a_group = 16 / cluster_size;
    return twi_max(1, cluster_size <= 2 ? target->units / cluster_size : in_a_group * target->units * 2 / 35);
}

static inline double twi_latency_cycles(const twi_target *target) {
    return target->figures[TWI_LATENCY_SECONDS] * target->clock_hz;
}

static inline double twi_cache_bytes_per_cycle(const twi_target *target) {
    return target->figures[TWI_UNIT_CACHE_BANDWIDTH] / target->clock_hz;
}

/* A launch, and the trips to memory that its kernel makes before or after its real work. */
static inline double twi_launch_seconds(const twi_target *target, double trips) {
    return target->figures[TWI_LAUNCH_SECONDS] + trips * target->figures[TWI_LATENCY_SECONDS];
}

/* For one unit, at a share of its peak rate. */
static inline double twi_issue_seconds(const twi_target *target, double thread_instructions, double share) {
    return thread_instructions / (share * target->best_built->issue_lanes * target->clock_hz);
}

static inline double twi_memory_seconds(const twi_target *target, double bytes) {
    return bytes / target->figures[TWI_MEMORY_BANDWIDTH];
}

static inline twi_figure twi_rate_of(tw_dtype dtype) {
    if (dtype == TW_F64 || dtype == TW_C128) return TWI_UNIT_F64_FLOPS;
    if (dtype == TW_F32 || dtype == TW_C64 || dtype == TW_I32) return TWI_UNIT_F32_FLOPS;
    return dtype == TW_F16 || dtype == TW_BF16 || dtype == TW_TF32 ? TWI_UNIT_HALF_FLOPS : TWI_UNIT_I8_FLOPS;
}

/* Kernels count their arithmetic in cycles of their arch's typical device. This is how many of the target's each of
 * those takes, in multiplying this type. */
static inline double twi_math_slowdown(const twi_target *target, tw_dtype dtype) {
    const twi_figure rate = twi_rate_of(dtype);
    return target->best_built->figures[rate] * target->clock_hz /
           (target->figures[rate] * target->best_built->clock_hz);
}

/* What starting and joining a team of CPU threads takes, in units of TWI_THREAD_SECONDS. */
static inline double twi_thread_starts(int threads) {
    const double fitted_team_starts = 7.5;
    return threads > 1 ? fitted_team_starts + threads : 0;
}

static inline double twi_team_seconds(const twi_target *target, int threads) {
    const double fitted_share = 0.65;
    return target->figures[TWI_LAUNCH_SECONDS] +
           fitted_share * twi_thread_starts(threads) * target->figures[TWI_THREAD_SECONDS];
}

#endif
