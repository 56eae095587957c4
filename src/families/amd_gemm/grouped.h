/* What the AMD contraction family adds for its grouped instances. */
#ifndef TWI_FAMILIES_AMD_GEMM_GROUPED_H
#define TWI_FAMILIES_AMD_GEMM_GROUPED_H

#include "families/amd_gemm/view.h"

/* Whether neither the instance nor the problem is grouped, or both are and its loads can start at any offset. */
bool twi_amd_gemm_suits_grouping(const tw_instance *instance, const twi_folded *folded, twi_reason *why);

int twi_amd_gemm_grouped_choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                                 twi_choice choices[TWI_MAX_CHOICES]);

/* Fills in all but the dense part of `args`, which it needs. */
void twi_amd_gemm_describe_groups(const tw_instance *instance, const twi_folded *folded, const twi_amd_gemm_view *view,
                                  const twi_choice *choice, twk_amd_gemm_grouped_args *args);

#endif
