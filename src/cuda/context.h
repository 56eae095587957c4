/* The library works in each device's primary context, which the CUDA runtime and frameworks share, or in the caller's
 * green context: that same context, with only some of its multiprocessors. */
#ifndef TWI_CUDA_CONTEXT_H
#define TWI_CUDA_CONTEXT_H

#include "backend/backend.h"

/* The two multiprocessors of a TPC are never parted, so any context can schedule a cluster of this size. */
enum { TWI_CUDA_SMALLEST_GROUP = 2 };

typedef struct twi_cuda_device {
    int handle;
    _Atomic(void *) primary; /* so that a launch there need not ask what its context has */
} twi_cuda_device;

/* By ordinal, once it has been opened. */
extern twi_cuda_device twi_cuda_devices[TWI_MAX_ORDINALS];

/* These are the back end's functions of the same names. */
tw_status twi_cuda_open(int ordinal);
void twi_cuda_close(int ordinal);
tw_status twi_cuda_enter(int ordinal, intptr_t *previous);
void twi_cuda_leave(int ordinal, intptr_t previous);
void twi_cuda_narrow(void *stream, twi_target *target);

/* False if the stream's context is not sure to schedule so many blocks together. */
bool twi_cuda_takes_cluster(void *stream, uint32_t blocks);

#endif
