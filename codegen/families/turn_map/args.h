/* The GPU transpose of squares of vector x vector elements in registers. */
#ifndef TWK_TURN_MAP_ARGS_H
#define TWK_TURN_MAP_ARGS_H

#include "common/box.h"

typedef twk_gpu_map_needs twk_turn_map_needs;

/* The grid and the walk count squares, and their strides count vectors. */
typedef struct twk_turn_map_args {
    twk_i64 a_row_bytes, e_row_bytes; /* between the rows of a square */
    twk_box_walk walk;
    twk_box_grid grid;
} twk_turn_map_args;

#endif
