/* The host side of the grouped wgmma kernels. Each function takes an instance and a problem that have been oriented. */
#ifndef TWI_FAMILIES_WGMMA_GROUPED_H
#define TWI_FAMILIES_WGMMA_GROUPED_H

#include "families/wgmma/launch.h"
#include "wgmma/grouped_args.h"

typedef struct twi_wgmma_grouped_state {
    twi_wgmma_state dense;
    twk_wgmma_grouped_args args;
} twi_wgmma_grouped_state;

/* Whether the instance or the problem is grouped, so that the functions here have the say. */
static inline bool twi_wgmma_meets_groups(const tw_instance *instance, const twi_folded *folded) {
    return folded->grouping || ((const twk_wgmma_needs *)instance->needs)->granule;
}

/* None, with the reason, if the instance does not take the problem. */
int twi_wgmma_grouped_choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                              twi_choice choices[TWI_MAX_CHOICES], twi_reason *why);
void twi_wgmma_prepare_grouped(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                               const twi_choice *choice, twi_wgmma_grouped_state *state);
tw_status twi_wgmma_run_grouped(const twi_wgmma_grouped_state *state, const twi_call *call);

/* The cost model. */
double twi_wgmma_grouped_seconds(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                                 const twi_wgmma_schedule *schedule);

#endif
