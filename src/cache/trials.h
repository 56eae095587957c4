/* Between a search's trials and a record. */
#ifndef TWI_CACHE_TRIALS_H
#define TWI_CACHE_TRIALS_H

#include "cache/facts.h"
#include "tune/search.h"

/* With any of these flags, timing does not start from the cache's times. */
#define TWI_FROM_SCRATCH (TW_PLAN_EXHAUSTIVE | TW_PLAN_VERIFY | TW_PLAN_AGAIN)

/* Gives the trials what the cache has, as far as the search's options let them use it. If they `will_be_timed`, it
 * marks which of them a search must try or may leave and, with no record, puts the winner of a close shape first. */
void twi_recall_trials(const twi_request *request, const twi_folded *folded, bool will_be_timed, twi_search *search);

/* Remembers what the search found. A failure costs only the saving. */
tw_status twi_save_trials(const twi_request *request, const twi_folded *folded, const twi_search *search);

#endif
