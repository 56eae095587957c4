/* Which of a machine's HIP runtimes to load. docs/amd.md gives the order. */
#ifndef TWI_HIP_LOCATE_H
#define TWI_HIP_LOCATE_H

#include "base/error.h"

#define TWI_HIP_LIBRARY "libamdhip64"

typedef struct twi_hip_search {
    void *library;      /* from dlopen, or null */
    const char *reason; /* completes "taken because" */
    twi_reason broken;  /* why the first runtime that exists but does not load was passed over, or empty */
} twi_hip_search;

/* `standard_root` is where ROCm installs itself. */
twi_hip_search twi_hip_locate(const char *standard_root);

#endif
