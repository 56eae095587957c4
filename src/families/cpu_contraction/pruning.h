/* Which contraction instances have a chance on a problem. A plan has microseconds to weigh them all, so the others
 * offer only their plainest way. */
#ifndef TWI_FAMILIES_CPU_CONTRACTION_PRUNING_H
#define TWI_FAMILIES_CPU_CONTRACTION_PRUNING_H

#include "families/cpu_contraction/layout.h"
#include "registry/family.h"

/* It is meant for products with one short side: a dot kernel, or a shallow tile. */
bool twi_cpu_is_skinny(const tw_instance *instance);

bool twi_cpu_is_dominated(const tw_instance *instance, const twi_folded *folded, const twi_target *target);

#endif
