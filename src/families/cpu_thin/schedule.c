#include "families/cpu_thin/schedule.h"

enum {
    ALIASING_BYTES = 1024, /* rows at multiples of this share a few of the L1 cache's sets */
    CACHE_WAYS = 8,
    SHORTEST_STREAM_BYTES = 256
};

/* Adds those of the modes, summed or not, that `added` lacks. */
static void add_sides(twi_thin_shape *shape, const twi_thin_setting *setting, const int32_t *extent,
                      const twi_thin_order *order, bool summed, uint64_t *added) {
    for (int i = 0; i < order->count; i++) {
        const int mode = order->mode[i];
        if (extent[mode] == 1 || *added >> mode & 1 || twi_thin_is_summed(&setting->modes[mode]) != summed) continue;
        *added |= 1ULL << mode;
        twi_thin_side *side = &shape->sides[shape->count++];
        *side = (twi_thin_side){.extent = extent[mode]};
        for (int t = 0; t < TWK_TENSORS; t++)
            if (setting->size[t]) side->stride[t] = (int32_t)setting->modes[mode].stride[t];
    }
}

/* After the lanes come the summed modes, in left's order, and then E's in its own. */
static void find_shape(twi_thin_shape *shape, const twi_thin_setting *setting, const twi_thin_box *box,
                       const int32_t *extent) {
    twi_thin_order all = {.count = setting->count};
    for (int mode = 0; mode < setting->count; mode++) all.mode[mode] = (uint8_t)mode;
    uint64_t added = 0;
    shape->count = 0;
    add_sides(shape, setting, extent, &box->lanes, box->sums_lanes, &added);
    shape->lane_count = shape->count;
    shape->lanes = 1;
    for (int i = 0; i < shape->lane_count; i++) shape->lanes *= shape->sides[i].extent;
    add_sides(shape, setting, extent, &setting->order[box->left], true, &added);
    add_sides(shape, setting, extent, &all, true, &added);
    add_sides(shape, setting, extent, &setting->order[TWK_E], false, &added);
}

static void copy_layout(twi_thin_shape *shape, int from, int to) {
    for (int i = 0; i < shape->count; i++) shape->sides[i].stride[to] = shape->sides[i].stride[from];
}

/* In the tensor's own order, with no gaps. Returns the elements. */
static int lay_densely(twi_thin_shape *shape, int tensor) {
    int elements = 1;
    for (int i = 0; i < shape->count; i++) {
        twi_thin_side *side = &shape->sides[i];
        const int64_t own = twi_abs(side->stride[tensor]);
        side->stride[TWI_THIN_DENSE] = own != 0;
        if (own) elements *= side->extent;
        for (int j = 0; j < shape->count && own; j++) {
            const int64_t other = twi_abs(shape->sides[j].stride[tensor]);
            if (other && (other < own || (other == own && j < i)))
                side->stride[TWI_THIN_DENSE] *= shape->sides[j].extent;
        }
    }
    return elements;
}

/* The lanes, padded to a vector, and then the tensor's other modes. Returns the elements. */
static int lay_along_lanes(twi_thin_shape *shape, const twi_thin_setting *setting, int tensor, int layout) {
    int32_t stride = 1;
    for (int i = 0; i <= shape->count; i++) {
        if (i == shape->lane_count) stride = (int32_t)twi_max(stride, setting->needs->lanes);
        if (i == shape->count) break;
        twi_thin_side *side = &shape->sides[i];
        const bool is_kept = side->stride[tensor] || (i < shape->lane_count && tensor != TWK_E);
        side->stride[layout] = is_kept ? stride : 0;
        if (is_kept) stride *= side->extent;
    }
    return stride;
}

static bool has_whole_vectors(const twi_thin_shape *shape, const twi_thin_setting *setting, int layout) {
    int32_t stride = 1;
    for (int i = 0; i < shape->lane_count; stride *= shape->sides[i++].extent)
        if (shape->sides[i].stride[layout] != stride) return false;
    return shape->lanes >= setting->needs->lanes;
}

/* Whether left, which is read again for each tile of columns, would not stay in the L1 cache where it lies. */
static bool thrashes(const twi_thin_shape *shape, const twi_thin_setting *setting, int layout, int right) {
    int aliases = 1, columns = 1;
    for (const twi_thin_side *side = shape->sides + shape->lane_count; side < shape->sides + shape->count; side++) {
        if (side->stride[layout] == 0) columns *= side->stride[right] && side->stride[TWK_E] ? side->extent : 1;
        else if (side->stride[layout] % (ALIASING_BYTES / setting->sum_size) == 0) aliases *= side->extent;
    }
    return aliases > CACHE_WAYS && columns > 2 * setting->instance->tile[1];
}

