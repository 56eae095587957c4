/* Choosing among the candidates: by name, from the cache, by timing or by the cost model. */
#ifndef TWI_PLAN_PICK_H
#define TWI_PLAN_PICK_H

#include "problem/problem.h"
#include "rank/rank.h"

enum { TWI_MAX_PICKS = 3 };

typedef struct twi_pick {
    twi_candidate candidate;
    double measured_seconds; /* 0 if it was not timed */
} twi_pick;

/* Writes from one to `wanted` picks, the best first. It times nothing. */
tw_status twi_pick_candidates(const twi_request *request, const tw_plan_options *options, const twi_folded *folded,
                              twi_pick *picks, int wanted, int *count);

/* The lengths that a range is tuned at go down from its longest by this step, which gives -1 after the last. A problem
 * with no range has the one length 0. */
int64_t twi_next_bucket(const tw_problem *problem, int64_t length);

#endif
