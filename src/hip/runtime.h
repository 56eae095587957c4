/* The HIP runtime, found when the program runs. */
#ifndef TWI_HIP_RUNTIME_H
#define TWI_HIP_RUNTIME_H

#include <tilewright/base.h>

#include "hip/api.h"

typedef struct twi_hip_runtime {
#define TWI_HIP_MEMBER(function, parameters) int(*function) parameters; /* NOLINT(bugprone-macro-parentheses) */
    TWI_HIP_FUNCTIONS(TWI_HIP_MEMBER)
#undef TWI_HIP_MEMBER
    const char *(*hipGetErrorName)(int error);
    int (*hipGetDeviceProperties)(void *properties, int ordinal);
    int (*hipThreadExchangeStreamCaptureMode)(int *mode); /* null in early releases of ROCm 5 */
    size_t arch_offset;                                   /* of gcnArchName in the properties */
    char description[1024];                               /* what tw_hip_runtime gives */
} twi_hip_runtime;

/* Valid once twi_hip_load has succeeded. */
extern twi_hip_runtime twi_hip;

/* Finds the runtime, unless an earlier call did. It stays loaded for the life of the process. */
tw_status twi_hip_load(void);

/* Turns what `function` returned into a status and the error text. */
tw_status twi_hip_status(int error, const char *function);

/* Whether a call succeeded. A failure is cleared, so that the host program does not later take it for its own. */
bool twi_hip_succeeded(int error);

#define TWI_HIP_CALL(function, ...) twi_hip_status(twi_hip.function(__VA_ARGS__), #function)

#endif
