/* The cost model's picks for typical problems, which spare a short problem the ranking of every instance. */
#ifndef TWI_PLAN_USUAL_H
#define TWI_PLAN_USUAL_H

#include "rank/rank.h"

/* Whether the problem is short enough to have a typical one. */
bool twi_has_typical(const twi_request *request, const twi_folded *folded);

/* A signature is a hash of a typical problem and of all else that decides its pick. Any entry may be forgotten. */
bool twi_recall_usual(uint64_t signature, twi_candidate *candidate);
void twi_remember_usual(uint64_t signature, const twi_candidate *candidate);

/* Ranks only what is like the pick for the problem's typical one. False if it should be ranked further. */
bool twi_pick_as_usual(const twi_request *request, const twi_folded *folded, twi_candidate *pick);

#endif
