/* The records in memory, in front of those on disk. Nothing here fails: trouble is a miss, or a record not saved. */
#ifndef TWI_CACHE_CACHE_H
#define TWI_CACHE_CACHE_H

#include "cache/record.h"

typedef enum twi_lookup {
    TWI_AS_KNOWN, /* this key's record, reading each folder only once */
    TWI_AFRESH,   /* the same, after looking for what other processes have added */
    TWI_NEAREST   /* that of the closest other shape of its kind, if one is close */
} twi_lookup;

/* Calls `use` on the record, if there is one, with the cache locked. */
bool twi_cache_find(const twi_cache_key *key, twi_lookup lookup, void (*use)(const twi_record *record, void *context),
                    void *context);

/* Merges the record into memory and the user's folder, and says whether the folder took it. */
tw_status twi_cache_save(twi_record *record);

void twi_cache_forget(void);

#endif
