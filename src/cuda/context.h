/* The library works in each device's primary context, which the CUDA runtime and frameworks share, or in the caller's
 * green context: that same context, with only some of its multiprocessors. */
#ifndef TWI_CUDA_CONTEXT_H
#define TWI_CUDA_CONTEXT_H

#include "backend/backend.h"

/* The two multiprocessors of a TPC are never parted, so any context can schedule a cluster of this size. */
enum { TWI_CUDA_SMALLEST_GROUP = 2 };

/* A device's `native` handle. */
typedef struct twi_cuda_context {
    int device;
    void *primary;
} twi_cuda_context;

/* These are the back end's functions of the same names. */
tw_status twi_cuda_open(int ordinal, void **native);
void twi_cuda_close(void *native);
tw_status twi_cuda_enter(void *native, intptr_t *previous);
void twi_cuda_leave(void *native, intptr_t previous);
void twi_cuda_narrow(void *stream, twi_target *target);

/* False if the stream's context is not sure to schedule so many blocks together. */
bool twi_cuda_takes_cluster(void *stream, uint32_t blocks);

#endif
