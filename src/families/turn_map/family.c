/* The host side of the GPU transposes of squares in registers. */
#include "base/arith.h"
#include "families/common/map_cost.h"
#include "families/common/map_grid.h"
#include "turn_map/args.h"

enum { SQUARE_INSTRUCTIONS = 70, VECTOR_INSTRUCTIONS = 12 };
static const double SQUARE_SCATTER = 0.07; /* one access of a wave touches many rows of A */

typedef struct turn_state {
    twi_box_launch launch;
    twk_turn_map_args args;
} turn_state;

/* The problem counted in squares, with strides in vectors. */
typedef struct squares {
    twi_box box;
    int64_t a_row_bytes, e_row_bytes;
} squares;

static bool has_whole_vectors(const twi_box *box, int tensor, int mode, int64_t elements, twi_reason *why) {
    if (elements == 1) return true;
    if (!twi_box_is_contiguous(box, tensor, mode, why)) return false;
    if (box->modes[mode].length % elements)
        return twi_decline(why, "%c's fastest mode has length %" PRId64 ", which is not a multiple of %" PRId64,
                           twi_map_letter(tensor), box->modes[mode].length, elements);
    for (int i = 0; i < box->count; i++)
        if (i != mode && box->modes[i].stride[tensor] % elements)
            return twi_decline(why, "%c has a stride of %" PRId64 ", which is not a multiple of %" PRId64,
                               twi_map_letter(tensor), box->modes[i].stride[tensor], elements);
    return true;
}

/* An instance whose vector is one element takes smaller elements in groups, along a mode that is fastest in both. */
static bool find_squares(squares *found, const twk_turn_map_needs *needs, const twi_folded *folded, twi_reason *why) {
    twi_box *box = &found->box;
    twi_box_start(box, folded);
    const int vector_bytes = needs->vector * needs->types.plain_bytes;
    const int64_t elements = vector_bytes / box->bytes[TWK_MAP_E];
    const int a_mode = needs->vector == 1 ? 0 : box->lead_order.mode[0];
    const int alignment = (int)twi_min(folded->alignment[TWK_A], folded->alignment[TWK_E]);
    if (alignment < vector_bytes)
        return twi_decline(why, "the pointers are aligned to %d bytes; this instance needs %d", alignment,
                           vector_bytes);
    if (needs->vector > 1 && a_mode == 0)
        return twi_decline(why, "A and E have the same fastest mode: nothing is transposed");
    if (!has_whole_vectors(box, TWK_MAP_A, a_mode, elements, why)) return false;
    if (!has_whole_vectors(box, TWK_MAP_E, 0, elements, why)) return false;

    found->a_row_bytes = box->modes[0].stride[TWK_MAP_A] * box->bytes[TWK_MAP_A];
    found->e_row_bytes = box->modes[a_mode].stride[TWK_MAP_E] * box->bytes[TWK_MAP_E];
    twi_box_coarsen(box, 0, elements);
    if (a_mode != 0) twi_box_coarsen(box, a_mode, elements);
    for (int t = 0; t < TWK_MAP_TENSORS; t++) {
        box->bytes[t] = vector_bytes;
        for (int i = 0; i < box->count; i++) box->modes[i].stride[t] /= elements;
    }
    return true;
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)target;
    const twk_turn_map_needs *needs = instance->needs;
    squares found;
    return twi_map_has_types(&needs->types, folded, why) && find_squares(&found, needs, folded, why);
}

static int64_t squares_in_tile(const tw_instance *instance) {
    const twk_turn_map_needs *needs = instance->needs;
    return twi_tile_volume(instance) / needs->vector / needs->vector;
}

static void make_squares(squares *found, const tw_instance *instance, const twi_folded *folded, int64_t e_run) {
    const twk_turn_map_needs *needs = instance->needs;
    find_squares(found, needs, folded, NULL);
    twi_box_grow(&found->box, squares_in_tile(instance), e_run / needs->vector);
}

static twi_map_work measure(twi_box *box, const tw_instance *instance, const twi_folded *folded, int64_t e_run) {
    const twk_turn_map_needs *needs = instance->needs;
    squares problem;
    make_squares(&problem, instance, folded, e_run);
    *box = problem.box;
    twi_map_work work = twi_box_work(box);
    work.instructions =
        work.blocks * (double)squares_in_tile(instance) * (SQUARE_INSTRUCTIONS + needs->vector * VECTOR_INSTRUCTIONS);
    work.scatter = needs->vector > 1 ? SQUARE_SCATTER : 0;
    return work;
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice found[TWI_MAX_CHOICES]) {
    (void)workspace_limit;
    return twi_box_choices(measure, instance, folded, target, found);
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *memory) {
    (void)target;
    squares problem;
    make_squares(&problem, instance, folded, choice->value[TWI_CHOICE_E_RUN]);
    turn_state *state = memory;
    state->launch = twi_plan_launch(instance, &problem.box);
    state->args.a_row_bytes = problem.a_row_bytes;
    state->args.e_row_bytes = problem.e_row_bytes;
    state->args.walk = twi_patch_walk(&problem.box, 1); /* scattered reads cost less than scattered writes */
    twi_fill_grid(&state->args.grid, &problem.box, (twi_box_path)choice->value[TWI_CHOICE_PATH]);
}

static tw_status run(const void *memory, const twi_call *call) {
    const turn_state *state = memory;
    twk_turn_map_args args = state->args;
    return twi_launch_boxes(&state->launch, call, false, &args.grid, &args, sizeof args);
}

const twi_family twi_turn_map_family = {.supports = supports,
                                        .choices = choices,
                                        .choice_names = {"e_run", "path"},
                                        .state_bytes = sizeof(turn_state),
                                        .prepare = prepare,
                                        .run = run};
