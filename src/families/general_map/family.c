/* The general transpose and elementwise instances of every GPU. */
#include "base/dtype.h"
#include "families/common/map_cost.h"
#include "families/common/map_grid.h"
#include "general_map/args.h"

enum {
    LEAD_LANES = 4, /* a wave covers a patch of the box, so that it touches few sectors of either side */
    PLAIN_INSTRUCTIONS = 90,
    COMPUTING_INSTRUCTIONS = 160 /* for an element */
};

typedef struct general_state {
    twi_box_launch launch;
    twk_general_map_args args;
} general_state;

static void make_box(twi_box *box, const tw_instance *instance, const twi_folded *folded) {
    twi_box_start(box, folded);
    twi_box_grow(box, twi_tile_volume(instance), instance->tile[1]);
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice found[TWI_MAX_CHOICES]) {
    (void)workspace_limit;
    twi_box box;
    make_box(&box, instance, folded);
    twi_map_work work = twi_box_work(&box);
    work.instructions =
        (double)folded->group[TWI_G].size * (twi_map_is_plain(folded) ? PLAIN_INSTRUCTIONS : COMPUTING_INSTRUCTIONS);
    found[0].seconds = twi_map_seconds(&work, folded, target);
    return 1;
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *memory) {
    (void)target, (void)choice;
    twi_box box;
    make_box(&box, instance, folded);
    general_state *state = memory;
    state->launch = twi_plan_launch(instance, &box);
    state->args = (twk_general_map_args){.walk = twi_patch_walk(&box, LEAD_LANES),
                                         .plain_bytes = twi_map_is_plain(folded) ? box.bytes[TWK_MAP_E] : 0,
                                         .part_bytes = (int)twi_natural_alignment(folded->dtype[TWK_E])};
    twi_fill_grid(&state->args.grid, &box, TWI_ALONG_LEAD);
}

static tw_status run(const void *memory, const twi_call *call) {
    const general_state *state = memory;
    twk_general_map_args args = state->args;
    args.ops = call->ops;
    return twi_launch_boxes(&state->launch, call, false, &args.grid, &args, sizeof args);
}

const twi_family twi_general_map_family = {
    .choices = choices, .state_bytes = sizeof(general_state), .prepare = prepare, .run = run};
