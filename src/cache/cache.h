/* The records in memory, in front of those on disk. Nothing here fails: trouble is a miss, or a record not saved. */
#ifndef TWI_CACHE_CACHE_H
#define TWI_CACHE_CACHE_H

#include "base/process.h"
#include "cache/record.h"

typedef enum twi_lookup {
    TWI_AS_KNOWN, /* this key's record, reading each folder only once */
    TWI_AFRESH,   /* the same, after looking for what other processes have added */
    TWI_NEAREST   /* that of the closest other shape of its kind, if one is close */
} twi_lookup;

/* For these four, the caller holds TWI_CACHE_LOCK. A record lasts until the next call, or until the lock is released.
 */

/* Null if there is none. */
const twi_record *twi_cache_find(const twi_cache_key *key, twi_lookup lookup);

/* Calls `use` on each record of the key's kind whose sizes are from `least` up to the key's. */
void twi_cache_find_between(const int64_t least[TWI_GROUPS], const twi_cache_key *key,
                            void (*use)(const twi_record *record, void *context), void *context);

/* Forgets what came from other folders than the present ones, and returns twi_cache_version. */
uint64_t twi_cache_follow_roots(void);

/* A shape of this kind with a smaller volume is not close to any record. Infinite if the kind has none. */
double twi_cache_least_volume(uint64_t kind);
double twi_cache_volume(const int64_t sizes[TWI_GROUPS]);

/* It changes whenever this process may have learnt of a new record. */
uint64_t twi_cache_version(void);

/* Merges the record into memory and the user's folder, and says whether the folder took it. */
tw_status twi_cache_save(twi_record *record);

/* Brings memory up to date with a record that has just been stored. */
void twi_cache_refresh(const twi_record *record);

void twi_cache_forget(void);

#endif
