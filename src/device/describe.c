/* Matches a device with the arches that are built. */
#include <stdio.h>
#include <string.h>

#include "base/parallel.h"
#include "base/sized.h"
#include "base/text.h"
#include "device/device.h"

static const twi_arch_table *built_table(const char *arch) {
    for (int i = 0; twi_arch_tables[i]; i++)
        if (twi_is_word(arch, strlen(arch), twi_arch_tables[i]->arch->name)) return twi_arch_tables[i];
    return NULL;
}

static const char *known_arch(const char *arch) {
    for (int i = 0; twi_known_arches[i]; i++)
        if (twi_is_word(arch, strlen(arch), twi_known_arches[i])) return twi_known_arches[i];
    return NULL;
}

tw_status twi_find_table(const char *arch, const twi_arch_table **table) {
    *table = built_table(arch);
    if (*table) return TW_OK;
    const char *known = known_arch(arch);
    if (known)
        return twi_fail(TW_ERROR_NOT_FOUND, "this build has no instances for %s; configure with -DTW_ARCHS=%s", known,
                        known);
    char names[512];
    twi_text text = twi_text_in(names, sizeof names);
    for (int i = 0; twi_arch_tables[i]; i++) twi_append(&text, " %s", twi_arch_tables[i]->arch->name);
    return twi_fail(TW_ERROR_NOT_FOUND, "'%.40s' is not an arch; this build has%s", arch, names);
}

static void fill_from_arch(twi_target *target, const twi_arch *arch) {
    target->best_built = arch;
    if (!target->units) target->units = arch->units;
    if (!target->shared_bytes) target->shared_bytes = arch->shared_bytes;
    if (!target->cache_bytes) target->cache_bytes = arch->cache_bytes;
    if (target->clock_hz == 0) target->clock_hz = arch->clock_hz;
    for (twi_figure f = 0; f < TWI_FIGURES; f++) {
        const double pace = f >= TWI_UNIT_CACHE_BANDWIDTH ? target->clock_hz / arch->clock_hz : 1;
        if (target->figures[f] == 0) target->figures[f] = pace * arch->figures[f];
    }
    const double all_threads = target->units * target->figures[TWI_UNIT_MEMORY_BANDWIDTH];
    if (all_threads > 0 && all_threads < target->figures[TWI_MEMORY_BANDWIDTH])
        target->figures[TWI_MEMORY_BANDWIDTH] = all_threads;
    if (!target->chiplets) { /* a partition has its share of them */
        const int share = (arch->chiplets * target->units + arch->units / 2) / arch->units;
        target->chiplets = share < 1 ? 1 : share > arch->chiplets ? arch->chiplets : share;
    }
    if (arch->backend == TWI_CPU && !target->l1_bytes) target->l1_bytes = 32 << 10;
    if (arch->backend == TWI_CPU && !target->l2_bytes) target->l2_bytes = 512 << 10;
}

static void explain_missing_arch(tw_device *device) {
    const twi_target *target = &device->target;
    for (int i = 0; i < TWI_MAX_DEVICE_ARCHES && target->arches[i][0]; i++) {
        if (!known_arch(target->arches[i])) continue;
        twi_set_reason(&device->unusable, "this build has no instances for its arch; configure with -DTW_ARCHS=%s",
                       target->arches[i]);
        return;
    }
    twi_set_reason(&device->unusable, "Tilewright has no kernels for its arch, %s", target->arches[0]);
}

void twi_describe_device(tw_device *device) {
    twi_target *target = &device->target;
    if (device->backend->describe(device->ordinal, target) != TW_OK) {
        twi_set_reason(&device->unusable, "%s", tw_last_error());
        return;
    }
    for (int i = 0; i < TWI_MAX_DEVICE_ARCHES && target->arches[i][0]; i++) {
        const twi_arch_table *table = built_table(target->arches[i]);
        if (table && (device->kind == TWI_CPU || device->table_count == 0))
            device->tables[device->table_count++] = table;
    }
    if (device->table_count == 0) explain_missing_arch(device);
    else fill_from_arch(target, device->tables[0]->arch);
}

void twi_describe_stand_in(tw_device *device, const twi_arch_table *table) {
    const twi_arch *arch = table->arch;
    snprintf(device->id, sizeof device->id, "%s", arch->name);
    snprintf(device->target.model, sizeof device->target.model, "a typical %s", arch->name);
    snprintf(device->target.arches[0], sizeof device->target.arches[0], "%s", arch->name);
    device->kind = arch->backend;
    device->tables[device->table_count++] = table;
    const twi_arch_table *portable = built_table("generic");
    if (device->kind == TWI_CPU && portable && portable != table) device->tables[device->table_count++] = portable;
    fill_from_arch(&device->target, arch);
}

tw_status tw_device_get_info(const tw_device *device, tw_device_info *info) {
    if (!device) return twi_fail_null("device");
    const twi_target *target = &device->target;
    const tw_device_info ours = {
        .id = device->id,
        .model = target->model,
        .arch = device->table_count ? device->tables[0]->arch->name : target->arches[0],
        .unusable = device->unusable.text[0] ? device->unusable.text : NULL,
        .units = device->backend == &twi_cpu_backend ? twi_default_threads() : target->units,
        .memory_bytes = target->memory_bytes,
        .cache_bytes = target->cache_bytes,
        .bytes_per_second = target->figures[TWI_MEMORY_BANDWIDTH],
    };
    return twi_write_sized(info, &ours, sizeof ours, "tw_device_info");
}
