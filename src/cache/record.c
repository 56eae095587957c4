#include "cache/record.h"

#include <stdlib.h>
#include <string.h>

/* Several builds may share a record. Past this, the facts of later ones are not kept. */
enum { MAX_FACTS = 4096 };

twi_record *twi_record_create(const twi_cache_index *index, const char *key) {
    twi_record *record = calloc(1, sizeof *record);
    if (!record) return NULL;
    record->index = *index;
    record->key = strdup(key);
    if (record->key) return record;
    free(record);
    return NULL;
}

void twi_record_destroy(twi_record *record) {
    if (!record) return;
    for (size_t i = 0; i < record->count; i++) free(record->facts[i].name);
    free(record->facts);
    free(record->key);
    free(record);
}

static bool has_same_subject(const twi_fact *x, const twi_fact *y) {
    if (x->identity != y->identity) return false;
    return x->name && y->name ? strcmp(x->choice, y->choice) == 0 : x->kind == y->kind;
}

static bool replaces(const twi_fact *fresh, const twi_fact *old) {
    if (fresh->kind != old->kind) return fresh->kind == TWI_FAILED;
    return fresh->samples != old->samples ? fresh->samples > old->samples : fresh->nanoseconds < old->nanoseconds;
}

/* A total order, so that the winner does not depend on the order in which files were read. */
static bool precedes(const twi_fact *x, const twi_fact *y) {
    if (x->kind != y->kind) return x->kind < y->kind;
    if (twi_is_sound_time(x) != twi_is_sound_time(y)) return twi_is_sound_time(x);
    if (x->nanoseconds != y->nanoseconds) return x->nanoseconds < y->nanoseconds;
    if (x->identity != y->identity) return x->identity < y->identity;
    return x->name && y->name && strcmp(x->choice, y->choice) < 0;
}

static bool copy_strings(twi_fact *fact) {
    if (!fact->name) return true;
    const size_t name_bytes = strlen(fact->name) + 1, choice_bytes = strlen(fact->choice) + 1;
    char *strings = malloc(name_bytes + choice_bytes);
    if (!strings) return false;
    fact->choice = memcpy(strings + name_bytes, fact->choice, choice_bytes);
    fact->name = memcpy(strings, fact->name, name_bytes);
    return true;
}

static bool make_room(twi_record *record) {
    if (record->count < record->capacity) return true;
    const size_t capacity = record->capacity ? 2 * record->capacity : 16;
    twi_fact *grown = realloc(record->facts, capacity * sizeof *grown);
    if (!grown) return false;
    record->facts = grown;
    record->capacity = capacity;
    return true;
}

bool twi_record_add(twi_record *record, const twi_fact *fact) {
    size_t old = 0;
    while (old < record->count && !has_same_subject(fact, &record->facts[old])) old++;
    if (old < record->count ? !replaces(fact, &record->facts[old]) : record->count == MAX_FACTS) return true;
    twi_fact copy = *fact;
    if (!make_room(record) || !copy_strings(&copy)) return false;
    twi_fact *facts = record->facts;
    if (old < record->count) {
        free(facts[old].name);
        memmove(&facts[old], &facts[old + 1], (--record->count - old) * sizeof *facts);
    }
    size_t at = record->count++;
    for (; at > 0 && precedes(&copy, &facts[at - 1]); at--) facts[at] = facts[at - 1];
    facts[at] = copy;
    return true;
}

bool twi_record_merge(twi_record **into, const twi_record *from) {
    if (!*into) *into = twi_record_create(&from->index, from->key);
    if (!*into) return false;
    if (strcmp((*into)->key, from->key) != 0) return true;
    (*into)->was_disturbed |= from->was_disturbed;
    for (size_t i = 0; i < from->count; i++)
        if (!twi_record_add(*into, &from->facts[i])) return false;
    return true;
}

bool twi_record_has(const twi_record *record, twi_fact_kind kind, uint64_t identity) {
    for (size_t i = record->count; i-- > 0 && record->facts[i].kind >= kind;)
        if (record->facts[i].kind == kind && record->facts[i].identity == identity) return true;
    return false;
}