static void plan_input(twi_thin_schedule *schedule, const twi_thin_setting *setting, const twi_thin_box *box,
                       twi_thin_shape *shape, int tensor, twi_thin_pool *pool) {
    const int layout = tensor == box->left ? TWI_THIN_LEFT : TWI_THIN_RIGHT;
    const int source = setting->converts[tensor] ? TWI_THIN_DENSE : tensor;
    if (setting->converts[tensor]) {
        schedule->elements[tensor] = lay_densely(shape, tensor);
        if (!twi_thin_lies_alike(shape, tensor, TWI_THIN_DENSE))
            twi_thin_plan_move(&schedule->gather[tensor], setting, shape, tensor, source, setting->size[tensor], pool);
    }
    const bool stays = tensor == box->left
                           ? has_whole_vectors(shape, setting, source) && !thrashes(shape, setting, source, box->right)
                           : !box->right_has_lanes || has_whole_vectors(shape, setting, source);
    if (stays) {
        copy_layout(shape, source, layout);
        return;
    }
    lay_along_lanes(shape, setting, tensor, layout);
    twi_thin_plan_move(&schedule->spread[tensor], setting, shape, source, layout, setting->sum_size, pool);
}

static void plan_output(twi_thin_schedule *schedule, const twi_thin_setting *setting, const twi_thin_method *method,
                        twi_thin_shape *shape, twi_thin_pool *pool) {
    schedule->elements[TWK_E] = lay_densely(shape, TWK_E);
    int source = method->box.sums_lanes ? TWI_THIN_DENSE : TWI_THIN_OUT;
    if (setting->converts[TWK_E] || method->streams) {
        if (!twi_thin_lies_alike(shape, source, TWI_THIN_DENSE))
            twi_thin_plan_move(&schedule->reorder, setting, shape, source, TWI_THIN_DENSE, setting->sum_size, pool);
        source = TWI_THIN_DENSE;
    }
    for (int d = TWK_D0; d < TWK_E; d++)
        if (setting->size[d] && !twi_thin_lies_alike(shape, d, TWI_THIN_DENSE))
            twi_thin_plan_move(&schedule->gather[d], setting, shape, d, TWI_THIN_DENSE, setting->size[d], pool);
    if (setting->converts[TWK_E] && !method->streams && twi_thin_lies_alike(shape, TWK_E, TWI_THIN_DENSE)) return;
    twi_thin_plan_move(&schedule->write, setting, shape, source, TWK_E, setting->size[TWK_E], pool);
    const twk_cpu_thin_copy *copy = &schedule->write.copy;
    if (method->streams && schedule->write.kind == TWI_MOVE_RUNS && copy->to_step == 1 && copy->from_step == 1 &&
        copy->width * copy->size >= SHORTEST_STREAM_BYTES)
        schedule->write.kind = TWI_STREAM_RUNS;
}

void twi_thin_make_schedule(twi_thin_schedule *schedule, const twi_thin_setting *setting, const twi_thin_method *method,
                            const int32_t *extent, twi_thin_pool *pool) {
    const twi_thin_box *box = &method->box;
    twi_thin_shape shape;
    find_shape(&shape, setting, box, extent);
    memset(schedule, 0, sizeof *schedule);
    schedule->is_padded = shape.lanes < setting->needs->lanes;
    for (int t = TWK_A; t <= TWK_B; t++)
        if (setting->size[t]) plan_input(schedule, setting, box, &shape, t, pool);
    schedule->multiplies_into_e = !setting->converts[TWK_E] && !method->streams && method->k_boxes == 1 &&
                                  !box->sums_lanes && !setting->is_empty && has_whole_vectors(&shape, setting, TWK_E);
    if (schedule->multiplies_into_e) {
        copy_layout(&shape, TWK_E, TWI_THIN_OUT);
    } else {
        schedule->sums = lay_along_lanes(&shape, setting, TWK_E, TWI_THIN_OUT);
        plan_output(schedule, setting, method, &shape, pool);
    }
    if (!setting->is_empty) twi_thin_plan_product(schedule, setting, box, &shape, pool);
}
