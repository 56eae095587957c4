/* The GPU transpose that turns squares of vector x vector elements in registers. */
#ifndef TWK_GPU_TURN_H
#define TWK_GPU_TURN_H

#include "twk/gpu_box.h"

typedef twk_gpu_map_needs twk_gpu_turn_needs;

/* The grid and the walk count squares, and their strides count vectors. */
typedef struct twk_gpu_turn_args {
    twk_i64 a_row_bytes, e_row_bytes; /* between the rows of a square */
    twk_box_walk walk;
    twk_box_grid grid;
} twk_gpu_turn_args;

#endif
