/* What every call goes through: the lock, planned failures, the last error and the count of live objects. */
#include <pthread.h>

#include "double.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long calls_until_failure, live_objects;
static const char *failed_call;
static _Thread_local hipError_t last_error;

bool twe_begin_call(const char *function) {
    pthread_mutex_lock(&lock);
    if (calls_until_failure == 0 || --calls_until_failure > 0) return true;
    failed_call = function;
    return false;
}

hipError_t twe_end_call(hipError_t error) {
    pthread_mutex_unlock(&lock);
    if (error != hipSuccess) last_error = error;
    return error;
}

void twe_fail_call(long nth) {
    calls_until_failure = nth;
    failed_call = NULL;
}

const char *twe_failed_call(void) { return failed_call; }

void *twe_count_created(void *object) {
    live_objects += object != NULL;
    return object;
}

void twe_count_destroyed(void) { live_objects--; }

long twe_live_objects(void) { return live_objects; }

hipError_t hipGetLastError(void) {
    const hipError_t error = last_error;
    last_error = hipSuccess;
    return error;
}

const char *hipGetErrorName(hipError_t error) {
#define NAME(error) \
    case error: return #error
    switch (error) {
        NAME(hipSuccess);
        NAME(hipErrorInvalidValue);
        NAME(hipErrorOutOfMemory);
        NAME(hipErrorInvalidConfiguration);
        NAME(hipErrorNoDevice);
        NAME(hipErrorInvalidDevice);
        NAME(hipErrorInvalidImage);
        NAME(hipErrorInvalidHandle);
        NAME(hipErrorNotFound);
        NAME(hipErrorLaunchFailure);
        NAME(hipErrorStreamCaptureUnsupported);
    default: return "hipErrorUnknown";
    }
}
