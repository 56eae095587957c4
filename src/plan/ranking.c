/* tw_rank: every candidate, with what is known of its time. */
#include <stdlib.h>
#include <tilewright/tune.h>

#include "base/sized.h"
#include "plan/tuning.h"

struct tw_ranking {
    twi_trial *trials;
    size_t count;
};

tw_status tw_rank(tw_device *device, const tw_problem *problem, const tw_plan_options *options, tw_ranking **ranking) {
    TWI_CLEAR_RESULT(ranking);
    if (!problem) return twi_fail_null("problem");
    tw_plan_options ours;
    twi_request request;
    TWI_TRY(twi_read_options(device, options, &ours, &request));
    const bool may_time = ours.tuning == TW_TUNING_ON && twi_check_can_time(&request, &ours) == TW_OK;
    twi_search search = twi_begin_search(&ours);
    tw_status status = twi_is_empty(problem, TWK_E) ? TW_OK : twi_search_problem(&request, problem, may_time, &search);
    if (status == TW_ERROR_CANCELLED) status = TW_OK;
    if (status == TW_OK && !(*ranking = malloc(sizeof **ranking))) status = twi_fail_memory();
    if (status != TW_OK) {
        free(search.trials);
        return status;
    }
    if (search.trials) twi_sort_trials(&search);
    **ranking = (tw_ranking){search.trials, search.count};
    return TW_OK;
}

size_t tw_ranking_count(const tw_ranking *ranking) { return ranking ? ranking->count : 0; }

tw_status tw_ranking_get(const tw_ranking *ranking, size_t index, tw_candidate *candidate) {
    if (!ranking) return twi_fail_null("ranking");
    if (index >= ranking->count)
        return twi_fail(TW_ERROR_ARGUMENT, "there is no candidate %zu: the ranking has %zu", index, ranking->count);
    const twi_trial *trial = &ranking->trials[index];
    const char *fault = trial->fault.text[0] ? trial->fault.text : NULL;
    const tw_candidate ours = {.instance = trial->candidate.instance,
                               .choice = trial->choice,
                               .workspace_size = trial->candidate.workspace_bytes,
                               .estimated_seconds = trial->candidate.seconds,
                               .measured_seconds = fault ? 0 : trial->seconds,
                               .fault = fault};
    return twi_write_sized(candidate, &ours, sizeof ours, "tw_candidate");
}

void tw_ranking_destroy(tw_ranking *ranking) {
    if (!ranking) return;
    free(ranking->trials);
    free(ranking);
}
