/* The general GPU contraction: what its instances state, and its kernel's arguments. */
#ifndef TWK_GENERAL_CONTRACTION_ARGS_H
#define TWK_GENERAL_CONTRACTION_ARGS_H

#include "common/abi/ops.h"
#include "common/modes.h"

enum { TWK_GENERAL_MODES = 54, TWK_GENERAL_OUTPUT_MODES = 34, TWK_GENERAL_OUTPUTS = TWK_E + 1 - TWK_D0 };

typedef struct twk_general_contraction_needs {
    int threads;
} twk_general_contraction_needs;

/* Its table of modes has 64-bit lengths. Only E's modes have strides in the Ds and E, which keeps it within 4 KiB. */
typedef struct twk_general_contraction_args {
    void *tensor[TWK_TENSORS];
    twk_ops ops;

    /* A block's unit of work is a tile of M x N or, if `lanes` is not 0, as many consecutive elements of E as give each
     * that many threads. The second way suits shapes that would leave a tile nearly empty. */
    twk_i64 first_unit; /* of this launch */
    twk_u32 lanes;
    twk_divisor64 tiles_n, tiles_m;

    twk_mode_group side[2], batch, k; /* M and N, G, and K */
    twk_mode_group output;            /* for tiles, N, M and G in that order */
    twk_divisor64 length[TWK_GENERAL_MODES];
    twk_i64 input_stride[2][TWK_GENERAL_MODES];
    twk_i64 output_stride[TWK_GENERAL_OUTPUTS][TWK_GENERAL_OUTPUT_MODES];
} twk_general_contraction_args;

#endif
