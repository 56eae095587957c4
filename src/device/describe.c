/* Matches a device with the arches that are built. */
#include <stdio.h>
#include <string.h>

#include "base/parallel.h"
#include "base/process.h"
#include "base/sized.h"
#include "base/text.h"
#include "device/device.h"

/* The first table that has the arch's general instances or, if `any`, some of its instances. */
static const twi_arch_table *built_table(const char *name, bool any) {
    const twi_arch *arch = twi_arch_named(name);
    const twi_arch_table *table;
    for (int t = 0; (table = twi_table_at(t)); t++)
        if (table->arch == arch && (any || !table->is_supplement)) return table;
    return NULL;
}

static const char *known_arch(const char *arch) {
    for (int i = 0; twi_known_arches[i]; i++)
        if (twi_is_word(arch, strlen(arch), twi_known_arches[i])) return twi_known_arches[i];
    return NULL;
}

#define HOW_TO_BUILD "configure with -DTW_ARCHS=%s, or load the pack of `tilewright-codegen build --arch %s`"

tw_status twi_find_arch(const char *name, const twi_arch **arch) {
    TWI_TRY(twi_open_catalog());
    *arch = twi_arch_named(name);
    if (*arch) return TW_OK;
    const char *known = known_arch(name);
    if (known)
        return twi_fail(TW_ERROR_NOT_FOUND, "this build has no instances for %s; " HOW_TO_BUILD, known, known, known);
    char names[512];
    twi_text text = twi_text_in(names, sizeof names);
    const twi_arch_table *table;
    for (int t = 0; (table = twi_table_at(t)); t++)
        if (table == built_table(table->arch->name, true)) twi_append(&text, " %s", table->arch->name);
    return twi_fail(TW_ERROR_NOT_FOUND, "'%.40s' is not an arch; this build has%s", name, names);
}

/* Where the arch comes among those that the device runs, best first; or -1. */
static int place_of(const tw_device *device, const twi_arch *arch) {
    for (int i = 0; i < TWI_MAX_DEVICE_ARCHES; i++)
        if (strcmp(device->target.arches[i], arch->name) == 0) return i;
    return -1;
}

/* A GPU has no use for the whole of an arch that is older than its own. */
static bool wants_table(const tw_device *device, const twi_arch_table *table) {
    for (int t = 0; t < device->table_count; t++)
        if (device->tables[t] == table) return false;
    const int place = place_of(device, table->arch);
    return place >= 0 &&
           (device->kind == TWI_CPU || table->is_supplement || place <= place_of(device, device->tables[0]->arch));
}

/* Other threads may be reading the list, so it is counted only once it is there. */
static void add_table(tw_device *device, const twi_arch_table *table) {
    device->tables[device->table_count] = table;
    device->table_count++;
}

static void add_unseen_tables(tw_device *device) {
    for (const twi_arch_table *table; (table = twi_table_at(device->tables_seen)); device->tables_seen++)
        if (wants_table(device, table)) add_table(device, table);
}

void twi_add_new_tables(tw_device *device) {
    if (!twi_table_at(device->tables_seen)) return;
    TWI_LOCK(TWI_DEVICE_LOCK);
    add_unseen_tables(device);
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
        const char *arch = target->arches[i];
        if (!known_arch(arch)) continue;
        if (twi_arch_named(arch))
            twi_set_reason(
                &device->unusable,
                "only a pack has instances for %s, and it lacks the general ones; rebuild it with --standalone", arch);
        else twi_set_reason(&device->unusable, "this build has no instances for its arch; " HOW_TO_BUILD, arch, arch);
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
        const twi_arch_table *table = built_table(target->arches[i], false);
        if (table && (device->kind == TWI_CPU || device->table_count == 0)) add_table(device, table);
    }
    if (device->table_count == 0) {
        explain_missing_arch(device);
        return;
    }
    add_unseen_tables(device);
    fill_from_arch(target, device->tables[0]->arch);
}

void twi_describe_stand_in(tw_device *device, const twi_arch *arch) {
    twi_target *target = &device->target;
    snprintf(device->id, sizeof device->id, "%s", arch->name);
    snprintf(target->model, sizeof target->model, "a typical %s", arch->name);
    snprintf(target->arches[0], sizeof target->arches[0], "%s", arch->name);
    device->kind = arch->backend;
    if (device->kind == TWI_CPU) snprintf(target->arches[1], sizeof target->arches[1], "generic");
    add_table(device, built_table(arch->name, true));
    add_unseen_tables(device);
    fill_from_arch(target, arch);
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
