/* A test double of libamdhip64 whose GPUs are emulated. Work runs as it is queued. Its settings are in the environment:
 *
 *   TW_EMULATOR_DEVICES   the GPUs, as "gfx90a,gfx942"; "gfx942/38" has 38 compute units
 *   TW_EMULATOR_KERNELS   a folder with the host build of each entry point, as ENTRY.so
 *   TW_EMULATOR_COMPILE   a command that puts a missing one there, given the arch and the entry point
 *
 * It is compiled with TWE_ROCM set to the major version that it stands for. */
#ifndef TWE_DOUBLE_H
#define TWE_DOUBLE_H

#include "../runtime/launch.h"

typedef enum hipError_t {
    hipSuccess = 0,
    hipErrorInvalidValue = 1,
    hipErrorOutOfMemory = 2,
    hipErrorInvalidConfiguration = 9,
    hipErrorNoDevice = 100,
    hipErrorInvalidDevice = 101,
    hipErrorInvalidImage = 200,
    hipErrorInvalidHandle = 400,
    hipErrorNotFound = 500,
    hipErrorLaunchFailure = 719,
    hipErrorStreamCaptureUnsupported = 900,
    hipErrorStreamCaptureInvalidated = 901,
    hipErrorStreamCaptureImplicit = 906,
    hipErrorUnknown = 999
} hipError_t;

typedef struct twe_device {
    char name[24];
    const twe_arch *arch;
    int units;
} twe_device;

const twe_device *twe_current_device(void);

/* Every call of the interface is `return TWE_CALL(work)`, which takes the lock, may fail on purpose in place of doing
 * the work, and records the error. */
#define TWE_CALL(work) twe_end_call(twe_begin_call(__func__) ? (work) : hipErrorUnknown)
bool twe_begin_call(const char *function);
hipError_t twe_end_call(hipError_t error);

/* Counts the allocations, modules, events, streams and graphs that are alive. */
void *twe_count_created(void *object);
void twe_count_destroyed(void);

/* Whether a call that allocates, frees or waits is an error now, because a stream is being captured. If so, it has
 * invalidated the capture. */
bool twe_capture_forbids(void);

/* For work on a stream. The default one would join the capture of any blocking stream, in every mode. */
hipError_t twe_check_stream(const void *handle);

/* Runs the launch, or records it if the stream is being captured. */
hipError_t twe_submit(void *handle, const twe_launch *launch);

/* For tests. After twe_fail_call(n), the nth call from now fails; 0 means none. twe_failed_call names it once it has.
 */
void twe_fail_call(long nth);
const char *twe_failed_call(void);
long twe_live_objects(void);

#endif
