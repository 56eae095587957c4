/* Finding, opening and closing devices. Each has one handle, which lasts as long as the process. */
#include "device/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "base/text.h"

static const twi_backend *const backends[TWI_BACKENDS] = {
    [TWI_CPU] = &twi_cpu_backend, [TWI_HIP] = &twi_hip_backend, [TWI_CUDA] = &twi_cuda_backend};

static tw_device *devices[TWI_BACKENDS][TWI_MAX_ORDINALS];

static tw_status count_devices(twi_backend_kind kind, int *count) {
    const tw_status status = backends[kind]->count(count);
    if (status != TW_OK) *count = 0;
    if (*count > TWI_MAX_ORDINALS) *count = TWI_MAX_ORDINALS;
    return status;
}

/* With the lock held. A device that is not open is described afresh, since an earlier failure may have passed. */
static tw_status find_device(twi_backend_kind kind, int ordinal, tw_device **device) {
    tw_device **slot = &devices[kind][ordinal];
    if (!*slot) *slot = calloc(1, sizeof **slot);
    if (!*slot) return twi_fail_memory();
    *device = *slot;
    if ((*device)->references > 0) return TW_OK;
    tw_device fresh;
    memset(&fresh, 0, sizeof fresh);
    fresh.backend = backends[kind];
    fresh.kind = kind;
    fresh.ordinal = ordinal;
    if (kind == TWI_CPU) snprintf(fresh.id, sizeof fresh.id, "cpu");
    else snprintf(fresh.id, sizeof fresh.id, "%s:%d", fresh.backend->name, ordinal);
    twi_describe_device(&fresh);
    const size_t facts = offsetof(tw_device, references);
    if (memcmp(*device, &fresh, facts) != 0) memcpy(*device, &fresh, facts); /* another thread may be reading them */
    return TW_OK;
}

static tw_status check_not_inherited(const tw_device *device) {
    if (device->kind == TWI_CPU || device->fork_depth == twi_fork_depth()) return TW_OK;
    return twi_fail(TW_ERROR_NO_DEVICE, "%s was opened before this process forked, and a GPU does not survive fork",
                    device->id);
}

static tw_status open_device(twi_backend_kind kind, int ordinal, tw_device **opened) {
    TWI_LOCK(TWI_DEVICE_LOCK);
    tw_device *device;
    TWI_TRY(find_device(kind, ordinal, &device));
    if (device->unusable.text[0])
        return twi_fail(TW_ERROR_UNSUPPORTED, "%s (%s) cannot be used: %s", device->id, device->target.model,
                        device->unusable.text);
    if (device->references == 0) {
        if (backends[kind]->open) TWI_TRY(backends[kind]->open(ordinal));
        device->fork_depth = twi_fork_depth();
    }
    TWI_TRY(check_not_inherited(device));
    device->references++;
    *opened = device;
    return TW_OK;
}

static bool has_instances_for(twi_backend_kind kind) {
    for (int t = 0; twi_table_at(t); t++)
        if (twi_table_at(t)->arch->backend == kind) return true;
    return false;
}

static tw_status open_default(tw_device **device) {
    for (twi_backend_kind kind = TWI_HIP; kind < TWI_BACKENDS; kind++) {
        int count = 0;
        if (has_instances_for(kind)) count_devices(kind, &count);
        for (int ordinal = 0; ordinal < count; ordinal++)
            if (open_device(kind, ordinal, device) == TW_OK) return TW_OK;
    }
    return open_device(TWI_CPU, 0, device);
}

tw_status tw_device_open(const char *id, tw_device **device) {
    TWI_CLEAR_RESULT(device);
    TWI_TRY(twi_open_catalog());
    if (!id) return open_default(device);
    const size_t length = strcspn(id, ":");
    const char *number = id[length] ? id + length + 1 : "0";
    const size_t digits = strspn(number, "0123456789");
    for (twi_backend_kind kind = TWI_CPU; kind < TWI_BACKENDS; kind++) {
        if (!twi_is_word(id, length, backends[kind]->name) || digits == 0 || number[digits]) continue;
        int count;
        TWI_TRY(count_devices(kind, &count));
        const long ordinal = strtol(number, NULL, 10);
        if (ordinal >= count)
            return twi_fail(TW_ERROR_NO_DEVICE, "there is no %.40s: this process sees %d %s device%s", id, count,
                            backends[kind]->name, count == 1 ? "" : "s");
        return open_device(kind, (int)ordinal, device);
    }
    return twi_fail(TW_ERROR_NOT_FOUND, "'%.40s' is not a device; use cpu, hip:N or cuda:N", id);
}

