/* Listing instances and reading their parameters. */
#include <string.h>

#include "base/arith.h"
#include "base/sized.h"
#include "base/text.h"
#include "registry/registry.h"

size_t tw_instance_count(void) {
    twi_open_catalog(); /* tw_instance_list reports a failure */
    size_t count = 0;
    for (int t = 0; twi_table_at(t); t++) count += twi_table_at(t)->count;
    return count;
}

const tw_instance *tw_instance_at(size_t index) {
    twi_open_catalog();
    const twi_arch_table *table;
    for (int t = 0; (table = twi_table_at(t)); t++) {
        if (index < table->count) return &table->instances[index];
        index -= table->count;
    }
    return NULL;
}

static tw_status check_filter(tw_instance_filter *filter) {
    static const char *const layouts[] = {"mk_nk", "mk_kn", "km_nk", "km_kn"};
    if (filter->op && !tw_op_name(filter->op)) return twi_fail(TW_ERROR_ARGUMENT, "%d is not a tw_op", (int)filter->op);
    if (filter->dtype && !tw_dtype_name(filter->dtype))
        return twi_fail(TW_ERROR_ARGUMENT, "%d is not a tw_dtype", (int)filter->dtype);
    if (!filter->layout) return TW_OK;
    const int layout = twi_find_word(filter->layout, layouts, TWI_COUNT(layouts));
    if (layout < 0)
        return twi_fail(TW_ERROR_NOT_FOUND, "'%.40s' is not a layout; use mk_nk, mk_kn, km_nk or km_kn",
                        filter->layout);
    filter->layout = layouts[layout];
    return TW_OK;
}

static bool matches(const tw_instance *instance, const tw_instance_filter *filter) {
    if (filter->op == TW_REDUCE ? !instance->family->compares : filter->op && instance->op != (int)filter->op)
        return false;
    const uint32_t wanted = 1U << filter->dtype | (filter->dtype == TW_I32 ? 1U << TWI_BIGINT : 0);
    if (filter->dtype && !(instance->dtypes & wanted)) return false;
    if (!filter->layout) return true;
    const char *layout = tw_instance_parameter(instance, "layout");
    return layout ? strcmp(layout, filter->layout) == 0 : instance->op == TW_CONTRACTION;
}

tw_status tw_instance_list(const tw_instance_filter *filter, const tw_instance **instances, size_t capacity,
                           size_t *count) {
    if (!count) return twi_fail_null("count");
    *count = 0;
    if (!instances && capacity > 0) return twi_fail_null("instances");
    tw_instance_filter wanted;
    TWI_TRY(twi_read_sized(&wanted, sizeof wanted, filter, "tw_instance_filter"));
    TWI_TRY(check_filter(&wanted));
    TWI_TRY(twi_open_catalog());
    const twi_arch *only = NULL;
    if (wanted.arch) TWI_TRY(twi_find_arch(wanted.arch, &only));
    const twi_arch_table *table;
    for (int t = 0; (table = twi_table_at(t)); t++) {
        for (size_t i = 0; (!only || table->arch == only) && i < table->count; i++) {
            if (!matches(&table->instances[i], &wanted)) continue;
            if (*count < capacity) instances[*count] = &table->instances[i];
            ++*count;
        }
    }
    return TW_OK;
}

tw_status tw_instance_find(const char *name, const tw_instance **instance) {
    TWI_CLEAR_RESULT(instance);
    if (!name) return twi_fail_null("name");
    TWI_TRY(twi_open_catalog());
    *instance = twi_instance_named(name);
    if (*instance) return TW_OK;
    return twi_fail(TW_ERROR_NOT_FOUND, "no instance in this build is called '%.200s'", name);
}

const char *tw_instance_name(const tw_instance *instance) { return instance ? instance->name : NULL; }

static const char *after(const char *text) { return text + strlen(text) + 1; }

const char *tw_instance_parameter(const tw_instance *instance, const char *key) {
    if (!instance || !key) return NULL;
    for (const char *at = instance->parameters; *at; at = after(after(at)))
        if (strcmp(at, key) == 0) return after(at);
    return NULL;
}

const char *tw_instance_key(const tw_instance *instance, size_t index) {
    if (!instance) return NULL;
    for (const char *at = instance->parameters; *at; at = after(after(at)))
        if (index-- == 0) return at;
    return NULL;
}

tw_status tw_instance_get_resources(const tw_instance *instance, tw_instance_resources *resources) {
    if (!instance) return twi_fail_null("instance");
    tw_instance_resources ours;
    memset(&ours, -1, sizeof ours);
    const twi_resources *used = instance->resources;
    if (used)
        ours = (tw_instance_resources){.code_bytes = instance->code_end - instance->code,
                                       .vector_registers = used->vector_registers,
                                       .accumulator_registers = used->accumulator_registers,
                                       .scalar_registers = used->scalar_registers,
                                       .shared_bytes = used->shared_bytes,
                                       .scratch_bytes = used->scratch_bytes,
                                       .spills = used->spills,
                                       .occupancy = used->occupancy};
    if (instance->family->resources) instance->family->resources(instance, &ours);
    return twi_write_sized(resources, &ours, sizeof ours, "tw_instance_resources");
}
