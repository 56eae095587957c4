/* Plans a transpose or an elementwise problem for the CPU. */
#include "base/arith.h"
#include "families/cpu_map/map.h"

enum { CHOICE_VOLUME, CHOICE_E_RUN, CHOICE_STREAM, CHOICE_THREADS };

enum {
    MAX_VOLUME = 1 << 15,
    LONG_RUN_BYTES = 2048, /* an input's runs of this length are read in place, even if E's could be longer */
    FAIR_RUN_BYTES = 512,  /* and of this, if the alternative is to fill a buffer that serves just one box */
};

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)target;
    const twk_cpu_map_needs *needs = instance->needs;
    if (instance->general) return true;
    if (!twi_map_has_types(&needs->types, folded, why)) return false;
    const int size = (int)tw_dtype_size(folded->dtype[TWK_E]);
    return !needs->types.plain_bytes || size == needs->types.plain_bytes ||
           twi_decline(why, "an element has %d bytes; this instance moves %d", size, needs->types.plain_bytes);
}

/* How many of the box's modes, in E's order, are one contiguous run in the tensor. */
static int contiguous_modes(const twi_box *box, int tensor, int64_t *length) {
    int modes = 0;
    for (*length = 1; modes < box->count && box->modes[modes].stride[tensor] == *length; modes++) {
        const twi_box_mode *mode = &box->modes[modes];
        if (mode->extent == 1 && modes > 0) break;
        *length *= mode->extent;
        if (mode->extent < mode->length) return modes + 1;
    }
    return modes;
}

/* Likewise the modes along which the tensor is constant. */
static int constant_modes(const twi_box *box, int tensor, int64_t *length) {
    int modes = 0;
    for (*length = 1; modes < box->count && box->modes[modes].stride[tensor] == 0; modes++)
        *length *= box->modes[modes].extent;
    return modes;
}

/* Cutting E's run inside a line costs two partial writes, which only a long run repays. */
static bool is_worth_a_cut(const twi_box *box, int input, int64_t length) {
    const bool ends_at_a_line = length * box->bytes[TWK_MAP_E] % TWI_MAP_LINE_BYTES == 0;
    return length * box->bytes[input] >= (ends_at_a_line ? FAIR_RUN_BYTES : LONG_RUN_BYTES);
}

/* A run that repeats past the box is better staged, since its buffer then serves the next boxes too. */
static int choose_run_modes(const twi_box *box) {
    int64_t length = 0;
    int modes = contiguous_modes(box, TWK_MAP_E, &length);
    for (int t = 0; t < TWI_MAP_INPUTS; t++) {
        const int input_modes = contiguous_modes(box, t, &length);
        const twi_box_mode *next = &box->modes[input_modes];
        const bool repeats = input_modes < box->count && next->stride[t] == 0;
        if (repeats ? next->extent == next->length && is_worth_a_cut(box, t, length)
                    : length * box->bytes[t] >= LONG_RUN_BYTES)
            modes = (int)twi_min(modes, input_modes);
        const int constant = constant_modes(box, t, &length);
        if (is_worth_a_cut(box, t, length)) modes = (int)twi_min(modes, constant);
    }
    return (int)twi_max(modes, 1);
}

/* False if the box is too large for the buffers or the tables. */
static bool plan_inputs(twi_cpu_map *map, const twk_cpu_map_needs *needs, const twi_folded *folded) {
    const twi_box *box = &map->box;
    int64_t used = 0;
    int64_t buffer_bytes = 0;
    map->run_modes = choose_run_modes(box);
    for (int t = 0; t < TWI_MAP_INPUTS; t++) {
        twi_staging *staging = &map->staging[t];
        *staging = (twi_staging){.kind = TWI_IN_PLACE};
        if (!box->bytes[t]) continue;
        staging->order = twi_box_order(box, t);
        int64_t length = 0;
        if (contiguous_modes(box, t, &length) >= map->run_modes) continue;
        if (constant_modes(box, t, &length) >= map->run_modes) staging->kind = TWI_REPEATED;
        else if (twi_plan_staging(staging, box, t, needs->transpose_sizes & (unsigned)box->bytes[t]) >
                 TWI_MAP_TABLE_SIZE)
            return false;
        staging->highest = twi_map_span(folded, t).highest;
        staging->buffer_offset = (size_t)used;
        buffer_bytes += twi_box_volume(box) * box->bytes[t];
        used += twi_round_up(twi_box_volume(box) * box->bytes[t], TWI_MAP_LINE_BYTES) + TWK_CPU_MAP_SLACK_BYTES;
    }
    return buffer_bytes <= TWI_MAP_BUFFER_BYTES;
}

