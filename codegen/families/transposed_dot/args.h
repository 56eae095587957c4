/* A sum of products whose inputs are contiguous along different modes: the first kernel's arguments.
 *
 * A's fastest mode is x, and B's is y, which is summed. The table counts both in tiles. Offsets count elements. */
#ifndef TWK_TRANSPOSED_DOT_ARGS_H
#define TWK_TRANSPOSED_DOT_ARGS_H

#include "common/partial_sums.h"

enum { TWK_TRANSPOSED_DOT_MODES = 12 };

typedef twk_reduction_traits twk_transposed_dot_needs;

/* Blocks count through the slices of K, and then through E. */
typedef struct twk_transposed_dot_args {
    void *tensor[TWK_TENSORS]; /* E is the partial sums, [slice, the other modes of E, x if it is one] */
    twk_ops ops;
    twk_divisor slices;
    twk_i64 outputs;
    twk_i32 x_mode, y_mode;
    twk_u32 x_length, y_length;
    twk_i64 x_stride[2], y_stride[2];
    twk_mode_group kept, k;
    TWK_MODE_TABLE(TWK_TRANSPOSED_DOT_MODES, TWK_TENSORS) modes;
} twk_transposed_dot_args;

#endif
