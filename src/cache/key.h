/* What a record is filed under. Stored records depend on every byte of it. */
#ifndef TWI_CACHE_KEY_H
#define TWI_CACHE_KEY_H

#include "rank/rank.h"

enum { TWI_KEY_BYTES = 8192 };

typedef struct twi_cache_index {
    uint64_t key;              /* a hash of the key's text */
    uint64_t kind;             /* a hash of all in the key but lengths and strides: close shapes share it */
    int64_t sizes[TWI_GROUPS]; /* to tell how close */
} twi_cache_index;

typedef struct twi_cache_key {
    twi_cache_index index;
    twi_cache_index twin;     /* version 1 also has records whose options end in "nondeterministic=1" */
    char text[TWI_KEY_BYTES]; /* the record's device, problem and options lines */
} twi_cache_key;

void twi_make_key(const twi_request *request, const twi_folded *folded, twi_cache_key *key);

/* The key of what holds whatever the options and the count of units: that a candidate is wrong. */
void twi_make_fault_key(const twi_request *request, const twi_folded *folded, twi_cache_key *key);

/* Changes whenever an instance that the device can run is added, changed or removed. */
uint64_t twi_build_identity(const tw_device *device);

#endif
