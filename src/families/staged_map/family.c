/* The host side of the GPU maps that stage an input in shared memory. */
#include "base/arith.h"
#include "families/common/map_cost.h"
#include "families/common/map_grid.h"
#include "staged_map/args.h"

enum {
    VECTOR_BYTES = 16,
    MAX_SHARED_BYTES = 44 * 1024, /* with the tables, what every GPU gives a block without being asked */
    SLOT_INSTRUCTIONS = 45,       /* to find and move one vector */
    LANE_INSTRUCTIONS = 6,
    COMPUTING_LANE_INSTRUCTIONS = 12
};

typedef struct staged_state {
    twi_box_launch launch;
    twk_staged_map_args args;
} staged_state;

/* The leading modes, in a tensor's order, that form its runs. */
typedef struct run_shape {
    int modes;
    int64_t length;
    bool aligned; /* every run starts at a vector */
} run_shape;

/* A box, with the staged input as its A, and where it lies in shared memory. */
typedef struct staging {
    twi_box box;
    bool swapped;
    twi_mode_order a_order, e_order;
    run_shape a_run, e_run;
    int64_t shared_stride[TWK_MAP_MAX_MODES];
    int64_t shared_bytes;
} staging;

static void start_staging(staging *s, const twi_folded *folded) {
    twi_box *box = &s->box;
    twi_box_start(box, folded);
    s->swapped = box->lead == TWK_MAP_B;
    for (int i = 0; s->swapped && i < box->count; i++) {
        int64_t *stride = box->modes[i].stride;
        const int64_t a_stride = stride[TWK_MAP_A];
        stride[TWK_MAP_A] = stride[TWK_MAP_B];
        stride[TWK_MAP_B] = a_stride;
    }
    if (s->swapped) box->lead = TWK_MAP_A;
    s->a_order = twi_box_order(box, TWK_MAP_A);
    for (int i = 0; i < box->count; i++) s->e_order.mode[i] = (uint8_t)i;
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)target;
    const twk_staged_map_needs *needs = instance->needs;
    if (!twi_map_has_types(&needs->types, folded, why) || !twi_map_has_whole_elements(folded, why)) return false;
    twi_box box;
    twi_box_start(&box, folded);
    const int staged = box.lead == TWK_MAP_B ? TWK_MAP_B : TWK_MAP_A;
    if (folded->dtype[staged] != folded->dtype[TWK_A])
        return twi_decline(why, "B is laid out unlike E, and this instance stages only A's type");
    return twi_box_is_contiguous(&box, staged, twi_box_order(&box, staged).mode[0], why) &&
           twi_box_is_contiguous(&box, TWK_MAP_E, 0, why);
}

/* A run goes on into the next mode if that follows it in memory, and if it is not yet longer than `longest`. */
static run_shape find_run(const twi_box *box, int tensor, const twi_mode_order *order, int64_t longest) {
    run_shape run = {.length = 1};
    for (; run.modes < box->count && run.length <= longest; run.modes++) {
        const twi_box_mode *mode = &box->modes[order->mode[run.modes]];
        if (mode->stride[tensor] != run.length || (run.modes > 0 && mode->extent == 1)) break;
        run.length *= mode->extent;
        if (mode->extent < mode->length) longest = 0;
    }
    return run;
}

static bool starts_at_vectors(const twi_box *box, int tensor, const twi_mode_order *order, int run_modes,
                              int64_t lanes) {
    for (int i = 0; i < box->count; i++) {
        const twi_box_mode *mode = &box->modes[order->mode[i]];
        if (i < run_modes && mode->extent == mode->length) continue;
        if (mode->stride[tensor] * (i < run_modes ? mode->extent : 1) % lanes) return false;
    }
    return true;
}

/* Runs of several whole vectors gain nothing by being joined, and apart they can be padded against bank conflicts. */
static run_shape find_a_run(const staging *s, int64_t lanes) {
    const run_shape shortest = find_run(&s->box, TWK_MAP_A, &s->a_order, 4 * lanes - 1);
    return shortest.length % lanes ? find_run(&s->box, TWK_MAP_A, &s->a_order, INT64_MAX) : shortest;
}

