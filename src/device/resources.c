/* What a device holds: memory, timers and loaded code. */
#include <stdlib.h>

#include "base/dtype.h"
#include "base/process.h"
#include "device/device.h"
#include "reference/numbers.h"

tw_status tw_device_alloc(tw_device *device, size_t bytes, void **memory) {
    TWI_CLEAR_RESULT(memory);
    TWI_ENTER(device);
    return bytes ? device->backend->alloc(bytes, memory) : TW_OK;
}

void tw_device_free(tw_device *device, void *memory) {
    TWI_DEVICE_SCOPE(scope);
    if (memory && twi_device_enter(device, &scope) == TW_OK) device->backend->free(memory);
}

tw_status twi_copy_and_wait(const twi_backend *backend, void *to, const void *from, size_t bytes, void *stream) {
    if (bytes == 0) return TW_OK;
    if (!to || !from) return twi_fail_null(to ? "the copy's source" : "the copy's destination");
    TWI_TRY(backend->copy(to, from, bytes, stream));
    return backend->synchronize(stream);
}

tw_status tw_device_copy(tw_device *device, void *to, const void *from, size_t bytes, void *stream) {
    TWI_ENTER(device);
    return twi_copy_and_wait(device->backend, to, from, bytes, stream);
}

tw_status tw_device_synchronize(tw_device *device, void *stream) {
    TWI_ENTER(device);
    return device->backend->synchronize(stream);
}

struct tw_timer {
    tw_device *device;
    void *start, *stop;
    bool running;
};

static tw_status create_events(tw_timer *timer) {
    TWI_ENTER(timer->device);
    TWI_TRY(timer->device->backend->event_create(&timer->start));
    return timer->device->backend->event_create(&timer->stop);
}

static void destroy_events(const tw_timer *timer) {
    TWI_DEVICE_SCOPE(scope);
    if (!timer->start || twi_device_enter(timer->device, &scope) != TW_OK) return;
    timer->device->backend->event_destroy(timer->start);
    if (timer->stop) timer->device->backend->event_destroy(timer->stop);
}

tw_status tw_timer_create(tw_device *device, tw_timer **timer) {
    TWI_CLEAR_RESULT(timer);
    if (!device) return twi_fail_null("device");
    tw_timer *made = calloc(1, sizeof *made);
    if (!made) return twi_fail_memory();
    made->device = device;
    twi_device_retain(device);
    const tw_status status = create_events(made);
    if (status == TW_OK) *timer = made;
    else tw_timer_destroy(made);
    return status;
}

tw_status tw_timer_start(tw_timer *timer, void *stream) {
    if (!timer) return twi_fail_null("timer");
    timer->running = true;
    TWI_ENTER(timer->device);
    return timer->device->backend->event_record(timer->start, stream);
}

tw_status tw_timer_stop(tw_timer *timer, void *stream, double *seconds) {
    if (!timer || !seconds) return twi_fail_null(timer ? "seconds" : "timer");
    if (!timer->running) return twi_fail(TW_ERROR_ARGUMENT, "the timer was never started");
    TWI_ENTER(timer->device);
    TWI_TRY(timer->device->backend->event_record(timer->stop, stream));
    return timer->device->backend->event_elapsed(timer->start, timer->stop, seconds);
}

void tw_timer_destroy(tw_timer *timer) {
    if (!timer) return;
    destroy_events(timer);
    tw_device_close(timer->device);
    free(timer);
}

tw_status twi_device_load(tw_device *device, const struct tw_instance *instance, const twi_code **code) {
    *code = NULL;
    if (device->kind == TWI_CPU) return TW_OK;
    TWI_LOCK(TWI_DEVICE_LOCK);
    int t = 0;
    while ((uintptr_t)instance - (uintptr_t)device->tables[t]->instances >= device->tables[t]->count * sizeof *instance)
        t++;
    const twi_arch_table *table = device->tables[t];
    if (!device->code[t]) device->code[t] = calloc(table->count, sizeof(twi_code));
    if (!device->code[t]) return twi_fail_memory();
    twi_code *slot = &device->code[t][instance - table->instances];
    if (!slot->module) {
        twi_code loaded = {0};
        TWI_ENTER(device);
        TWI_TRY(device->backend->load(device->ordinal, instance, &loaded));
        *slot = loaded;
    }
    *code = slot;
    return TW_OK;
}

enum { ONE_BYTES = 16 }; /* the room for each type's, which keeps them aligned */

/* Any stream of the caller's, and so the default one, may be part of a capture. */
static tw_status upload_ones(tw_device *device) {
    TWI_ENTER(device);
    const twi_backend *backend = device->backend;
    _Alignas(ONE_BYTES) char host_ones[TWK_DTYPES][ONE_BYTES] = {0};
    for (tw_dtype dtype = TW_F64; !twi_is_only_quantized(dtype); dtype++)
        twi_store_number(twi_storage(dtype), (tw_scalar){1, 0}, host_ones[dtype]);
    void *ones, *stream = NULL;
    TWI_TRY(backend->alloc(sizeof host_ones, &ones));
    tw_status status = backend->stream_create ? backend->stream_create(&stream) : TW_OK;
    if (status == TW_OK) {
        status = twi_copy_and_wait(backend, ones, host_ones, sizeof host_ones, stream);
        if (stream) backend->stream_destroy(stream);
    }
    if (status == TW_OK) device->ones = ones;
    else backend->free(ones);
    return status;
}

tw_status twi_device_one(tw_device *device, tw_dtype dtype, void **one) {
    TWI_LOCK(TWI_DEVICE_LOCK);
    if (!device->ones) TWI_TRY(upload_ones(device));
    *one = (char *)device->ones + (size_t)dtype * ONE_BYTES;
    return TW_OK;
}
