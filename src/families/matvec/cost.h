#ifndef TWI_FAMILIES_MATVEC_COST_H
#define TWI_FAMILIES_MATVEC_COST_H

#include "registry/family.h"

enum { TWI_MATVEC_RESIDENT_BLOCKS = 4 };

double twi_matvec_seconds(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                          int64_t vectors, int64_t block_count, int lanes);

#endif
