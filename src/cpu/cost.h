/* The CPU's cost model for contractions. */
#ifndef TWI_CPU_COST_H
#define TWI_CPU_COST_H

#include "cpu/blocking.h"

double twi_cpu_seconds(const twi_cpu_setting *setting, const twi_cpu_method *method, const twi_cpu_blocking *blocking);

#endif