tw_status tw_device_open_arch(const char *arch, tw_device **device) {
    TWI_CLEAR_RESULT(device);
    if (!arch) return twi_fail_null("arch");
    const twi_arch *found;
    TWI_TRY(twi_find_arch(arch, &found));
    *device = calloc(1, sizeof **device);
    if (!*device) return twi_fail_memory();
    twi_describe_stand_in(*device, found);
    (*device)->references = 1;
    return TW_OK;
}

void twi_device_retain(tw_device *device) {
    TWI_LOCK(TWI_DEVICE_LOCK);
    device->references++;
}

static void unload_all(tw_device *device) {
    TWI_DEVICE_SCOPE(scope);
    if (twi_device_enter(device, &scope) != TW_OK) return;
    for (int t = 0; t < device->table_count; t++)
        for (size_t i = 0; device->code[t] && i < device->tables[t]->count; i++)
            if (device->code[t][i].module) device->backend->unload(&device->code[t][i]);
    if (device->ones) device->backend->free(device->ones);
}

static void shut(tw_device *device) {
    unload_all(device);
    if (device->backend->close && check_not_inherited(device) == TW_OK) device->backend->close(device->ordinal);
    for (int t = 0; t < device->table_count; t++) {
        free(device->code[t]);
        device->code[t] = NULL;
    }
    device->ones = NULL;
}

void tw_device_close(tw_device *device) {
    if (!device) return;
    TWI_LOCK(TWI_DEVICE_LOCK);
    if (device->references == 0 || --device->references > 0) return;
    if (device->backend) shut(device);
    else free(device);
}

tw_status twi_check_runnable(const tw_device *device) {
    if (!device) return twi_fail_null("device");
    if (!device->backend)
        return twi_fail(TW_ERROR_NO_DEVICE, "the stand-in for %s ranks instances, but cannot run them", device->id);
    return check_not_inherited(device);
}

tw_status twi_device_enter(tw_device *device, twi_device_scope *scope) {
    TWI_TRY(twi_check_runnable(device));
    if (!device->backend->enter) return TW_OK;
    TWI_TRY(device->backend->enter(device->ordinal, &scope->previous));
    scope->device = device;
    return TW_OK;
}

void twi_device_leave(const twi_device_scope *scope) {
    if (scope->device) scope->device->backend->leave(scope->device->ordinal, scope->previous);
}

void twi_device_narrow(tw_device *device, void *stream, twi_target *target) {
    TWI_DEVICE_SCOPE(scope);
    if (device->backend && device->backend->narrow && twi_device_enter(device, &scope) == TW_OK)
        device->backend->narrow(stream, target);
}

size_t tw_device_count(void) {
    size_t total = 0;
    for (twi_backend_kind kind = TWI_CPU; kind < TWI_BACKENDS; kind++) {
        int count;
        count_devices(kind, &count);
        total += (size_t)count;
    }
    return total;
}

tw_status tw_device_query(size_t index, tw_device_info *info) {
    TWI_TRY(twi_open_catalog());
    size_t ordinal = index;
    for (twi_backend_kind kind = TWI_CPU; kind < TWI_BACKENDS; kind++) {
        int count;
        count_devices(kind, &count);
        if (ordinal < (size_t)count) {
            tw_device *device;
            TWI_LOCK(TWI_DEVICE_LOCK);
            TWI_TRY(find_device(kind, (int)ordinal, &device));
            return tw_device_get_info(device, info);
        }
        ordinal -= (size_t)count;
    }
    return twi_fail(TW_ERROR_NO_DEVICE, "there is no device %zu: this process sees %zu", index, index - ordinal);
}
