/* AMD GPUs, through HIP's module API. */
#include "backend/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "hip/runtime.h"

/* Some runtimes drop the blocks past these limits without an error. */
#define MAX_THREADS_ALONG_X UINT32_MAX
enum { MAX_BLOCKS_ALONG_Y_OR_Z = 2097151 };

static tw_status count_devices(int *count) {
    TWI_TRY(twi_hip_load());
    const int error = twi_hip.hipGetDeviceCount(count);
    if (twi_hip_succeeded(error)) return TW_OK;
    if (error == TWI_HIP_NO_DEVICE)
        return twi_fail(TW_ERROR_NO_DEVICE, "the HIP runtime finds no AMD GPU; it is %s", twi_hip.description);
    return twi_fail(TW_ERROR_NO_DEVICE, "the HIP runtime could not start: %s (%d); it is %s",
                    twi_hip.hipGetErrorName(error), error, twi_hip.description);
}

static tw_status describe_names(int ordinal, twi_target *target) {
    _Alignas(max_align_t) char properties[TWI_HIP_PROPERTIES_ROOM] = {0};
    TWI_TRY(TWI_HIP_CALL(hipGetDeviceProperties, properties, ordinal));
    const char *arch = properties + twi_hip.arch_offset; /* "gfx90a:sramecc+:xnack-" */
    (void)snprintf(target->arches[0], sizeof target->arches[0], "%.*s", (int)strcspn(arch, ":"), arch);
    (void)snprintf(target->model, sizeof target->model, "%.*s", (int)sizeof target->model - 1,
                   *properties ? properties : target->arches[0]);
    return TW_OK;
}

/* On RDNA, HIP counts workgroup processors, which are pairs of compute units, unless its variable says not to. gfx125x
 * has RDNA's waves but no such pairs. */
static bool counts_pairs_of_units(const char *arch, int wave_size) {
    const char *mode = getenv("GPU_ENABLE_WGP_MODE");
    if (mode && strcmp(mode, "true") != 0 && strtol(mode, NULL, 10) == 0) return false;
    return wave_size == 32 && strncmp(arch, "gfx125", strlen("gfx125")) != 0;
}

static tw_status describe(int ordinal, twi_target *target) {
    int multiprocessors = 0, wave_size = 0, clock_khz = 0;
    size_t memory_bytes = 0;
    TWI_TRY(describe_names(ordinal, target));
    TWI_TRY(TWI_HIP_CALL(hipDeviceGetAttribute, &multiprocessors, TWI_HIP_MULTIPROCESSORS, ordinal));
    TWI_TRY(TWI_HIP_CALL(hipDeviceGetAttribute, &wave_size, TWI_HIP_WAVE_SIZE, ordinal));
    TWI_TRY(TWI_HIP_CALL(hipDeviceGetAttribute, &clock_khz, TWI_HIP_CLOCK_KHZ, ordinal));
    TWI_TRY(TWI_HIP_CALL(hipDeviceGetAttribute, &target->shared_bytes, TWI_HIP_SHARED_BYTES, ordinal));
    TWI_TRY(TWI_HIP_CALL(hipDeviceTotalMem, &memory_bytes, ordinal));
    if (!twi_hip_succeeded(twi_hip.hipDeviceGetAttribute(&target->chiplets, TWI_HIP_CHIPLETS, ordinal)))
        target->chiplets = 0;

    target->units = counts_pairs_of_units(target->arches[0], wave_size) ? 2 * multiprocessors : multiprocessors;
    target->clock_hz = 1e3 * clock_khz;
    target->memory_bytes = (int64_t)memory_bytes;
    return TW_OK;
}

static tw_status enter(int ordinal, intptr_t *previous) {
    int current = 0;
    TWI_TRY(TWI_HIP_CALL(hipGetDevice, &current));
    *previous = current;
    return current == ordinal ? TW_OK : TWI_HIP_CALL(hipSetDevice, ordinal);
}

static void leave(int ordinal, intptr_t previous) {
    if (previous != ordinal) (void)twi_hip_succeeded(twi_hip.hipSetDevice((int)previous));
}

static void exchange_capture_mode(int *mode) {
    if (twi_hip.hipThreadExchangeStreamCaptureMode)
        (void)twi_hip_succeeded(twi_hip.hipThreadExchangeStreamCaptureMode(mode));
}

/* To the end of the block. Allocating, freeing or waiting would otherwise invalidate a graph that this thread, or any
 * other, is capturing. */
#define RELAX_CAPTURE()                                                                 \
    __attribute__((cleanup(exchange_capture_mode))) int mode = TWI_HIP_CAPTURE_RELAXED; \
    exchange_capture_mode(&mode)

static tw_status allocate(size_t bytes, void **memory) {
    RELAX_CAPTURE();
    const tw_status status = TWI_HIP_CALL(hipMalloc, memory, bytes);
    if (status != TW_ERROR_MEMORY) return status;
    return twi_fail(status, "out of device memory: %zu bytes could not be allocated", bytes);
}

