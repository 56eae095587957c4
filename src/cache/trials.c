#include "cache/trials.h"

#include <math.h>
#include <string.h>

typedef struct recall {
    const twi_request *request;
    twi_search *search;
    bool tuned;
} recall;

static void check_finished(const twi_record *record, void *context) {
    recall *r = context;
    r->tuned = twi_record_has(record, TWI_FINISHED, twi_build_identity(r->request->device));
}

bool twi_is_tuned(const twi_request *request, const twi_cache_key *key, twi_lookup lookup) {
    recall r = {.request = request};
    twi_cache_find(key, lookup, check_finished, &r);
    return r.tuned;
}

static twi_trial *find_trial(const twi_search *search, const twi_fact *fact) {
    for (twi_trial *trial = search->trials; trial < search->trials + search->count; trial++)
        if (trial->candidate.instance->identity == fact->identity && strcmp(trial->choice, fact->choice) == 0)
            return trial;
    return NULL;
}

static bool is_first_of_its_instance(const twi_search *search, const twi_trial *trial) {
    for (const twi_trial *earlier = search->trials; earlier < trial; earlier++)
        if (earlier->candidate.instance == trial->candidate.instance) return false;
    return true;
}

/* While the winner is still here, a finished search stands, and only instances that it never saw are tried. */
static void apply_record(const twi_record *record, void *context) {
    twi_search *search = ((recall *)context)->search;
    for (const twi_fact *fact = record->facts; fact < record->facts + record->count && fact->name; fact++) {
        twi_trial *trial = find_trial(search, fact);
        if (!trial) continue;
        trial->seconds = 1e-9 * (double)fact->nanoseconds;
        trial->sample_count = fact->samples;
        if (fact->kind == TWI_FAILED) twi_set_reason(&trial->fault, "it failed when this problem was tuned");
    }
    const bool stands = record->count > 0 && record->facts[0].kind == TWI_TIMED &&
                        find_trial(search, &record->facts[0]) && record->facts[record->count - 1].kind == TWI_FINISHED;
    for (twi_trial *trial = search->trials; stands && trial < search->trials + search->count; trial++) {
        trial->is_settled = twi_record_has(record, TWI_SEEN, trial->candidate.instance->identity);
        trial->must_try = !trial->is_settled && is_first_of_its_instance(search, trial);
    }
}

static void start_from_winner(const twi_record *record, void *context) {
    twi_search *search = ((recall *)context)->search;
    twi_trial *trial =
        record->count > 0 && record->facts[0].kind == TWI_TIMED ? find_trial(search, &record->facts[0]) : NULL;
    if (!trial) return;
    const twi_trial winner = *trial;
    memmove(search->trials + 1, search->trials, (size_t)(trial - search->trials) * sizeof *trial);
    search->trials[0] = winner;
}

void twi_recall_trials(const twi_request *request, const twi_cache_key *key, twi_search *search) {
    recall r = {.request = request, .search = search};
    if (!twi_cache_find(key, TWI_AS_KNOWN, apply_record, &r)) twi_cache_find(key, TWI_NEAREST, start_from_winner, &r);
}

static bool add_trial(twi_record *record, const twi_trial *trial, bool finished) {
    const tw_instance *instance = trial->candidate.instance;
    twi_fact fact = {.identity = instance->identity, .name = (char *)instance->name, .choice = trial->choice};
    if (trial->fault.text[0]) {
        fact.kind = TWI_FAILED;
        if (!trial->fault_may_pass && !twi_record_add(record, &fact)) return false;
    } else if (trial->fresh_count > 0) {
        fact.nanoseconds = (int64_t)fmax(1, round(1e9 * trial->seconds));
        fact.samples = trial->sample_count;
        if (!twi_record_add(record, &fact)) return false;
    }
    return !finished || twi_record_add(record, &(twi_fact){.kind = TWI_SEEN, .identity = instance->identity});
}

tw_status twi_save_trials(const twi_request *request, const twi_cache_key *key, const twi_search *search) {
    bool has_time = false, has_news = false;
    for (const twi_trial *trial = search->trials; trial < search->trials + search->count; trial++) {
        has_time |= trial->seconds > 0 && !trial->fault.text[0];
        has_news |= trial->fresh_count > 0;
    }
    if (!has_time || !(has_news || search->finished)) return TW_OK;
    twi_record *record = twi_record_create(&key->index, key->text);
    bool whole = record != NULL;
    for (size_t i = 0; whole && i < search->count; i++) whole = add_trial(record, &search->trials[i], search->finished);
    if (whole && search->finished)
        whole =
            twi_record_add(record, &(twi_fact){.kind = TWI_FINISHED, .identity = twi_build_identity(request->device)});
    const tw_status status = whole ? twi_cache_save(record) : twi_fail_memory();
    twi_record_destroy(record);
    return status;
}
