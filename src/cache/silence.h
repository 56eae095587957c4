/* Most problems have no record, and that can be told without writing out their keys. */
#ifndef TWI_CACHE_SILENCE_H
#define TWI_CACHE_SILENCE_H

#include "rank/rank.h"

/* True only if the cache has no time or failure for this problem, for a close shape or for a smaller one of its kind.
 */
bool twi_cache_is_silent(const twi_request *request, const twi_folded *folded);

#endif