static void release(void *memory) {
    RELAX_CAPTURE();
    (void)twi_hip_succeeded(twi_hip.hipFree(memory));
}

static tw_status copy(void *to, const void *from, size_t bytes, void *stream) {
    RELAX_CAPTURE();
    return TWI_HIP_CALL(hipMemcpyAsync, to, from, bytes, TWI_HIP_COPY_ANY, stream);
}

static tw_status synchronize(void *stream) {
    RELAX_CAPTURE();
    return TWI_HIP_CALL(hipStreamSynchronize, stream);
}

static tw_status stream_create(void **stream) {
    return TWI_HIP_CALL(hipStreamCreateWithFlags, stream, TWI_HIP_NON_BLOCKING);
}

static void stream_destroy(void *stream) {
    RELAX_CAPTURE();
    (void)twi_hip_succeeded(twi_hip.hipStreamDestroy(stream));
}

static bool is_capturing(void *stream) {
    int capture_status = TWI_HIP_NOT_CAPTURING;
    const int error = twi_hip.hipStreamIsCapturing(stream, &capture_status);
    return twi_hip_succeeded(error) ? capture_status != TWI_HIP_NOT_CAPTURING : error == TWI_HIP_CAPTURE_IMPLICIT;
}

static tw_status event_create(void **event) { return TWI_HIP_CALL(hipEventCreate, event); }

static tw_status event_record(void *event, void *stream) { return TWI_HIP_CALL(hipEventRecord, event, stream); }

static tw_status event_elapsed(void *start, void *stop, double *seconds) {
    float milliseconds = 0;
    RELAX_CAPTURE();
    TWI_TRY(TWI_HIP_CALL(hipEventSynchronize, stop));
    TWI_TRY(TWI_HIP_CALL(hipEventElapsedTime, &milliseconds, start, stop));
    *seconds = 1e-3 * milliseconds;
    return TW_OK;
}

static void event_destroy(void *event) { (void)twi_hip_succeeded(twi_hip.hipEventDestroy(event)); }

static void unload(const twi_code *code) {
    RELAX_CAPTURE();
    (void)twi_hip_succeeded(twi_hip.hipModuleUnload(code->module));
}

static tw_status load_module(const struct tw_instance *instance, twi_code *code) {
    RELAX_CAPTURE();
    TWI_TRY(TWI_HIP_CALL(hipModuleLoadData, &code->module, instance->code));
    tw_status status = TW_OK;
    for (int i = 0; i < TWI_MAX_ENTRY_POINTS && instance->entry_points[i] && status == TW_OK; i++)
        status = TWI_HIP_CALL(hipModuleGetFunction, &code->kernel[i], code->module, instance->entry_points[i]);
    if (status != TW_OK) unload(code);
    return status;
}

static tw_status load(int ordinal, const struct tw_instance *instance, twi_code *code) {
    (void)ordinal;
    const tw_status status = load_module(instance, code);
    if (status == TW_OK) return TW_OK;
    int version = 0;
    (void)twi_hip_succeeded(twi_hip.hipRuntimeGetVersion(&version));
    return twi_fail(status, "%s could not be loaded by HIP runtime %d.%d: %s", instance->name,
                    version / TWI_HIP_VERSION_MAJOR_UNIT,
                    version % TWI_HIP_VERSION_MAJOR_UNIT / TWI_HIP_VERSION_MINOR_UNIT, tw_last_error());
}

static tw_status launch(const twi_dispatch *dispatch, void *stream) {
    const uint32_t *grid = dispatch->grid;
    if ((uint64_t)grid[0] * dispatch->threads > MAX_THREADS_ALONG_X || grid[1] > MAX_BLOCKS_ALONG_Y_OR_Z ||
        grid[2] > MAX_BLOCKS_ALONG_Y_OR_Z)
        return twi_fail(TW_ERROR_UNSUPPORTED,
                        "a grid of %" PRIu32 " x %" PRIu32 " x %" PRIu32 " blocks of %" PRIu32
                        " threads is more than HIP can launch",
                        grid[0], grid[1], grid[2], dispatch->threads);
    size_t bytes = dispatch->argument_bytes;
    void *extra[] = {TWI_HIP_ARGUMENT_BUFFER, (void *)dispatch->arguments, TWI_HIP_ARGUMENT_BYTES, &bytes,
                     TWI_HIP_ARGUMENT_END};
    return TWI_HIP_CALL(hipModuleLaunchKernel, dispatch->kernel, grid[0], grid[1], grid[2], dispatch->threads, 1, 1,
                        dispatch->shared_bytes, stream, NULL, extra);
}

const twi_backend twi_hip_backend = {
    .name = "hip",
    .count = count_devices,
    .describe = describe,
    .enter = enter,
    .leave = leave,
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
