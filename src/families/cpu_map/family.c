/* Plans a transpose or an elementwise problem for the CPU, and estimates its time. */
#include <math.h>

#include "base/arith.h"
#include "families/cpu_map/map.h"

enum { CHOICE_VOLUME, CHOICE_E_RUN, CHOICE_STREAM, CHOICE_THREADS };

enum {
    MAX_VOLUME = 1 << 15,
    LONG_RUN_BYTES = 2048,    /* an input's runs of this length are read in place, even if E's could be longer */
    FAIR_RUN_BYTES = 512,     /* and of this, if the alternative is to fill a buffer that serves just one box */
    SECTOR_BYTES = 256,       /* streaming pays only for runs of E that are mostly whole lines */
    THREAD_BYTES = 128 * 1024 /* less work than this is not worth waking a thread for */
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
        else if (twi_plan_staging(staging, box, t, needs->turn_sizes & (unsigned)box->bytes[t]) > TWI_MAP_TABLE_SIZE)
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

static const double WAKE_SECONDS = 1.5e-6;
static const double BOX_CYCLES = 200;
static const double RUN_CYCLES = 40;
static const double GENERAL_ELEMENT_CYCLES = 6;
static const double READ_START_BYTES = 16; /* what starting a run costs memory, as bytes that could have been moved */
static const double WRITE_START_BYTES = 48;
static const double DIRECT_CORE_SHARE = 0.5;

/* For one element. */
static double staging_cycles(const twi_cpu_map *map, int input, int vector_bytes) {
    const twi_box_mode *fastest = &map->box.modes[0];
    const double size = map->box.bytes[input];
    switch (map->staging[input].kind) {
    case TWI_IN_PLACE:
    case TWI_REPEATED: return 0;
    case TWI_BY_TURNING:
        return size / TWK_CPU_MAP_TURN_BYTES + (1 + log2(TWK_CPU_MAP_TURN_BYTES / size)) * size / vector_bytes;
    case TWI_BY_RUNS:
        if (fastest->stride[input] == 0 || fastest->stride[input] == 1)
            return 3.0 / (double)fastest->extent + size / vector_bytes;
        return 2;
    default: return 1.5;
    }
}

static double core_cycles(const twi_cpu_map *map, const tw_instance *instance, const twi_folded *folded) {
    const twk_cpu_map_needs *needs = instance->needs;
    const twi_box *box = &map->box;
    double run = 1;
    for (int i = 0; i < map->run_modes; i++) run *= (double)box->modes[i].extent;
    double element = RUN_CYCLES / run + (double)box->bytes[TWK_MAP_E] / needs->vector_bytes;
    if (box->modes[0].stride[TWK_MAP_E] != 1) element += 1;
    if (!map->is_plain)
        element += instance->general ? GENERAL_ELEMENT_CYCLES
                                     : 2.0 * (double)tw_dtype_size(folded->math) / needs->vector_bytes;
    for (int t = 0; t < TWI_MAP_INPUTS; t++) element += staging_cycles(map, t, needs->vector_bytes);
    return element * (double)folded->group[TWI_G].size + BOX_CYCLES * (double)twi_box_count(box);
}

static double tensor_bytes(const twi_box *box, const twi_folded *folded, int tensor) {
    return (double)twi_elements(folded, twi_map_tensor(tensor)) * box->bytes[tensor];
}

/* An ordinary store reads its line first. */
static double memory_bytes(const twi_cpu_map *map, const twi_folded *folded, const twi_target *target, bool streams) {
    const twi_box *box = &map->box;
    const double read_start = streams && map->direct_modes ? WRITE_START_BYTES : READ_START_BYTES;
    const double written = tensor_bytes(box, folded, TWK_MAP_E);
    const double moved = twi_folded_bytes(folded);
    double bytes = moved + written * (WRITE_START_BYTES / (double)twi_box_runs(box, TWK_MAP_E).bytes + !streams);
    if (box->lead != TWK_MAP_E)
        bytes += tensor_bytes(box, folded, box->lead) * read_start / (double)twi_box_runs(box, box->lead).bytes;
    const double missing = fmin(moved / (double)target->cache_bytes, 1); /* the share that is not found in a cache */
    return streams ? written + (bytes - written) * missing : bytes * missing;
}

static int usual_threads(const twi_box *box, const twi_folded *folded, const twi_target *target) {
    const double most =
        fmin(twi_folded_bytes(folded) / THREAD_BYTES, (double)twi_min(twi_box_count(box), target->units));
    return (int)fmax(most, 1);
}

static int add_choices(const twi_cpu_map *map, const tw_instance *instance, const twi_folded *folded,
                       const twi_target *target, int32_t volume, int32_t e_run, twi_choice *found) {
    const twk_cpu_map_needs *needs = instance->needs;
    const twi_box *box = &map->box;
    const int threads = usual_threads(box, folded, target);
    const double core = core_cycles(map, instance, folded) / (threads * target->clock_hz);
    const double cache_share = twi_folded_bytes(folded) / (double)target->cache_bytes;
    const bool may_stream = needs->streams && cache_share > 0.25 && box->modes[0].stride[TWK_MAP_E] == 1 &&
                            twi_box_runs(box, TWK_MAP_E).bytes >= SECTOR_BYTES;
    int count = 0;
    for (int streams = may_stream && cache_share > 4; streams <= may_stream; streams++) {
        const double memory = memory_bytes(map, folded, target, streams) / target->bytes_per_second;
        const double share = streams && map->direct_modes ? DIRECT_CORE_SHARE : 1;
        const double seconds = (threads > 1 ? WAKE_SECONDS : 0) + hypot(core * share, memory);
        found[count++] = (twi_choice){.value = {volume, e_run, streams, threads}, .seconds = seconds};
    }
    return count;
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
        if (run != previous_run) count += add_choices(&map, instance, folded, target, volume, e_run, found + count);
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
        map->prefetches[t] = tensor_bytes(&map->box, folded, t) > (double)target->l2_bytes * map->threads;
}

const twi_family twi_cpu_map_family = {.supports = supports,
                                       .choices = choices,
                                       .choice_names = {"volume", "e_run", "stream", "threads"},
                                       .state_bytes = sizeof(twi_cpu_map),
                                       .prepare = prepare,
                                       .run = twi_run_cpu_map};
