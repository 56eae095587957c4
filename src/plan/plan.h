/* A plan is a few recipes, one of which suits each run. */
#ifndef TWI_PLAN_PLAN_H
#define TWI_PLAN_PLAN_H

#include <stdatomic.h>

#include "launch/recipe.h"
#include "problem/ranges.h"

typedef struct twi_variant {
    twi_recipe *recipe;
    size_t alignment;    /* that it needs */
    twi_lengths lengths; /* of the ranges, that it was picked for */
    size_t way;          /* the index of the first variant with its instance and route */
    double calibration;  /* its measured time over its estimated one; 1 if it was not timed */
    bool is_fallback;
} twi_variant;

struct tw_plan {
    twi_request request;
    tw_problem problem;
    size_t workspace_bytes;
    char choice[TWI_CHOICE_TEXT_BYTES];
    atomic_bool logged;

    /* Longest first and, at one length, best first. The fallbacks are last, and the very last takes every run. A
     * plan that is quick or batch-invariant may have none. */
    twi_variant *variants;
    size_t variant_count;

    /* For ranges: the variant that each recent set of lengths took. */
    _Atomic uint64_t *memos;
    size_t memo_count;
};

/* For a plan with ranges. */
tw_status twi_allocate_memos(tw_plan *plan);
tw_status twi_run_ranged(const tw_plan *plan, const twi_arguments *arguments, size_t workspace_bytes);

/* For a run that none of the variants takes. It allocates, and may load code. */
tw_status twi_plan_and_run(const tw_plan *plan, const twi_arguments *arguments, size_t workspace_bytes);

/* On a plan's first run, appends its problem to TW_LOG, unless the file has it or is not a workload. A failure costs
 * only the line. */
void twi_log_once(tw_plan *plan);

/* The device must be current. */
tw_status twi_run_plan(const tw_plan *plan, const twi_arguments *arguments);

#endif
