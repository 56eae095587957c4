/* The general GPU transpose and elementwise kernel: one element at a time, with run-time types. */
#ifndef TWK_GENERAL_MAP_ARGS_H
#define TWK_GENERAL_MAP_ARGS_H

#include "common/box.h"

typedef twk_gpu_map_needs twk_general_map_needs;

typedef struct twk_general_map_args {
    twk_box_grid grid;
    twk_box_walk walk;
    twk_i32 plain_bytes; /* an element's size, if only its bits are moved */
    twk_i32 part_bytes;  /* and then the size of the aligned parts that it is moved in */
    twk_ops ops;
} twk_general_map_args;

#endif
