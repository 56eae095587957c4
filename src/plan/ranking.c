/* tw_rank: every candidate, with what is known of its time. */
#include <stdlib.h>
#include <tilewright/tune.h>

#include "base/sized.h"
#include "plan/pick.h"

struct tw_ranking {
    twi_candidate *candidates;
    char (*choices)[TWI_CHOICE_TEXT_BYTES];
    size_t count;
};

tw_status tw_rank(tw_device *device, const tw_problem *problem, const tw_plan_options *options, tw_ranking **ranking) {
    TWI_CLEAR_RESULT(ranking);
    tw_plan_options ours;
    twi_request request;
    TWI_TRY(twi_read_request(device, options, &ours, &request));
    tw_ranking *made = *ranking = calloc(1, sizeof *made);
    if (twi_is_empty(problem, TWK_E)) return TW_OK;
    twi_folded folded;
    twi_fold(problem, request.alignment, &folded);
    TWI_TRY(twi_rank_all(&request, &folded, &made->candidates, &made->count));
    made->choices = calloc(made->count, sizeof *made->choices);
    for (size_t i = 0; i < made->count; i++) twi_format_choice(&made->candidates[i], made->choices[i]);
    return TW_OK;
}

size_t tw_ranking_count(const tw_ranking *ranking) { return ranking ? ranking->count : 0; }

tw_status tw_ranking_get(const tw_ranking *ranking, size_t index, tw_candidate *candidate) {
    const twi_candidate *c = &ranking->candidates[index];
    const tw_candidate ours = {.instance = c->instance,
                               .choice = ranking->choices[index],
                               .workspace_size = c->workspace_bytes,
                               .estimated_seconds = c->seconds};
    return twi_write_sized(candidate, &ours, sizeof ours, "tw_candidate");
}

void tw_ranking_destroy(tw_ranking *ranking) {
    if (!ranking) return;
    free(ranking->candidates);
    free(ranking->choices);
    free(ranking);
}