/* Each stride in shared memory equals A's, modulo a vector. It keeps the vectors that cover two runs apart, and is an
 * odd number of vectors if it is a whole one. */
static void lay_out_shared(staging *s, int64_t lanes) {
    int64_t span = s->a_run.length;
    for (int i = 0; i < s->box.count; i++) {
        const int at = s->a_order.mode[i];
        const twi_box_mode *mode = &s->box.modes[at];
        s->shared_stride[at] = mode->stride[TWK_MAP_A];
        if (i < s->a_run.modes || mode->extent == 1) continue;
        const int64_t least = span + (s->a_run.aligned ? 0 : lanes - 1);
        int64_t stride = least + ((mode->stride[TWK_MAP_A] - least) & (lanes - 1));
        if (stride % (2 * lanes) == 0) stride += lanes;
        s->shared_stride[at] = stride;
        span += (mode->extent - 1) * stride;
    }
    const int64_t bytes = (span + 2 * lanes) * s->box.bytes[TWK_MAP_A];
    const int64_t padding = twi_ceil_div(bytes, TWK_STAGED_PAD_INTERVAL) * twi_max(s->box.bytes[TWK_MAP_A], 4);
    s->shared_bytes = twi_round_up(bytes + padding, VECTOR_BYTES);
}

static void make_staging(staging *s, const tw_instance *instance, const twi_folded *folded, int64_t e_run) {
    const twk_staged_map_needs *needs = instance->needs;
    int64_t volume = twi_tile_volume(instance);
    do {
        start_staging(s, folded);
        const twi_box *box = &s->box;
        const int64_t a_lanes = VECTOR_BYTES / box->bytes[TWK_MAP_A];
        twi_box_grow(&s->box, volume, e_run);
        s->a_run = find_a_run(s, a_lanes);
        s->a_run.aligned = folded->alignment[s->swapped ? TWK_B : TWK_A] >= VECTOR_BYTES &&
                           starts_at_vectors(box, TWK_MAP_A, &s->a_order, s->a_run.modes, a_lanes);
        s->e_run = find_run(box, TWK_MAP_E, &s->e_order, TWK_STAGED_MAX_PERIOD);
        s->e_run.aligned = folded->alignment[TWK_E] >= needs->vector * box->bytes[TWK_MAP_E] &&
                           starts_at_vectors(box, TWK_MAP_E, &s->e_order, s->e_run.modes, needs->vector);
        lay_out_shared(s, a_lanes);
        volume /= 2;
    } while (s->shared_bytes > MAX_SHARED_BYTES);
}

static int64_t a_run_vectors(const staging *s) {
    const int64_t lanes = VECTOR_BYTES / s->box.bytes[TWK_MAP_A];
    return twi_ceil_div(s->a_run.length + (s->a_run.aligned ? 0 : lanes - 1), lanes);
}

static bool is_ragged(const staging *s, int64_t lanes) {
    const twi_box_mode *last = &s->box.modes[s->e_run.modes - 1];
    return !s->e_run.aligned || s->e_run.length % lanes || last->length * last->stride[TWK_MAP_E] % lanes;
}

static const double STAGING_TRIPS = 3; /* fitted */

static twi_map_work measure(twi_box *box, const tw_instance *instance, const twi_folded *folded, int64_t e_run) {
    const twk_staged_map_needs *needs = instance->needs;
    staging s;
    make_staging(&s, instance, folded, e_run);
    *box = s.box;
    const int64_t volume = twi_box_volume(box);
    const int64_t lane = needs->types.plain_bytes ? LANE_INSTRUCTIONS : COMPUTING_LANE_INSTRUCTIONS;
    const int64_t loads =
        twi_round_up(volume / s.a_run.length * a_run_vectors(&s), (int64_t)needs->loads * needs->threads);
    const int64_t ends = is_ragged(&s, needs->vector)
                             ? volume / s.e_run.length * (s.e_run.length % needs->vector ? 2 : 1) * needs->vector
                             : 0;
    const int64_t slots = loads + volume / needs->vector + ends + 2 * (int64_t)needs->threads;
    twi_map_work work = twi_box_work(box);
    work.trips = STAGING_TRIPS;
    work.instructions = work.blocks * (double)(slots * SLOT_INSTRUCTIONS + volume * lane);
    return work;
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice found[TWI_MAX_CHOICES]) {
    (void)workspace_limit;
    return twi_box_choices(measure, instance, folded, target, found);
}

