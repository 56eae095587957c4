/* Measures the tuner through the public API. docs/performance.md has the method. */
#ifndef BENCH_TUNING_H
#define BENCH_TUNING_H

#include <tilewright/tilewright.h>

enum { TEXT_BYTES = 8192, MAX_RACERS = 8 };

/* Ends the program with the library's sentence on a failure. */
void must(tw_status status);
double now_seconds(void);
double median(double *values, size_t count);

/* A geometric mean, and the extremes. */
typedef struct tally {
    double log_sum, least, most;
    int count;
} tally;

void tally_add(tally *t, double value);
void tally_print(const char *label, const tally *t);

/* Random buffers for a problem, in enough sets to push each out of the cache before its next use. */
typedef struct track {
    tw_device *device;
    char *memory[TW_TENSOR_E + 1];
    size_t slot_bytes[TW_TENSOR_E + 1], origin_bytes[TW_TENSOR_E + 1];
    size_t sets, next_set;
    void *workspace;
    size_t workspace_size;
} track;

void track_open(track *t, tw_device *device, const tw_problem *problem);
void track_close(track *t);

/* The arguments for the next set in turn, with enough workspace for the plan. */
tw_run_args track_next(track *t, const tw_plan *plan);

/* Times the plans in turns, apart from the tuner's own stopwatch. `length`, if not null, is for the last plan. */
void track_race(track *t, tw_plan *const *plans, int count, const int64_t *length, double *seconds);

/* Each prints a line for each problem, and then its figures. */
void measure_picks(tw_device *device, const tw_workload *workload);
void measure_ranges(tw_device *device, const tw_workload *workload);
void measure_planning(tw_device *device, const tw_workload *workload);
void measure_running(tw_device *device, const tw_workload *workload);

#endif
