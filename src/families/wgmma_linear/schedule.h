/* How a wgmma_linear instance runs a problem. */
#ifndef TWI_FAMILIES_WGMMA_LINEAR_SCHEDULE_H
#define TWI_FAMILIES_WGMMA_LINEAR_SCHEDULE_H

#include "families/common/linear.h"
#include "wgmma_linear/args.h"

enum { TWI_WGMMA_LINEAR_SORT, TWI_WGMMA_LINEAR_SPLIT, TWI_WGMMA_LINEAR_MULTICAST }; /* a choice's values */

typedef struct twi_wgmma_linear_schedule {
    twi_linear_tiling tiling;
    int split, stages;
    bool multicasts, gathers;
    int64_t steps, slice_steps, clusters;
} twi_wgmma_linear_schedule;

/* False if the problem cannot run that way. */
bool twi_schedule_wgmma_linear(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                               const twi_choice *choice, twi_wgmma_linear_schedule *schedule);

/* Whether the epilogue can take the kernel's short way. */
bool twi_wgmma_linear_is_plain(const twi_folded *folded, const twk_linear_args *args);

double twi_wgmma_linear_seconds(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                                const twi_wgmma_linear_schedule *schedule);

#endif
