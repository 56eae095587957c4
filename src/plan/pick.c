#include "plan/pick.h"

#include <stdlib.h>

static tw_status pick_by_name(const twi_request *request, const char *choice, const twi_folded *folded,
                              twi_pick *pick) {
    const tw_status status = twi_find_candidate(request, folded, request->instance, choice, &pick->candidate);
    if (status == TW_OK) return TW_OK;
    return twi_fail(status, "%s cannot take this problem: %s", request->instance->name, tw_last_error());
}

static tw_status pick_by_model(const twi_request *request, const twi_folded *folded, twi_pick *picks, int wanted,
                               int *count) {
    if (wanted == 1) return twi_rank_best(request, folded, &picks[0].candidate);
    twi_candidate *all;
    size_t all_count;
    TWI_TRY(twi_rank_all(request, folded, &all, &all_count));
    for (*count = 0; *count < wanted && (size_t)*count < all_count; ++*count)
        picks[*count] = (twi_pick){.candidate = all[*count]};
    free(all);
    return TW_OK;
}

tw_status twi_pick_candidates(const twi_request *request, const tw_plan_options *options, const twi_folded *folded,
                              twi_pick *picks, int wanted, int *count) {
    *count = 1;
    picks[0].measured_seconds = 0;
    if (request->instance) return pick_by_name(request, options->choice, folded, picks);
    return pick_by_model(request, folded, picks, wanted, count);
}

/* ..., 192, 128, 96, 64, 48, 32, 16, 8, 4, 2, 1 */
int64_t twi_next_bucket(const tw_problem *problem, int64_t length) {
    if (problem->range_mode == TWI_NO_RANGE || length <= 1) return -1;
    int64_t next = 1;
    while (2 * next < length) next *= 2;
    if (next >= 32 && next + next / 2 < length) next += next / 2;
    return next >= problem->range_shortest ? next : -1;
}
