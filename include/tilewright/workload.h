/* Workload files: one problem a line, in the text form, with `#` starting a comment. PyTorch's TunableOp files,
 * AITER's CSV files and hipblaslt-bench's command lines are read too, and known by their content. */
#ifndef TILEWRIGHT_WORKLOAD_H
#define TILEWRIGHT_WORKLOAD_H

#include <tilewright/plan.h>

typedef struct tw_workload tw_workload;

/* Reads the whole file, or fails naming the first bad line. In another tool's file, a line that cannot be run is
 * skipped instead, and a GEMM that repeats counts once. `dtype` is the type of lines that give none. */
TW_API tw_status tw_workload_load(const char *path, tw_dtype dtype, tw_workload **workload);
TW_API size_t tw_workload_count(const tw_workload *workload);

/* Replaces problems that differ only in lengths by one with ranges, wherever that halves the timings or better. What
 * the other functions gave before is no longer valid. A failure changes nothing. */
TW_API tw_status tw_workload_merge(tw_workload *workload);

/* The problems in the file's order. They belong to the workload. */
TW_API const tw_problem *const *tw_workload_problems(const tw_workload *workload);

/* A problem's line as it was written, less its comment, or another tool's in the text form; null past the last. It
 * belongs to the workload. */
TW_API const char *tw_workload_text(const tw_workload *workload, size_t index);

/* A line that was skipped, as "FILE:LINE: cause"; null past the last. It belongs to the workload. */
TW_API const char *tw_workload_skipped(const tw_workload *workload, size_t index);

/* Sets the threads, alignment and workspace limit that TW_LOG noted on a problem's line, where `options` has the
 * default. Only a problem that ran on the CPU has threads. The limit belongs to the workload. */
TW_API tw_status tw_workload_get_options(const tw_workload *workload, size_t index, tw_plan_options *options);
TW_API void tw_workload_destroy(tw_workload *workload);

#endif
