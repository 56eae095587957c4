/* NVIDIA GPUs, through the driver API. */
#include "backend/backend.h"

#include <stdio.h>

#include "base/error.h"
#include "cuda/context.h"
#include "cuda/driver.h"

/* The share of the memory bus's peak that a good copy kernel reaches. */
static const double REACHABLE_BANDWIDTH = 0.9;

/* 0 if the driver does not say. */
static int attribute(int device, int which) {
    int value = 0;
    return twi_cuda.device_attribute(&value, which, device) == TWI_CUDA_SUCCESS ? value : 0;
}

static tw_status count_devices(int *count) {
    TWI_TRY(twi_cuda_load_driver());
    return twi_cuda_check(twi_cuda.device_count(count), "count NVIDIA GPUs");
}

/* sm_90a code runs on compute capability 9.0 alone, and sm_80 code on 8.0 and everything since. */
static void list_arches(int device, twi_target *target) {
    const int capability = 10 * attribute(device, TWI_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                           attribute(device, TWI_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    snprintf(target->arches[0], sizeof target->arches[0], "sm_%d%s", capability, capability == 90 ? "a" : "");
    if (capability > 80) snprintf(target->arches[1], sizeof target->arches[1], "sm_80");
}

static tw_status describe(int ordinal, twi_target *target) {
    int device = 0;
    size_t memory_bytes = 0;
    TWI_TRY(twi_cuda_check(twi_cuda.device(&device, ordinal), "find the GPU"));
    TWI_TRY(twi_cuda_check(twi_cuda.device_name(target->model, sizeof target->model - 1, device), "name the GPU"));
    TWI_TRY(twi_cuda_check(twi_cuda.device_memory(&memory_bytes, device), "read the GPU's memory size"));
    list_arches(device, target);
    target->units = attribute(device, TWI_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    target->chiplets = 1;
    target->shared_bytes = attribute(device, TWI_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    target->cache_bytes = attribute(device, TWI_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    target->memory_bytes = (int64_t)memory_bytes;
    target->clock_hz = 1e3 * attribute(device, TWI_CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
    const double transfers_per_second = 2e3 * attribute(device, TWI_CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    const double bus_bytes = attribute(device, TWI_CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8.0;
    target->figures[TWI_MEMORY_BANDWIDTH] = REACHABLE_BANDWIDTH * transfers_per_second * bus_bytes;
    return TW_OK;
}

static void exchange_capture_mode(int *mode) { twi_cuda.exchange_capture_mode(mode); }

/* To the end of the block. Allocating, loading or waiting would otherwise invalidate a graph that this thread, or any
 * other, is capturing. */
#define RELAX_CAPTURE()                                                                            \
    __attribute__((cleanup(exchange_capture_mode))) int mode = TWI_CU_STREAM_CAPTURE_MODE_RELAXED; \
    exchange_capture_mode(&mode)

static tw_status allocate(size_t bytes, void **memory) {
    RELAX_CAPTURE();
    const tw_status status = twi_cuda_check(twi_cuda.alloc(memory, bytes), "allocate GPU memory");
    return status == TW_ERROR_MEMORY ? twi_fail(status, "the GPU has no room for %zu bytes", bytes) : status;
}

static void release(void *memory) {
    RELAX_CAPTURE();
    twi_cuda.free(memory);
}

static tw_status copy(void *to, const void *from, size_t bytes, void *stream) {
    RELAX_CAPTURE();
    return twi_cuda_check(twi_cuda.copy(to, from, bytes, stream), "copy memory");
}

static tw_status synchronize(void *stream) {
    RELAX_CAPTURE();
    return twi_cuda_check(twi_cuda.synchronize(stream), "finish the stream's work");
}

static tw_status stream_create(void **stream) {
    RELAX_CAPTURE();
    return twi_cuda_check(twi_cuda.stream_create(stream, TWI_CU_STREAM_NON_BLOCKING), "create a stream");
}

static void stream_destroy(void *stream) {
    RELAX_CAPTURE();
    twi_cuda.stream_destroy(stream);
}

/* The query fails on the default stream while a blocking stream is captured, and timing there would spoil that too. */
static bool is_capturing(void *stream) {
    int status = TWI_CU_STREAM_CAPTURE_STATUS_NONE;
    return twi_cuda.is_capturing(stream, &status) != TWI_CUDA_SUCCESS || status != TWI_CU_STREAM_CAPTURE_STATUS_NONE;
}

static tw_status event_create(void **event) {
    return twi_cuda_check(twi_cuda.event_create(event, 0), "create an event");
}

static tw_status event_record(void *event, void *stream) {
    return twi_cuda_check(twi_cuda.event_record(event, stream), "record an event");
}

static tw_status event_elapsed(void *start, void *stop, double *seconds) {
    float milliseconds = 0;
    RELAX_CAPTURE();
    TWI_TRY(twi_cuda_check(twi_cuda.event_synchronize(stop), "finish the timed work"));
    TWI_TRY(twi_cuda_check(twi_cuda.event_elapsed(&milliseconds, start, stop), "read the timer"));
    *seconds = 1e-3 * milliseconds;
    return TW_OK;
}

static void event_destroy(void *event) { twi_cuda.event_destroy(event); }

static tw_status load_module(const struct tw_instance *instance, void **module) {
    const int result = twi_cuda.load_module(module, instance->code);
    const tw_status status = twi_cuda_check(result, "load a kernel");
    if (result != TWI_CUDA_ERROR_INVALID_IMAGE && result != TWI_CUDA_ERROR_NO_BINARY_FOR_GPU &&
        result != TWI_CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
        return status;
    int version = 0;
    twi_cuda.driver_version(&version);
    return twi_fail(status, "%s; the driver is for CUDA %d.%d, and the nvcc that built %s may be newer",
                    tw_last_error(), version / 1000, version % 1000 / 10, instance->name);
}

/* A kernel gets more than 48 KiB of dynamic shared memory only if it asks. */
static tw_status allow_all_shared_memory(int device, void *kernel) {
    int static_bytes = 0;
    TWI_TRY(
        twi_cuda_check(twi_cuda.get_kernel_attribute(&static_bytes, TWI_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel),
                       "read a kernel's shared memory size"));
    const int bytes = attribute(device, TWI_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) - static_bytes;
    return twi_cuda_check(
        twi_cuda.set_kernel_attribute(kernel, TWI_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes),
        "raise a kernel's shared memory limit");
}

static tw_status find_kernels(int device, const struct tw_instance *instance, twi_code *code) {
    for (int i = 0; i < TWI_MAX_ENTRY_POINTS && instance->entry_points[i]; i++) {
        TWI_TRY(twi_cuda_check(twi_cuda.find_kernel(&code->kernel[i], code->module, instance->entry_points[i]),
                               "find a kernel in its code object"));
        TWI_TRY(allow_all_shared_memory(device, code->kernel[i]));
    }
    return TW_OK;
}

static tw_status load(int ordinal, const struct tw_instance *instance, twi_code *code) {
    RELAX_CAPTURE();
    TWI_TRY(load_module(instance, &code->module));
    const tw_status status = find_kernels(twi_cuda_devices[ordinal].handle, instance, code);
    if (status != TW_OK) twi_cuda.unload_module(code->module);
    return status;
}

static void unload(const twi_code *code) {
    RELAX_CAPTURE();
    twi_cuda.unload_module(code->module);
}

static tw_status refuse_cluster(uint32_t blocks) {
    return twi_fail(TW_ERROR_UNSUPPORTED, "the stream's context cannot schedule a cluster of %" PRIu32 " blocks",
                    blocks);
}

static tw_status launch(const twi_dispatch *dispatch, void *stream) {
    if (!twi_cuda_takes_cluster(stream, dispatch->cluster)) return refuse_cluster(dispatch->cluster);
    twi_cuda_launch_attribute attributes[2];
    twi_cuda_launch_config config = {.grid = {dispatch->grid[0], dispatch->grid[1], dispatch->grid[2]},
                                     .block = {dispatch->threads, 1, 1},
                                     .shared_bytes = dispatch->shared_bytes,
                                     .stream = stream,
                                     .attributes = attributes};
    if (dispatch->cluster > 1)
        attributes[config.attribute_count++] = (twi_cuda_launch_attribute){
            .id = TWI_CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.cluster = {dispatch->cluster, 1, 1}};
    if (dispatch->overlap)
        attributes[config.attribute_count++] = (twi_cuda_launch_attribute){
            .id = TWI_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, .value.allowed = 1};
    void *arguments[] = {(void *)dispatch->arguments};
    const int result = twi_cuda.launch(&config, dispatch->kernel, arguments, NULL);
    if (result == TWI_CUDA_ERROR_INVALID_CLUSTER_SIZE) return refuse_cluster(dispatch->cluster);
    return twi_cuda_check(result, "launch a kernel");
}

const twi_backend twi_cuda_backend = {
    .name = "cuda",
    .count = count_devices,
    .describe = describe,
    .open = twi_cuda_open,
    .close = twi_cuda_close,
    .enter = twi_cuda_enter,
    .leave = twi_cuda_leave,
    .narrow = twi_cuda_narrow,
    .alloc = allocate,
    .free = release,
    .copy = copy,
    .synchronize = synchronize,
    .is_capturing = is_capturing,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .event_create = event_create,
    .event_record = event_record,
    .event_elapsed = event_elapsed,
    .event_destroy = event_destroy,
    .load = load,
    .unload = unload,
    .launch = launch,
};
