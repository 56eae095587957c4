/* Linear contractions on any GPU's matrix instructions. Their kernels take a twk_linear_args. */
#ifndef TWK_MMA_LINEAR_ARGS_H
#define TWK_MMA_LINEAR_ARGS_H

#include "common/linear_args.h"

typedef struct twk_mma_linear_needs {
    twk_linear_traits traits;
    twk_i32 threads;
    twk_i32 split;           /* the waves that share K */
    twk_i32 resident;        /* blocks on a unit */
    twk_i32 is_mx;           /* the instruction applies the e8m0 scales of both inputs */
    twk_i32 flops_per_cycle; /* of a unit */
    float weight_cycles;     /* that a unit takes to widen one element of B */
} twk_mma_linear_needs;

#endif
