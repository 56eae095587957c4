/* What a device holds: memory, timers and loaded code. */
#include <stdlib.h>

#include "base/dtype.h"
#include "base/process.h"
#include "device/device.h"

/* Returns the status of `call`, made while the device is current. */
#define RETURN_ON_DEVICE(device, call)                \
    do {                                              \
        intptr_t previous;                            \
        TWI_TRY(twi_device_enter(device, &previous)); \
        const tw_status result = (call);              \
        twi_device_leave(device, previous);           \
        return result;                                \
    } while (0)

tw_status tw_device_alloc(tw_device *device, size_t bytes, void **memory) {
    TWI_CLEAR_RESULT(memory);
    RETURN_ON_DEVICE(device, bytes ? device->backend->alloc(bytes, memory) : TW_OK);
}

void tw_device_free(tw_device *device, void *memory) {
    intptr_t previous;
    if (!memory || twi_device_enter(device, &previous) != TW_OK) return;
    device->backend->free(memory);
    twi_device_leave(device, previous);
}

static tw_status copy_and_wait(const twi_backend *backend, void *to, const void *from, size_t bytes, void *stream) {
    if (bytes == 0) return TW_OK;
    if (!to || !from) return twi_fail_null(to ? "the copy's source" : "the copy's destination");
    TWI_TRY(backend->copy(to, from, bytes, stream));
    return backend->synchronize(stream);
}

tw_status tw_device_copy(tw_device *device, void *to, const void *from, size_t bytes, void *stream) {
    RETURN_ON_DEVICE(device, copy_and_wait(device->backend, to, from, bytes, stream));
}

tw_status tw_device_synchronize(tw_device *device, void *stream) {
    RETURN_ON_DEVICE(device, device->backend->synchronize(stream));
}

struct tw_timer {
    tw_device *device;
    void *start, *stop;
    bool running;
};

static tw_status create_event(tw_device *device, void **event) {
    RETURN_ON_DEVICE(device, device->backend->event_create(event));
}

tw_status tw_timer_create(tw_device *device, tw_timer **timer) {
    TWI_CLEAR_RESULT(timer);
    if (!device) return twi_fail_null("device");
    tw_timer *made = calloc(1, sizeof *made);
    if (!made) return twi_fail_memory();
    made->device = device;
    twi_device_retain(device);
    tw_status status = create_event(device, &made->start);
    if (status == TW_OK) status = create_event(device, &made->stop);
    if (status == TW_OK) *timer = made;
    else tw_timer_destroy(made);
    return status;
}

tw_status tw_timer_start(tw_timer *timer, void *stream) {
    if (!timer) return twi_fail_null("timer");
    timer->running = true;
    RETURN_ON_DEVICE(timer->device, timer->device->backend->event_record(timer->start, stream));
}

static tw_status stop_timer(const tw_timer *timer, void *stream, double *seconds) {
    TWI_TRY(timer->device->backend->event_record(timer->stop, stream));
    return timer->device->backend->event_elapsed(timer->start, timer->stop, seconds);
}

tw_status tw_timer_stop(tw_timer *timer, void *stream, double *seconds) {
    if (!timer || !seconds) return twi_fail_null(timer ? "seconds" : "timer");
    if (!timer->running) return twi_fail(TW_ERROR_ARGUMENT, "the timer was never started");
    RETURN_ON_DEVICE(timer->device, stop_timer(timer, stream, seconds));
}

void tw_timer_destroy(tw_timer *timer) {
    if (!timer) return;
    intptr_t previous;
    if (timer->start && twi_device_enter(timer->device, &previous) == TW_OK) {
        timer->device->backend->event_destroy(timer->start);
        if (timer->stop) timer->device->backend->event_destroy(timer->stop);
        twi_device_leave(timer->device, previous);
    }
    tw_device_close(timer->device);
    free(timer);
}

static tw_status load_fresh(tw_device *device, const struct tw_instance *instance, twi_code *code) {
    RETURN_ON_DEVICE(device, device->backend->load(device->native, instance, code));
}

static tw_status load_locked(tw_device *device, const struct tw_instance *instance, const twi_code **code) {
    const twi_arch_table *table = device->tables[0];
    if (!device->code) device->code = calloc(table->count, sizeof *device->code);
    if (!device->code) return twi_fail_memory();
    twi_code *slot = &device->code[instance - table->instances];
    if (!slot->module) {
        twi_code loaded = {0};
        TWI_TRY(load_fresh(device, instance, &loaded));
        *slot = loaded;
    }
    *code = slot;
    return TW_OK;
}

tw_status twi_device_load(tw_device *device, const struct tw_instance *instance, const twi_code **code) {
    *code = NULL;
    if (device->kind == TWI_CPU) return TW_OK;
    twi_lock(TWI_DEVICE_LOCK);
    const tw_status status = load_locked(device, instance, code);
    twi_unlock(TWI_DEVICE_LOCK);
    return status;
}

static const struct ones {
    _Alignas(16) double f64[2];
    _Alignas(16) float f32[2];
    _Alignas(16) int32_t i32;
} host_ones = {{1, 0}, {1, 0}, 1};

/* Any stream of the caller's, and so the default one, may be part of a capture. */
static tw_status copy_on_own_stream(const twi_backend *backend, void *to, const void *from, size_t bytes) {
    void *stream = NULL;
    if (backend->stream_create) TWI_TRY(backend->stream_create(&stream));
    const tw_status status = copy_and_wait(backend, to, from, bytes, stream);
    if (stream) backend->stream_destroy(stream);
    return status;
}

static tw_status fill_ones(tw_device *device, void *ones) {
    RETURN_ON_DEVICE(device, copy_on_own_stream(device->backend, ones, &host_ones, sizeof host_ones));
}

static tw_status upload_ones(tw_device *device) {
    void *ones;
    TWI_TRY(tw_device_alloc(device, sizeof host_ones, &ones));
    const tw_status status = fill_ones(device, ones);
    if (status == TW_OK) device->ones = ones;
    else tw_device_free(device, ones);
    return status;
}

tw_status twi_device_one(tw_device *device, tw_dtype dtype, void **one) {
    twi_lock(TWI_DEVICE_LOCK);
    const tw_status status = device->ones ? TW_OK : upload_ones(device);
    struct ones *ones = device->ones;
    twi_unlock(TWI_DEVICE_LOCK);
    TWI_TRY(status);
    if (dtype == TW_I32) *one = &ones->i32;
    else if (twi_real_part(dtype) == TW_F64) *one = ones->f64;
    else *one = ones->f32;
    return TW_OK;
}
