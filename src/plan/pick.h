/* Choosing among the candidates: by name, from the cache or by the cost model. */
#ifndef TWI_PLAN_PICK_H
#define TWI_PLAN_PICK_H

#include "rank/rank.h"

enum { TWI_MAX_PICKS = 3 };

typedef struct twi_pick {
    twi_candidate candidate;
    double measured_seconds; /* 0 if it was not timed */
} twi_pick;

/* Writes from one to `wanted` picks, the best first. It times nothing. */
tw_status twi_pick_candidates(const twi_request *request, const tw_plan_options *options, const twi_folded *folded,
                              twi_pick *picks, int wanted, int *count);

#endif
