#include "cache/facts.h"

#include <stdlib.h>
#include <string.h>

static bool is_finished(const twi_record *record, const tw_device *device) {
    return twi_record_has(record, TWI_FINISHED, twi_build_identity(device));
}

bool twi_is_tuned(const twi_request *request, const twi_cache_key *key, twi_lookup lookup, bool or_disturbed) {
    TWI_LOCK(TWI_CACHE_LOCK);
    const twi_record *record = twi_cache_find(key, lookup);
    return record && (is_finished(record, request->device) || (or_disturbed && record->was_disturbed));
}

static const tw_instance *find_name(const tw_device *device, const char *name) {
    for (int t = 0; t < device->table_count; t++)
        for (size_t i = 0; i < device->tables[t]->count; i++)
            if (strcmp(device->tables[t]->instances[i].name, name) == 0) return &device->tables[t]->instances[i];
    return NULL;
}

const tw_instance *twi_fact_instance(const tw_device *device, const twi_record *record, const twi_fact *fact) {
    const tw_instance *instance = twi_find_identity(device, fact->identity);
    if (instance || (fact->kind == TWI_TIMED && is_finished(record, device))) return instance;
    instance = find_name(device, fact->name);
    if (instance && fact->kind == TWI_TIMED && twi_record_has(record, TWI_SEEN, instance->identity)) return NULL;
    for (const twi_fact *other = record->facts; instance && other < record->facts + record->count && other->name;
         other++)
        if (other->identity == instance->identity && strcmp(other->choice, fact->choice) == 0 &&
            (twi_is_sound_time(other) || other->kind == TWI_FAILED))
            return NULL;
    return instance;
}

typedef struct barring {
    twi_request *request;
    bool by_name, out_of_memory;
} barring;

static void bar_record(const twi_record *record, void *context) {
    barring *b = context;
    twi_request *request = b->request;
    for (const twi_fact *fact = record->facts; fact < record->facts + record->count && fact->name; fact++) {
        if (fact->kind != TWI_FAILED) continue;
        twi_candidate failed = {.instance = b->by_name ? twi_fact_instance(request->device, record, fact)
                                                       : twi_find_identity(request->device, fact->identity)};
        if (!failed.instance || !twi_parse_choice(fact->choice, &failed) ||
            twi_is_barred(request, failed.instance, failed.route, &failed.choice))
            continue;
        twi_candidate *grown = realloc(request->barred, (request->barred_count + 1) * sizeof *grown);
        b->out_of_memory |= !grown;
        if (!grown) return;
        request->barred = grown;
        grown[request->barred_count++] = failed;
    }
}

/* Only a problem's own record learns that changed code has been tried again, so only its failures go by name. */
tw_status twi_bar_failures(twi_request *request, const twi_folded *shortest, const twi_folded *folded) {
    int64_t least[TWI_GROUPS];
    for (int group = 0; shortest && group < TWI_GROUPS; group++) least[group] = shortest->group[group].size;
    barring b = {.request = request};
    twi_cache_key key;
    for (int own = 0; own < 2; own++) {
        (own ? twi_make_key : twi_make_fault_key)(request, folded, &key);
        b.by_name = own;
        TWI_LOCK(TWI_CACHE_LOCK);
        const twi_record *record = twi_cache_find(&key, TWI_AS_KNOWN);
        if (record) bar_record(record, &b);
        if (shortest) twi_cache_find_between(least, &key, bar_record, &b);
    }
    return b.out_of_memory ? twi_fail_memory() : TW_OK;
}
