/* The host reference: a plain, threaded version of every operation that shares no indexing with the kernels. */
#ifndef TILEWRIGHT_REFERENCE_H
#define TILEWRIGHT_REFERENCE_H

#include <tilewright/plan.h>

/* Computes E from tensors in host memory, in double precision, rounding once as it stores. It takes the arguments of
 * tw_plan_run, and ignores the workspace and stream. */
TW_API tw_status tw_reference_run(const tw_problem *problem, const tw_run_args *args);

/* The same, calling `progress` ten times a second. If that cancels, E is left partly written. */
TW_API tw_status tw_reference_run_with_progress(const tw_problem *problem, const tw_run_args *args,
                                                tw_progress_callback progress, void *user_data);

#endif
