#include "layouts.h"

/* The lanes of a wave form groups of `size`, which share out K in the inputs and the rows in the result. */
static int group_count(const twe_shape *shape) { return (shape->family & TWE_CDNA ? 64 : 32) / shape->size; }

/* The groups take runs of `run` positions in turn. */
static int deal(const twe_shape *shape, int lane, int index, int run) {
    return (index / run * group_count(shape) + lane / shape->size) * run + index % run;
}

int twe_inputs_per_lane(const twe_shape *shape) {
    return shape->family == TWE_RDNA3 ? shape->k : shape->k / group_count(shape);
}

int twe_input_k(const twe_shape *shape, int lane, int index) {
    if (shape->family == TWE_RDNA3) return index;
    if (shape->family == TWE_CDNA5 && shape->k >= 32) return deal(shape, lane, index, shape->k / 4);
    if (shape->family == TWE_RDNA4) return deal(shape, lane, index, 8 / twe_format_bytes(shape->input));
    return deal(shape, lane, index, twe_inputs_per_lane(shape));
}

int twe_results_per_lane(const twe_shape *shape) { return shape->size / group_count(shape); }

int twe_result_row(const twe_shape *shape, int lane, int index) {
    if (shape->family == TWE_RDNA3 || shape->accumulator == TWE_F64) return deal(shape, lane, index, 1);
    return deal(shape, lane, index, shape->family & (TWE_RDNA4 | TWE_CDNA5) ? 8 : 4);
}
