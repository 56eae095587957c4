/* What an AMD code object says about itself. */
#ifndef TWI_HIP_CODE_OBJECT_H
#define TWI_HIP_CODE_OBJECT_H

#include <tilewright/registry.h>

#include "common/abi/row.h"

/* Overwrites the figures that the instance's code object states, each with the worst of its kernels, and the occupancy
 * that follows from them. It loads nothing, and leaves `resources` as it is if there is no code object to read. */
void twi_hip_resources(const tw_instance *instance, tw_instance_resources *resources);

#endif
