/* Ranking and timing the candidates for a problem. Timing uses buffers of its own, never the caller's. */
#ifndef TILEWRIGHT_TUNE_H
#define TILEWRIGHT_TUNE_H

#include <tilewright/plan.h>

typedef struct tw_ranking tw_ranking;

/* One way to run a problem. The strings belong to the ranking. */
typedef struct tw_candidate {
    size_t struct_size;
    const tw_instance *instance;
    const char *choice; /* for tw_plan_options */
    size_t workspace_size;
    double estimated_seconds;
    double measured_seconds; /* 0 if it was not timed */
    const char *fault;       /* how it failed to run or was wrong, or null */
} tw_candidate;

/* Lists every candidate (for a range, at its longest), best first: timed ones by their times, then the rest by the cost
 * model, then faulty ones. With TW_TUNING_ON it times them first. */
TW_API tw_status tw_rank(tw_device *device, const tw_problem *problem, const tw_plan_options *options,
                         tw_ranking **ranking);
TW_API size_t tw_ranking_count(const tw_ranking *ranking);
TW_API tw_status tw_ranking_get(const tw_ranking *ranking, size_t index, tw_candidate *candidate);
TW_API void tw_ranking_destroy(tw_ranking *ranking);

/* Times the problems that the cache has no full answer for, within one budget for them all, and remembers the results,
 * so that later plans with the same options need no timing. A later call carries on where this one stopped. */
TW_API tw_status tw_tune(tw_device *device, const tw_problem *const *problems, size_t count,
                         const tw_plan_options *options);

/* Runs the plan (for a range, at its longest) on buffers and a stream of its own and compares E with the reference,
 * also checking that nothing around E or in its gaps changed. A large E is compared at a sample of its elements. A
 * difference is TW_ERROR_WRONG_RESULT, and tw_last_error() says where. */
TW_API tw_status tw_plan_verify(const tw_plan *plan);

/* The same, calling `progress` ten times a second, so that it can cancel. */
TW_API tw_status tw_plan_verify_with_progress(const tw_plan *plan, tw_progress_callback progress, void *user_data);

#endif
