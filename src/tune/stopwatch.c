#include "tune/stopwatch.h"

#include <math.h>

#include "tune/contention.h"

enum { MAX_CPU_RUNS = 64, MAX_GPU_RUNS = 16, BALLAST_BYTES = 96 << 20, RUNS_PER_BALLAST = 6 };

static const double batch_seconds = 200e-6;
static const double most_lost = 0.1; /* of a timing, to other work */

/* Under this, the host queues kernels about as slowly as they run, and would hide the differences between them. */
static const double launch_bound_seconds = 20e-6;

tw_status twi_stopwatch_init(twi_stopwatch *watch, const twi_request *request, twi_testbed *bed) {
    *watch = (twi_stopwatch){.request = request, .bed = bed};
    TWI_TRY(bed->device->backend->event_create(&watch->start));
    return bed->device->backend->event_create(&watch->stop);
}

void twi_stopwatch_release(twi_stopwatch *watch) {
    if (!watch->bed) return;
    const twi_backend *backend = watch->bed->device->backend;
    if (watch->start) backend->event_destroy(watch->start);
    if (watch->stop) backend->event_destroy(watch->stop);
    if (watch->ballast) backend->free(watch->ballast);
}

static tw_status time_runs(twi_stopwatch *watch, const twi_recipe *recipe, int runs, bool rotate, double *seconds) {
    twi_testbed *bed = watch->bed;
    const twi_backend *backend = bed->device->backend;
    const twi_contention before = twi_read_contention(watch->request);
    TWI_TRY(backend->event_record(watch->start, bed->stream));
    for (int i = 0; i < runs; i++)
        TWI_TRY(twi_recipe_run(recipe, rotate ? twi_testbed_next(bed) : twi_testbed_first(bed)));
    TWI_TRY(backend->event_record(watch->stop, bed->stream));
    TWI_TRY(backend->event_elapsed(watch->start, watch->stop, seconds));
    watch->was_preempted = twi_seconds_lost(watch->request, before) > most_lost * *seconds;
    *seconds = fmax(*seconds / runs, 1e-9);
    return TW_OK;
}

tw_status twi_time_first_run(twi_stopwatch *watch, const twi_recipe *recipe, double *seconds) {
    return time_runs(watch, recipe, 1, false, seconds);
}

/* Gives the host the time to queue all the runs. Without the memory for it, the timing is only blunter. */
static tw_status hold_queue(twi_stopwatch *watch, int runs) {
    const twi_backend *backend = watch->bed->device->backend;
    void *ballast = watch->ballast;
    if (!ballast && backend->alloc(2 * (size_t)BALLAST_BYTES, &ballast) != TW_OK) return TW_OK;
    watch->ballast = ballast;
    for (int covered = 0; covered < runs; covered += RUNS_PER_BALLAST)
        TWI_TRY(backend->copy(watch->ballast, watch->ballast + BALLAST_BYTES, BALLAST_BYTES, watch->bed->stream));
    return TW_OK;
}

tw_status twi_time_batch(twi_stopwatch *watch, const twi_recipe *recipe, double expected, double *seconds) {
    const bool on_gpu = watch->bed->device->kind != TWI_CPU;
    const int runs = (int)fmin(ceil(batch_seconds / expected), on_gpu ? MAX_GPU_RUNS : MAX_CPU_RUNS);
    if (on_gpu && expected < launch_bound_seconds) TWI_TRY(hold_queue(watch, runs));
    if (on_gpu && runs > 1) TWI_TRY(twi_recipe_run(recipe, twi_testbed_next(watch->bed))); /* hides the first launch */
    return time_runs(watch, recipe, runs, true, seconds);
}
