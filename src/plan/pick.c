#include "plan/pick.h"

#include <stdlib.h>

#include "cache/facts.h"

/* A close shape's winner is taken unless the model thinks it this much slower here than its own pick. */
static const double neighbour_margin = 1.15;

static tw_status pick_by_name(const twi_request *request, const char *choice, const twi_folded *folded,
                              twi_pick *pick) {
    twi_candidate named = {.instance = request->instance};
    if (choice && twi_parse_choice(choice, &named) &&
        twi_is_barred(request, named.instance, named.route, &named.choice))
        return twi_fail(TW_ERROR_UNSUPPORTED, "%s failed with this choice when this problem was tuned",
                        named.instance->name);
    const tw_status status = twi_find_candidate(request, folded, request->instance, choice, &pick->candidate);
    if (status == TW_OK) return TW_OK;
    return twi_fail(status, "%s cannot take this problem: %s", request->instance->name, tw_last_error());
}

/* Several picks are wanted to cover other lengths, for which one kernel's other choices add little. */
static bool differs_from(const twi_pick *picks, int count, const twi_candidate *candidate) {
    for (int i = 0; i < count; i++)
        if (twi_is_same_way(&picks[i].candidate, candidate)) return false;
    return true;
}

static tw_status pick_by_model(const twi_request *request, const twi_folded *folded, twi_pick *picks, int wanted,
                               int *count) {
    if (wanted == 1) return twi_rank_best(request, folded, &picks[0].candidate);
    twi_candidate *all;
    size_t all_count;
    TWI_TRY(twi_rank_all(request, folded, &all, &all_count));
    *count = 0;
    for (size_t i = 0; i < all_count && *count < wanted; i++)
        if (differs_from(picks, *count, &all[i])) picks[(*count)++] = (twi_pick){.candidate = all[i]};
    free(all);
    return TW_OK;
}

/* Changed code may no longer offer the recorded choice. Its instance then runs as the cost model thinks best. */
static bool find_recorded(const twi_request *request, const twi_folded *folded, const twi_record *record,
                          const twi_fact *fact, twi_candidate *found) {
    const tw_instance *instance = twi_fact_instance(request->device, record, fact);
    if (!instance) return false;
    if (twi_find_candidate(request, folded, instance, fact->choice, found) == TW_OK) return true;
    return instance->identity != fact->identity && twi_find_candidate(request, folded, instance, NULL, found) == TW_OK;
}

/* The fastest of the record's candidates that this build still has. Returns how many. */
static int pick_by_record(const twi_request *request, const twi_folded *folded, const twi_cache_key *key,
                          twi_lookup lookup, twi_pick *picks, int wanted) {
    TWI_LOCK(TWI_CACHE_LOCK);
    const twi_record *record = twi_cache_find(key, lookup);
    int count = 0;
    for (size_t i = 0; record && i < record->count && twi_is_sound_time(&record->facts[i]) && count < wanted; i++) {
        if (!find_recorded(request, folded, record, &record->facts[i], &picks[count].candidate)) continue;
        picks[count].measured_seconds = 1e-9 * (double)record->facts[i].nanoseconds;
        count += differs_from(picks, count, &picks[count].candidate);
    }
    return count;
}

tw_status twi_pick_candidates(const twi_request *request, const tw_plan_options *options, const twi_folded *folded,
                              twi_pick *picks, int wanted, int *count) {
    *count = 1;
    picks[0].measured_seconds = 0;
    if (request->instance) return pick_by_name(request, options->choice, folded, picks);
    if (options->tuning == TW_TUNING_MODEL) return pick_by_model(request, folded, picks, wanted, count);
    twi_cache_key key;
    twi_make_key(request, folded, &key);
    const int recorded = pick_by_record(request, folded, &key, TWI_AS_KNOWN, picks, wanted);
    if (recorded > 0) {
        *count = recorded;
        return TW_OK;
    }
    TWI_TRY(pick_by_model(request, folded, picks, wanted, count));
    twi_pick neighbour;
    if (options->tuning != TW_TUNING_FROZEN && pick_by_record(request, folded, &key, TWI_NEAREST, &neighbour, 1) &&
        neighbour.candidate.seconds <= neighbour_margin * picks[0].candidate.seconds)
        picks[0].candidate = neighbour.candidate;
    return TW_OK;
}
