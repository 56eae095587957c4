/* The CPU's cost model for contractions. */
#ifndef TWI_FAMILIES_CPU_CONTRACTION_COST_H
#define TWI_FAMILIES_CPU_CONTRACTION_COST_H

#include "families/cpu_contraction/blocking.h"

double twi_cpu_seconds(const twi_cpu_setting *setting, const twi_cpu_method *method, const twi_cpu_blocking *blocking);

#endif