static void plan_box(twi_cpu_map *map, const tw_instance *instance, const twi_folded *folded, int64_t volume,
                     int64_t e_run) {
    do {
        twi_box_start(&map->box, folded);
        twi_box_grow(&map->box, volume, e_run);
        volume /= 2;
    } while (!plan_inputs(map, instance->needs, folded));
    map->functions = instance->functions;
    map->is_plain = twi_map_is_plain(folded);
    map->direct_modes = twi_direct_modes(map);
}

static int add_shapes(const tw_instance *instance, const twi_folded *folded, const twi_target *target, int32_t volume,
                      twi_choice *found) {
    int count = 0;
    int64_t previous_run = 0;
    const int32_t usual = instance->tile[1];
    for (int32_t e_run = (usual + 1) / 2; e_run <= 2 * usual; e_run *= 2) {
        twi_cpu_map map;
        plan_box(&map, instance, folded, volume, e_run);
        const int64_t run = twi_box_runs(&map.box, TWK_MAP_E).bytes;
        if (run != previous_run)
            count += twi_cpu_map_choices(&map, instance, folded, target, volume, e_run, found + count);
        if (map.box.lead == TWK_MAP_E || instance->general) break;
        previous_run = run;
    }
    return count;
}

/* A large box has longer runs, but its buffer may not stay in L1. */
static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice found[TWI_MAX_CHOICES]) {
    (void)workspace_limit;
    const int32_t volume = (int32_t)twi_min(twi_tile_volume(instance), MAX_VOLUME);
    const int count = add_shapes(instance, folded, target, volume, found);
    const bool is_large = volume * tw_dtype_size(folded->dtype[TWK_A]) > TWI_MAP_BUFFER_BYTES / 2;
    if (!is_large || instance->general || folded->group[TWI_G].size <= volume / 2) return count;
    return count + add_shapes(instance, folded, target, volume / 2, found + count);
}

static bool suits_stream_computed(const twk_cpu_map_functions *functions, const twi_folded *folded) {
    const tw_dtype dtype = (tw_dtype)functions->streamed_dtype;
    return functions->stream_computed && folded->math == dtype && folded->dtype[TWK_A] == dtype &&
           folded->dtype[TWK_B] == dtype && folded->dtype[TWK_E] == dtype && folded->a_op == TWK_IDENTITY &&
           folded->b_op == TWK_IDENTITY && folded->e_op < TWK_YAML_OP;
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    twi_cpu_map *map = state;
    plan_box(map, instance, folded, choice->value[CHOICE_VOLUME], choice->value[CHOICE_E_RUN]);
    map->streams = choice->value[CHOICE_STREAM];
    map->threads = choice->value[CHOICE_THREADS];
    map->streams_computed = suits_stream_computed(map->functions, folded);
    for (int t = 0; t < TWK_MAP_TENSORS; t++)
        map->prefetches[t] =
            twi_elements(folded, twi_map_tensor(t)) * map->box.bytes[t] > target->l2_bytes * map->threads;
}

const twi_family twi_cpu_map_family = {.supports = supports,
                                       .choices = choices,
                                       .choice_names = {"volume", "e_run", "stream", "threads"},
                                       .state_bytes = sizeof(twi_cpu_map),
                                       .prepare = prepare,
                                       .run = twi_run_cpu_map};
