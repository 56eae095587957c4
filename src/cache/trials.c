#include "cache/trials.h"

#include <math.h>
#include <string.h>

#include "base/arith.h"

typedef struct recall {
    const tw_device *device;
    twi_search *search;
    bool will_be_timed;
    bool wants_times, wants_failures;
} recall;

/* The instance's best by the cost model, if `choice` is null. */
static twi_trial *find_trial(const twi_search *search, const tw_instance *instance, const char *choice) {
    for (twi_trial *trial = search->trials; instance && trial < search->trials + search->count; trial++)
        if (trial->candidate.instance == instance && (!choice || strcmp(trial->choice, choice) == 0)) return trial;
    return NULL;
}

static void mark_failed(twi_trial *trial) { twi_set_reason(&trial->fault, "it failed when this problem was tuned"); }

static void apply_failures(const recall *r, const twi_record *record) {
    for (const twi_fact *fact = record->facts; fact < record->facts + record->count && fact->name; fact++) {
        twi_trial *trial = find_trial(r->search, twi_find_identity(r->device, fact->identity), fact->choice);
        if (trial && fact->kind == TWI_FAILED) mark_failed(trial);
    }
}

static void apply_fact(const recall *r, const twi_record *record, const twi_fact *fact) {
    const tw_instance *instance = twi_fact_instance(r->device, record, fact);
    twi_trial *trial = find_trial(r->search, instance, fact->choice);
    const bool is_stale = instance && instance->identity != fact->identity;
    if (!trial && is_stale && r->will_be_timed) trial = find_trial(r->search, instance, NULL);
    if (!trial) return;
    const bool again = r->search->options->flags & TW_PLAN_AGAIN;
    if (!is_stale && (again || r->wants_times)) trial->earlier_samples = fact->samples;
    if (r->will_be_timed && (is_stale || (fact->kind == TWI_TIMED && (again || fact->samples == 0)))) {
        trial->must_try = true;
    } else if (fact->kind == TWI_FAILED) {
        if (r->wants_failures) mark_failed(trial);
    } else if (r->wants_times && trial->seconds == 0 && (fact->samples > 0 || fact == record->facts)) {
        trial->seconds = 1e-9 * (double)fact->nanoseconds;
    }
}

/* While the winner is still here, a finished search stands, and only instances that it never saw are tried. */
static void apply_record(const recall *r, const twi_record *record) {
    twi_search *search = r->search;
    for (const twi_fact *fact = record->facts; fact < record->facts + record->count && fact->name; fact++)
        apply_fact(r, record, fact);
    const twi_fact *winner = record->facts;
    const bool stands = r->will_be_timed && r->wants_times && record->count > 0 && twi_is_sound_time(winner) &&
                        find_trial(search, twi_find_identity(r->device, winner->identity), winner->choice) &&
                        record->facts[record->count - 1].kind == TWI_FINISHED;
    for (twi_trial *trial = search->trials; stands && trial < search->trials + search->count; trial++) {
        trial->is_settled = twi_record_has(record, TWI_SEEN, trial->candidate.instance->identity);
        trial->must_try |= !trial->is_settled && trial == find_trial(search, trial->candidate.instance, NULL);
    }
}

static void start_from_winner(const recall *r, const twi_record *record) {
    twi_trial *trials = r->search->trials, *trial = NULL;
    for (size_t i = 0; !trial && i < record->count && twi_is_sound_time(&record->facts[i]); i++)
        trial = find_trial(r->search, twi_fact_instance(r->device, record, &record->facts[i]), record->facts[i].choice);
    if (!trial) return;
    const twi_trial winner = *trial;
    memmove(trials + 1, trials, (size_t)(trial - trials) * sizeof *trial);
    trials[0] = winner;
}

