/* The general grouped contraction on GPUs: what its instances state, and its kernel's arguments. */
#ifndef TWK_GENERAL_GROUPED_ARGS_H
#define TWK_GENERAL_GROUPED_ARGS_H

#include "common/abi/ops.h"
#include "common/grouped.h"

/* The modes, in the order of twi_group_id. */
enum { TWK_GROUPED_G, TWK_GROUPED_M, TWK_GROUPED_N, TWK_GROUPED_K, TWK_GROUPED_MODES };

typedef struct twk_general_grouped_needs {
    int threads;
} twk_general_grouped_needs;

/* A block's unit of work counts through the tiles along N, those along M, and then the strips. */
typedef struct twk_general_grouped_args {
    void *tensor[TWK_TENSORS];
    const twk_i32 *sizes; /* if set, each tensor is an array of pointers, and there are no offsets */
    twk_ops ops;
    twk_offsets offsets;
    twk_tail tail;
    twk_i64 first_unit, units;      /* of this launch, and of all */
    twk_divisor64 tiles_n, tiles_m; /* 1 along the ragged mode */
    twk_i64 length[TWK_GROUPED_MODES];
    twk_i64 stride[TWK_E + 1][TWK_GROUPED_MODES];
    twk_i32 pitch[TWK_E + 1]; /* as in twi_folded */
    twk_i32 ragged;
} twk_general_grouped_args;

#endif
