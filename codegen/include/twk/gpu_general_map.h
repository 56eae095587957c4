/* The general GPU transpose and elementwise kernel: one element at a time, with run-time types. */
#ifndef TWK_GPU_GENERAL_MAP_H
#define TWK_GPU_GENERAL_MAP_H

#include "twk/gpu_box.h"

typedef twk_gpu_map_needs twk_gpu_general_map_needs;

typedef struct twk_gpu_general_map_args {
    twk_box_grid grid;
    twk_box_walk walk;
    twk_i32 plain_bytes; /* an element's size, if only its bits are moved */
    twk_i32 part_bytes;  /* and then the size of the aligned parts that it is moved in */
    twk_ops ops;
} twk_gpu_general_map_args;

#endif
