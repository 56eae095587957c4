/* The host's side of common/box.h. */
#ifndef TWI_FAMILIES_COMMON_MAP_GRID_H
#define TWI_FAMILIES_COMMON_MAP_GRID_H

#include "common/box.h"
#include "fold/box.h"
#include "registry/family.h"

/* What one step along a mode adds to a cut word: 0 unless the mode is cut unevenly. */
uint32_t twi_cut_unit(const twi_box *box, int mode);

void twi_fill_grid(twk_box_grid *grid, const twi_box *box, twi_box_path path);

/* Builds a walk from its fastest digit up. Start from a zeroed one. */
typedef struct twi_walk_builder {
    twk_box_walk walk;
    twk_box_term span; /* what the latest digit would add if it ran one past its end */
} twi_walk_builder;

/* Adds a digit that takes `extent` steps of `scale` elements along a mode. */
void twi_add_digit(twi_walk_builder *builder, const twi_box *box, int mode, int64_t extent, int64_t scale,
                   int64_t shared_stride);
twk_box_walk twi_finish_walk(const twi_walk_builder *builder);

/* A walk over a whole box that follows the lead for about `lanes` indices, and then E. */
twk_box_walk twi_patch_walk(const twi_box *box, int64_t lanes);

typedef struct twi_box_launch {
    int64_t boxes;
    uint32_t threads, shared_bytes;
    bool overlap;
} twi_box_launch;

twi_box_launch twi_plan_launch(const tw_instance *instance, const twi_box *box);

/* `grid` lies within `arguments`. It gets the call's pointers, with A and B exchanged if `swapped`. */
tw_status twi_launch_boxes(const twi_box_launch *launch, const twi_call *call, bool swapped, twk_box_grid *grid,
                           const void *arguments, size_t argument_bytes);

#endif
