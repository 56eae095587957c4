/* What the records mean for this build. */
#ifndef TWI_CACHE_FACTS_H
#define TWI_CACHE_FACTS_H

#include "cache/cache.h"

/* Whether this build has nothing left to time for the key, or else, if `or_disturbed`, this process tried in vain. */
bool twi_is_tuned(const twi_request *request, const twi_cache_key *key, twi_lookup lookup, bool or_disturbed);

/* The device's instance that a time or a failure speaks for, or null. Once an instance's code has changed, the facts
 * under its name speak for it until it has been tried again. */
const tw_instance *twi_fact_instance(const tw_device *device, const twi_record *record, const twi_fact *fact);

/* Adds to `request->barred`, which the caller frees, the candidates that failed on any problem from `shortest`, which
 * may be null, up to `folded`. */
tw_status twi_bar_failures(twi_request *request, const twi_folded *shortest, const twi_folded *folded);

#endif
