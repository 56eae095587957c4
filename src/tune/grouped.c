#include "tune/grouped.h"

#include <stdlib.h>

#include "base/arith.h"
#include "base/dtype.h"

static int64_t length_of(const twi_testbed *bed, twi_group_id id) {
    return bed->problem.length[bed->problem.groups.mode[id]];
}

/* A group's share of the rows; past the last group, the tail's. */
static int64_t weight_of(int64_t group, int64_t count, bool for_timing) {
    static const int uneven[] = {5, 0, 1, 17, 0, 0, 2};
    if (group == count) return !for_timing || count == 0;
    return for_timing ? 64 + (int64_t)(twi_hash(&group, sizeof group) >> 57) : uneven[group % (int)TWI_COUNT(uneven)];
}

static tw_status make_offsets(twi_testbed *bed, bool for_timing) {
    const twi_span span = twi_tensor_span(&bed->problem, TWK_OFFSETS);
    const size_t bytes = (size_t)(span.end - span.begin);
    const int64_t count = length_of(bed, TWI_G), rows = length_of(bed, bed->problem.groups.ragged);
    if (count == 0) return TW_OK;
    bed->host_table = calloc(bytes, 1);
    if (!bed->host_table) return twi_fail_memory();
    int32_t *offsets = bed->host_offsets = (int32_t *)bed->host_table - span.begin / (int64_t)sizeof(int32_t);
    int64_t total = 0, so_far = 0;
    for (int64_t group = 0; group <= count; group++) total += weight_of(group, count, for_timing);
    for (int64_t group = 0; group < count; group++) {
        so_far += weight_of(group, count, for_timing);
        offsets[group * bed->problem.tensor[TWK_OFFSETS].stride[0]] = (int32_t)((rows * so_far + total / 2) / total);
    }
    const twi_region *region = &bed->region[TWK_OFFSETS];
    return twi_copy_and_wait(bed->device->backend, region->start + region->origin_bytes + span.begin, bed->host_table,
                             bytes, bed->stream);
}

/* The table has an array of pointers for each set and tensor, and then the sizes. */
static void **array_in(const twi_testbed *bed, void *table, int64_t set, int tensor) {
    return (void **)table + (set * TWK_TENSORS + tensor) * length_of(bed, TWI_G);
}

static tw_status make_pointers(twi_testbed *bed) {
    const int64_t count = length_of(bed, TWI_G);
    const size_t bytes = (size_t)count * ((size_t)bed->sets * TWK_TENSORS * sizeof(void *) + 3 * sizeof(int32_t));
    bed->host_table = calloc(bytes, 1);
    if (!bed->host_table) return twi_fail_memory();
    for (int64_t set = 0; set < bed->sets; set++) {
        for (int t = 0; t <= TWK_E; t++) {
            const twi_tensor *tensor = &bed->problem.tensor[t];
            const twi_region *region = &bed->region[t];
            const int64_t step = twi_is_empty(&bed->problem, t) ? 0 : twi_bytes_of(tensor->dtype, tensor->stride[0]);
            for (int64_t g = 0; region->start && g < count; g++)
                array_in(bed, bed->host_table, set, t)[g] =
                    region->start + set * region->slot_bytes + region->origin_bytes + g * step;
        }
    }
    int32_t *sizes = (int32_t *)array_in(bed, bed->host_table, bed->sets, 0);
    for (int64_t i = 0; i < 3 * count; i++) sizes[i] = (int32_t)length_of(bed, (twi_group_id)(TWI_M + i % 3));
    TWI_TRY(bed->device->backend->alloc(bytes, &bed->table));
    return twi_copy_and_wait(bed->device->backend, bed->table, bed->host_table, bytes, bed->stream);
}

tw_status twi_make_groups(twi_testbed *bed, bool for_timing) {
    const twi_grouping kind = bed->problem.groups.kind;
    return kind == TWI_BY_OFFSETS    ? make_offsets(bed, for_timing)
           : kind == TWI_BY_POINTERS ? make_pointers(bed)
                                     : TW_OK;
}

void twi_release_groups(twi_testbed *bed) {
    if (bed->table) bed->device->backend->free(bed->table);
    free(bed->host_table);
}

void twi_point_to_groups(twi_testbed *bed, int64_t set) {
    twi_arguments *arguments = &bed->arguments;
    if (bed->problem.groups.kind == TWI_BY_OFFSETS) {
        const twi_region *region = &bed->region[TWK_OFFSETS];
        arguments->given.offsets = arguments->tensor[TWK_OFFSETS] = (void *)(region->start + region->origin_bytes);
    }
    if (bed->problem.groups.kind != TWI_BY_POINTERS) return;
    arguments->given.sizes = (const int32_t *)array_in(bed, bed->table, bed->sets, 0);
    for (int t = 0; t <= TWK_E; t++) {
        if (!arguments->tensor[t]) continue;
        arguments->tensor[t] = array_in(bed, bed->table, set, bed->problem.tensor[t].is_e ? TWK_E : t);
        *twi_run_pointer(&arguments->given, t) = arguments->tensor[t];
    }
}
