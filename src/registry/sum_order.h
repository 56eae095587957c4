/* Which instances may run a batch-invariant problem: those that add in one and the same order. */
#ifndef TWI_REGISTRY_SUM_ORDER_H
#define TWI_REGISTRY_SUM_ORDER_H

#include "registry/registry.h"

/* Instances with the same number give the same bits. It is 0 for one that can keep no order on this problem. */
uint64_t twi_sum_order(const tw_device *device, const tw_instance *instance, const twi_folded *folded);

/* The order that the device keeps for the problem. It depends on the types, the ops and whether K is very short, and on
 * no stride or other length, so a route does not change it. */
uint64_t twi_invariant_order(const tw_device *device, const twi_folded *folded);

#endif
