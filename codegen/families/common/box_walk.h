/* The kernels' side of common/box.h. */
#ifndef TWK_COMMON_BOX_WALK_H
#define TWK_COMMON_BOX_WALK_H

#include "common/box.h"
#include "common/stream.h"

typedef struct twk_box {
    twk_i64 origin[TWK_MAP_TENSORS];
    twk_u32 shortfall; /* a cut word */
} twk_box;

typedef struct twk_place {
    twk_u32 offset[TWK_BOX_SPACES]; /* from the box's origin, in two's complement */
    twk_u32 cut;
} twk_place;

/* Every kernel of a map calls this before it touches global memory. On Hopper it may have started while the stream's
 * previous kernel was ending, which hides the launch and the index arithmetic. */
TWK_FN void twk_sync_dependent_launch(void) {
    twk_launch_dependent_grids();
    twk_grid_dependency_wait();
}

TWK_FN twk_box twk_this_box(const twk_box_grid *grid) {
    twk_box box = {{0, 0, 0}, 0};
    twk_u32 index = grid->first_box + twk_block_x();
    TWK_ROLLED
    for (int i = 0; i < (int)grid->count; i++) {
        const twk_grid_mode *mode = &grid->modes[i];
        const twk_u32 digit = twk_take_digit(&index, mode->boxes);
        TWK_UNROLL
        for (int t = 0; t < TWK_MAP_TENSORS; t++) box.origin[t] += digit * mode->stride[t];
        box.shortfall += digit + 1 == mode->boxes.value ? mode->shortfall : 0;
    }
    return box;
}

TWK_FN void twk_add_term(twk_place *place, const twk_box_term *term, twk_u32 quotient) {
    TWK_UNROLL
    for (int t = 0; t < TWK_BOX_SPACES; t++) place->offset[t] += quotient * term->step[t];
    place->cut += quotient * term->cut;
}

/* The places of `count` indices, a constant. */
TWK_FN void twk_locate_all(const twk_box_walk *walk, const twk_u32 *index, twk_place *place, int count) {
    const twk_place origin = {{0, 0, 0, 0}, 0};
    TWK_UNROLL
    for (int k = 0; k < count; k++) {
        place[k] = origin;
        twk_add_term(&place[k], &walk->terms[0], index[k]);
    }
    TWK_ROLLED
    for (int i = 1; i < walk->count; i++) {
        const twk_box_term *term = &walk->terms[i];
        TWK_UNROLL
        for (int k = 0; k < count; k++) twk_add_term(&place[k], term, twk_multiply_high(index[k], term->reciprocal));
    }
}

TWK_FN twk_place twk_locate(const twk_box_walk *walk, twk_u32 index) {
    twk_place place;
    twk_locate_all(walk, &index, &place, 1);
    return place;
}

TWK_FN bool twk_is_inside(const twk_box_grid *grid, const twk_box *box, const twk_place *place) {
    const twk_u32 guards = 0x80008000U; /* a coordinate past its limit borrows from one of these */
    return (((grid->limit | guards) - box->shortfall - place->cut) & guards) == guards;
}

TWK_FN twk_i64 twk_offset(const twk_box *box, const twk_place *place, int tensor) {
    return box->origin[tensor] + (twk_i32)place->offset[tensor];
}

#endif
