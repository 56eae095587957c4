#ifndef TWI_FAMILIES_GENERAL_CONTRACTION_COST_H
#define TWI_FAMILIES_GENERAL_CONTRACTION_COST_H

#include "registry/family.h"

double twi_general_contraction_seconds(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                                       int64_t blocks, int lanes);

#endif
