#include "cuda/context.h"

#include "base/arith.h"
#include "base/error.h"
#include "cuda/driver.h"

/* The handles up to this one name the current context's default streams. Asking the legacy one for its context would
 * end the capture of a blocking stream. */
#define PER_THREAD_STREAM ((void *)2)

twi_cuda_device twi_cuda_devices[TWI_MAX_ORDINALS];

tw_status twi_cuda_open(int ordinal) {
    twi_cuda_device *device = &twi_cuda_devices[ordinal];
    void *primary = NULL;
    TWI_TRY(twi_cuda_check(twi_cuda.device(&device->handle, ordinal), "find the GPU"));
    TWI_TRY(twi_cuda_check(twi_cuda.retain_context(&primary, device->handle), "open the GPU's context"));
    device->primary = primary;
    return TW_OK;
}

void twi_cuda_close(int ordinal) { twi_cuda.release_context(twi_cuda_devices[ordinal].handle); }

/* The driver answers only for the legacy stream. That is safe, since a green context has no blocking streams. */
static bool is_green_context_current(int device) {
    int current = -1;
    void *green = NULL;
    return twi_cuda.stream_green_context && twi_cuda.context_device(&current) == TWI_CUDA_SUCCESS &&
           current == device && twi_cuda.stream_green_context(NULL, &green) == TWI_CUDA_SUCCESS && green;
}

/* A green context stays current, since the default stream is then its own. */
tw_status twi_cuda_enter(int ordinal, intptr_t *previous) {
    const twi_cuda_device *device = &twi_cuda_devices[ordinal];
    void *current = NULL;
    TWI_TRY(twi_cuda_check(twi_cuda.get_context(&current), "read this thread's CUDA context"));
    *previous = (intptr_t)current;
    if (current == device->primary || (current && is_green_context_current(device->handle))) return TW_OK;
    return twi_cuda_check(twi_cuda.set_context(device->primary), "make the GPU current");
}

void twi_cuda_leave(int ordinal, intptr_t previous) {
    void *handle = (void *)previous; /* NOLINT(performance-no-int-to-ptr): it was a pointer in `enter` */
    if (handle != twi_cuda_devices[ordinal].primary) twi_cuda.set_context(handle);
}

/* False for a stream of a primary context, whose multiprocessors the device's attributes count, under MPS and MIG too.
 */
static bool find_partition(void *stream, twi_cuda_resource *partition) {
    void *context = NULL;
    if (!twi_cuda.context_resource) return false;
    const bool is_default = (uintptr_t)stream <= (uintptr_t)PER_THREAD_STREAM;
    if ((is_default ? twi_cuda.get_context(&context) : twi_cuda.stream_context(stream, &context)) != TWI_CUDA_SUCCESS)
        return false;
    for (int i = 0; i < TWI_MAX_ORDINALS; i++)
        if (twi_cuda_devices[i].primary == context) return false;
    *partition = (twi_cuda_resource){0};
    if (twi_cuda.context_resource(context, partition, TWI_CU_DEV_RESOURCE_TYPE_SM) != TWI_CUDA_SUCCESS) return false;
    if (partition->coscheduled < TWI_CUDA_SMALLEST_GROUP) partition->coscheduled = TWI_CUDA_SMALLEST_GROUP;
    return partition->count > 0;
}

void twi_cuda_narrow(void *stream, twi_target *target) {
    twi_cuda_resource partition;
    if (!find_partition(stream, &partition)) return;
    target->units = (int)twi_min(target->units, partition.count);
    target->max_cluster = (int)partition.coscheduled;
}

bool twi_cuda_takes_cluster(void *stream, uint32_t blocks) {
    twi_cuda_resource partition;
    return blocks <= TWI_CUDA_SMALLEST_GROUP || !find_partition(stream, &partition) ||
           blocks <= twi_min(partition.coscheduled, partition.count);
}
