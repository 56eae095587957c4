/* What this machine's processor is and can do. */
#ifndef TWI_CPU_DETECT_H
#define TWI_CPU_DETECT_H

#include "backend/backend.h"

/* Lists the arches that the processor and the system both allow, best first, starting no higher than `cap`, the name of
 * a CPU arch, unless that is null or empty. Listing amx asks Linux to let this process use the tile registers. */
tw_status twi_cpu_list_arches(const char *cap, twi_target *target);

/* The extension's name if this processor lacks it, or else null. */
const char *twi_cpu_missing(twk_cpu_extension extension);

/* Fills the model's name and the sizes of the caches and of memory, with typical sizes where the system gives none. */
void twi_cpu_describe_hardware(twi_target *target);

#endif
