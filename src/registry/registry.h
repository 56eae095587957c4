/* Which instances support a problem. */
#ifndef TWI_REGISTRY_REGISTRY_H
#define TWI_REGISTRY_REGISTRY_H

#include "base/dtype.h"
#include "device/device.h"
#include "registry/family.h"

/* The device's facts as a plan sees them. `threads` is for the CPU, and 0 means the default. */
twi_target twi_target_of(const tw_device *device, int threads);

/* A quick first sieve, before twi_supports. */
static inline bool twi_may_serve(const tw_instance *instance, const twi_folded *folded) {
    const tw_dtype dtype = folded->math == TWI_BIGINT ? TWI_BIGINT : folded->compute;
    const uint32_t wanted = 1U << dtype | 1U << twi_storage(dtype);
    return instance->op == (int)folded->op && (instance->dtypes & wanted) &&
           (folded->is_linear || !instance->family->is_only_linear);
}

/* A CPU instance knows of no groups, and is run once for each product. */
static inline bool twi_runs_each_product(const tw_instance *instance, const twi_folded *folded) {
    return folded->grouping && !folded->is_linear && instance->arch->backend == TWI_CPU;
}

/* Whether it has the problem's op, type and YAML ops. */
bool twi_matches(const tw_instance *instance, const twi_folded *folded, twi_reason *why);

bool twi_supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why);

/* The device's instance with this identity, or null. */
const tw_instance *twi_find_identity(const tw_device *device, uint64_t identity);

#endif
