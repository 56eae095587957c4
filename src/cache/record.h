/* A record: all that is known of one problem on one device. docs/tuning.md describes its text. */
#ifndef TWI_CACHE_RECORD_H
#define TWI_CACHE_RECORD_H

#include "cache/key.h"

#define TWI_CACHE_VERSION "1"

enum { TWI_MAX_RECORD_BYTES = 1 << 20 };

/* In the order that a record lists them. */
typedef enum twi_fact_kind {
    TWI_TIMED,   /* a candidate's time */
    TWI_FAILED,  /* a candidate that did not run, or was wrong */
    TWI_SEEN,    /* an instance that a finished search considered */
    TWI_FINISHED /* a build whose search finished */
} twi_fact_kind;

typedef struct twi_fact {
    twi_fact_kind kind;
    uint64_t identity; /* of the instance, or the build */
    int64_t nanoseconds;
    int samples;        /* in all searches, so a later time replaces an earlier one; 0 for a time that was disturbed */
    char *name;         /* of the instance; null for the last two kinds */
    const char *choice; /* in the same allocation */
} twi_fact;

typedef struct twi_record {
    twi_cache_index index;
    char *key;
    twi_fact *facts; /* sorted: the winner is first */
    size_t count, capacity;
    bool is_copy;       /* of its twin, so no file of its own has these facts */
    bool was_disturbed; /* in this process; it is not stored */
} twi_record;

/* These return null, or false, when memory runs out. To the cache that is only a miss. */
twi_record *twi_record_create(const twi_cache_index *index, const char *key);
void twi_record_destroy(twi_record *record);

/* Copies the fact in. Of two about one candidate, a failure stays, or else the one with more samples, or the faster. */
bool twi_record_add(twi_record *record, const twi_fact *fact);

/* Adds all of `from` to `*into`, which it creates if that is null. A record with another key adds nothing. */
bool twi_record_merge(twi_record **into, const twi_record *from);

static inline bool twi_is_sound_time(const twi_fact *fact) { return fact->kind == TWI_TIMED && fact->samples > 0; }

bool twi_record_has(const twi_record *record, twi_fact_kind kind, uint64_t identity);

/* Appends its text. */
void twi_record_format(const twi_record *record, twi_text *text);

/* Reads the next record of a text that twi_tidy_records has been through, and moves `*text` past it, changing what it
 * passes. TW_ERROR_IO for a damaged one, TW_ERROR_UNSUPPORTED for another version's. */
tw_status twi_record_parse(char **text, twi_record **record);

/* Undoes what editors and transfers do, in place: a byte order mark, CRLF, empty lines and spaces at either end. */
void twi_tidy_records(char *text, size_t length);

#endif
