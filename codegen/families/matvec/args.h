/* A matrix times a few vectors on a GPU: what the instances state, and the kernel's arguments. */
#ifndef TWK_MATVEC_ARGS_H
#define TWK_MATVEC_ARGS_H

#include "common/abi/ops.h"
#include "common/modes.h"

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

/* A is always the vectors, and B the matrix. Each has one mode in a tile, and E's other modes are outer ones. */
enum { TWK_MATVEC_VECTORS, TWK_MATVEC_ROWS, TWK_MATVEC_OUTER };

/* A team of `1 << log2_lanes` threads goes along a tile's rows together, and a block has as many teams as fit. Blocks
 * count through the tiles of vectors, then the rows, then the outer modes. */
typedef struct twk_matvec_args {
    void *tensor[TWK_TENSORS];
    twk_ops ops;
    twk_u32 k, log2_lanes;
    twk_u32 early_blocks; /* the first so many fetch their rows into L2 while the previous kernel ends */
    twk_u32 early_bytes;  /* of each row */
    twk_divisor vector_tiles, row_blocks;
    TWK_MODE_TABLE(TWK_MATVEC_OUTER + TWK_MATVEC_OUTER_MODES, TWK_TENSORS) modes;
} twk_matvec_args;

#endif
