/* TW_LOG: a workload file of the problems that a program runs. */
#ifndef TWI_PLAN_LOG_H
#define TWI_PLAN_LOG_H

#include "plan/plan.h"

/* On a plan's first run, appends its problem, unless the file has it or is not a workload. A failure costs only the
 * line. */
void twi_log_once(tw_plan *plan);

#endif
