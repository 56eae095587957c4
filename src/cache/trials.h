/* Between a search's trials and a record. */
#ifndef TWI_CACHE_TRIALS_H
#define TWI_CACHE_TRIALS_H

#include "cache/cache.h"
#include "tune/search.h"

/* Whether this build has nothing left to time for the key. */
bool twi_is_tuned(const twi_request *request, const twi_cache_key *key, twi_lookup lookup);

/* Gives the trials the times that the cache has, and marks which of them a search must try or may leave. With no
 * record, the winner of a close shape goes first. */
void twi_recall_trials(const twi_request *request, const twi_cache_key *key, twi_search *search);

/* Remembers what the search found. A failure costs only the saving. */
tw_status twi_save_trials(const twi_request *request, const twi_cache_key *key, const twi_search *search);

#endif
