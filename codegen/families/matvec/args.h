/* A matrix times a few vectors on a GPU: what the instances state, and the kernel's arguments. */
#ifndef TWK_MATVEC_ARGS_H
#define TWK_MATVEC_ARGS_H

#include "common/abi/ops.h"
#include "common/divisor.h"

enum {
    TWK_MATVEC_THREADS = 256,
    TWK_MATVEC_PIECE_BYTES = 16, /* of one load */
    TWK_MATVEC_FEWEST_LANES = 4,
    TWK_MATVEC_OUTER_MODES = 4
};

typedef struct twk_matvec_needs {
    twk_i32 element_bytes;
    twk_i32 math_dtype; /* of its epilogue */
    twk_i32 overlaps;   /* whether it waits for the stream's previous kernel itself */
} twk_matvec_needs;

/* Strides count elements. Here A is always the vectors, and B the matrix. */
typedef struct twk_matvec_mode {
    twk_divisor length;
    twk_i64 stride[TWK_TENSORS];
} twk_matvec_mode;

/* A team of `1 << log2_lanes` threads goes along a tile's rows together, and a block has as many teams as fit. Blocks
 * count through the tiles of vectors, then the rows, then the outer modes. */
typedef struct twk_matvec_args {
    void *tensor[TWK_TENSORS];
    twk_ops ops;
    twk_u32 k, log2_lanes;
    twk_u32 early_blocks; /* the first so many fetch their rows into L2 while the previous kernel ends */
    twk_u32 early_bytes;  /* of each row */
    twk_divisor vector_tiles, row_blocks;
    twk_matvec_mode vectors, rows;
    twk_u32 outer_count;
    twk_matvec_mode outer[TWK_MATVEC_OUTER_MODES];
} twk_matvec_args;

#endif