static twk_box_walk walk_over(const staging *s, const twi_mode_order *order, int first, int end) {
    twi_walk_builder builder = {0};
    for (int i = first; i < end; i++) {
        const int mode = order->mode[i];
        twi_add_digit(&builder, &s->box, mode, s->box.modes[mode].extent, 1, s->shared_stride[mode]);
    }
    return twi_finish_walk(&builder);
}

static twk_staged_runs describe_runs(const staging *s, const twi_mode_order *order, run_shape run, int64_t vectors) {
    const int last = order->mode[run.modes - 1];
    const uint32_t unit = twi_cut_unit(&s->box, last);
    return (twk_staged_runs){.length = (uint32_t)run.length,
                             .cut_shift = unit > 1 ? 16 : 0,
                             .cut_step = unit ? (uint32_t)(run.length / s->box.modes[last].extent) : 0,
                             .vectors = twk_make_divisor((uint32_t)twi_max(vectors, 1)),
                             .starts = walk_over(s, order, run.modes, s->box.count)};
}

static bool is_b_like_e(const staging *s, const twi_folded *folded, int64_t lanes) {
    for (int i = 0; i < s->box.count; i++) {
        const int64_t *stride = s->box.modes[i].stride;
        const int64_t difference = stride[TWK_MAP_B] - stride[TWK_MAP_E];
        if (i < s->e_run.modes ? difference != 0 : difference % lanes != 0) return false;
    }
    return folded->alignment[s->swapped ? TWK_A : TWK_B] >= lanes * s->box.bytes[TWK_MAP_B] &&
           folded->alignment[TWK_E] >= lanes * s->box.bytes[TWK_MAP_E];
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *memory) {
    (void)target;
    const twk_staged_map_needs *needs = instance->needs;
    staging s;
    make_staging(&s, instance, folded, choice->value[TWI_CHOICE_E_RUN]);
    const int last = s.e_run.modes - 1;
    const twi_offset_range span = twi_map_span(folded, s.swapped ? TWK_MAP_B : TWK_MAP_A);
    staged_state *state = memory;
    state->launch = twi_plan_launch(instance, &s.box);
    state->launch.shared_bytes = (uint32_t)s.shared_bytes;
    state->args =
        (twk_staged_map_args){.a_runs = describe_runs(&s, &s.a_order, s.a_run, a_run_vectors(&s)),
                              .e_runs = describe_runs(&s, &s.e_order, s.e_run, s.e_run.length / needs->vector),
                              .a_lowest = span.lowest,
                              .a_highest = span.highest,
                              .period = twk_make_divisor((uint32_t)s.box.modes[last].stride[TWK_MAP_E]),
                              .period_step = {[TWK_MAP_B] = (uint32_t)s.box.modes[last].stride[TWK_MAP_B],
                                              [TWK_BOX_SHARED] = (uint32_t)s.shared_stride[last]},
                              .ragged = is_ragged(&s, needs->vector),
                              .b_like_e = is_b_like_e(&s, folded, needs->vector),
                              .swapped = s.swapped,
                              .along = walk_over(&s, &s.e_order, 0, s.e_run.modes)};
    twi_fill_grid(&state->args.grid, &s.box, (twi_box_path)choice->value[TWI_CHOICE_PATH]);
}

static tw_status run(const void *memory, const twi_call *call) {
    const staged_state *state = memory;
    twk_staged_map_args args = state->args;
    args.ops = call->ops;
    return twi_launch_boxes(&state->launch, call, args.swapped, &args.grid, &args, sizeof args);
}

const twi_family twi_staged_map_family = {.supports = supports,
                                          .choices = choices,
                                          .choice_names = {"e_run", "path"},
                                          .state_bytes = sizeof(staged_state),
                                          .prepare = prepare,
                                          .run = run};
