/* The cost model's picks for typical problems on the CPU, which spare a short problem the ranking of every instance. */
#ifndef TWI_PLAN_USUAL_H
#define TWI_PLAN_USUAL_H

#include "rank/rank.h"

/* Whether the problem is short enough to have a typical one. */
bool twi_has_typical(const twi_folded *folded);

/* A signature is a hash of a typical problem and of all else that decides its pick. Any entry may be forgotten. */
bool twi_recall_usual(uint64_t signature, twi_candidate *candidate);
void twi_remember_usual(uint64_t signature, const twi_candidate *candidate);

/* The instance that is best for the problem's typical one. Null if the problem is long enough to be ranked in full. */
const tw_instance *twi_usual_instance(const twi_request *request, const twi_folded *folded);

#endif