void twi_recall_trials(const twi_request *request, const twi_folded *folded, bool will_be_timed, twi_search *search) {
    const uint64_t flags = will_be_timed ? search->options->flags : 0;
    recall r = {.device = request->device,
                .search = search,
                .will_be_timed = will_be_timed,
                .wants_times = search->options->tuning != TW_TUNING_MODEL && !(flags & TWI_FROM_SCRATCH),
                .wants_failures = !(flags & TW_PLAN_VERIFY)};
    twi_cache_key key;
    twi_make_fault_key(request, folded, &key);
    TWI_LOCK(TWI_CACHE_LOCK);
    const twi_record *record = r.wants_failures ? twi_cache_find(&key, TWI_AS_KNOWN) : NULL;
    if (record) apply_failures(&r, record);
    twi_make_key(request, folded, &key);
    if ((record = twi_cache_find(&key, TWI_AS_KNOWN))) apply_record(&r, record);
    else if (r.wants_times && (record = twi_cache_find(&key, TWI_NEAREST))) start_from_winner(&r, record);
}

static twi_fact fact_of(const twi_trial *trial, twi_fact_kind kind) {
    const tw_instance *instance = trial->candidate.instance;
    twi_fact fact = {kind, instance->identity, .name = (char *)instance->name, .choice = trial->choice};
    if (kind != TWI_TIMED) return fact;
    fact.nanoseconds = (int64_t)fmax(1, round(1e9 * trial->seconds));
    if (!trial->is_rough) fact.samples = (int)twi_min((int64_t)trial->earlier_samples + trial->fresh_count, INT32_MAX);
    return fact;
}

/* A lack of memory may pass, so it is not remembered. */
static bool add_failures(twi_record *record, const twi_search *search, bool only_wrong) {
    for (const twi_trial *trial = search->trials; trial < search->trials + search->count; trial++) {
        if (only_wrong ? trial->failure != TW_ERROR_WRONG_RESULT : !trial->failure || trial->failure == TW_ERROR_MEMORY)
            continue;
        const twi_fact fact = fact_of(trial, TWI_FAILED);
        if (!twi_record_add(record, &fact)) return false;
    }
    return true;
}

/* No time is kept that cannot be compared with that of the cost model's pick. */
static bool add_times(twi_record *record, const twi_search *search) {
    const twi_trial *pick = twi_model_pick(search);
    bool has_time = false;
    record->was_disturbed = search->disturbed;
    for (const twi_trial *trial = search->trials; trial < search->trials + search->count; trial++) {
        if (trial->seconds == 0 || trial->fault.text[0]) continue;
        has_time = true;
        const bool is_news = pick->is_rough ? trial == pick : trial->fresh_count > 0 && !trial->is_rough;
        const twi_fact fact = fact_of(trial, TWI_TIMED);
        if (is_news && !twi_record_add(record, &fact)) return false;
    }
    if (!has_time || !search->finished) return true;
    for (const twi_trial *trial = search->trials; trial < search->trials + search->count; trial++)
        if (!twi_record_add(record, &(twi_fact){.kind = TWI_SEEN, .identity = trial->candidate.instance->identity}))
            return false;
    return twi_record_add(record, &(twi_fact){.kind = TWI_FINISHED, .identity = search->build});
}

static tw_status save(const twi_request *request, const twi_folded *folded, const twi_search *search, bool own) {
    twi_cache_key key;
    (own ? twi_make_key : twi_make_fault_key)(request, folded, &key);
    twi_record *record = twi_record_create(&key.index, key.text);
    const bool whole =
        record && add_failures(record, search, !own) && (!own || request->instance || add_times(record, search));
    tw_status status = whole ? TW_OK : twi_fail_memory();
    if (whole && (record->count > 0 || record->was_disturbed)) status = twi_cache_save(record);
    twi_record_destroy(record);
    return status;
}

tw_status twi_save_trials(const twi_request *request, const twi_folded *folded, const twi_search *search) {
    const tw_status faults = save(request, folded, search, false), own = save(request, folded, search, true);
    return own != TW_OK ? own : faults;
}
