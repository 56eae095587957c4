/* Small products on a GPU: what the instances state, and the kernel's arguments.
 *
 * A block works on one box of the problem after another. A box has all of K, and some extent along each other mode. Its
 * parts of A, B and E are staged in shared memory, each in the order of its own strides. */
#ifndef TWK_SMALL_PRODUCT_ARGS_H
#define TWK_SMALL_PRODUCT_ARGS_H

#include "common/abi/divisor.h"
#include "common/abi/ops.h"

/* A kernel has every tile, with no more columns than rows, that is within TWK_SMALL_EVERY_TILE or has all the rows or
 * all the columns of the instance's own. */
enum {
    TWK_SMALL_MAX_K = 128,
    TWK_SMALL_MAX_TILE = 8,
    TWK_SMALL_EVERY_TILE = 4,
    TWK_SMALL_DIGITS = 10,
    TWK_SMALL_GRID_MODES = 18,
    TWK_SMALL_CHUNK_BYTES = 16
};

/* The tensors in this family's order, with the Ds last. The walk after those of the staged ones is the tiles'. */
enum { TWK_SMALL_E = 2, TWK_SMALL_STAGED, TWK_SMALL_TENSORS = TWK_SMALL_STAGED + TWK_E - TWK_D0 };
enum { TWK_SMALL_TILES = TWK_SMALL_STAGED, TWK_SMALL_WALKS };

typedef struct twk_small_product_needs {
    twk_i32 threads, resident_blocks;
    twk_i32 math_dtype;   /* of its epilogue */
    twk_u32 e_dtypes;     /* a bit for each type that it can stage sums as */
    twk_i32 copies_ahead; /* whether a copy to shared memory can finish later */
    twk_i32 overlaps;     /* whether it waits for the stream's previous kernel itself */
} twk_small_product_needs;

/* What a step along a digit adds, in bytes.
 *
 *            In a tensor's walk                                    In the tiles' walk
 *   far      The offset in device memory                           The offset in A's buffer, and above it in B's
 *   near     That in its buffer, and above it the chunk in its run The offset in E's buffer
 *   edge     A field for each mode that the boxes cut unevenly     A field for the rows, and one for the columns
 *
 * A field has a coordinate and a bias, whose sum reaches the field's guard bit past the edge. */
typedef struct twk_small_term {
    twk_i64 far;
    twk_u32 near, edge;
} twk_small_term;

enum { TWK_SMALL_OFFSET_BITS = 18 }; /* of `near` */
enum { TWK_SMALL_ROW_GUARD = 1 << 14, TWK_SMALL_COLUMN_GUARD = 1 << 30 };

/* A block's way through a box. A thread's number gives the first digits, and its steps count through the rest. */
typedef struct twk_small_walk {
    twk_i32 thread_digits, digits;
    twk_u32 steps, full_threads;  /* the first so many threads take every step */
    twk_u32 fewer_steps, threads; /* the others that have work take only the first steps */
    twk_u32 table;                /* where the steps' terms are kept in shared memory */
    twk_divisor extent[TWK_SMALL_DIGITS];
    twk_small_term term[TWK_SMALL_DIGITS];
} twk_small_walk;

/* A tensor is moved element by element, or in the aligned chunks that cover its runs. Then each byte has the same
 * place within a chunk in shared memory as in device memory. */
typedef struct twk_small_staging {
    twk_u32 buffer;
    twk_u32 stage_bytes; /* from one stage's buffer to the next; 0 if every box has the same part of an input */
    twk_u32 run_bytes;   /* 0 for elements */
    twk_u32 last_run_bytes;
    twk_i32 run_mode;        /* of the grid, whose last box has the shorter runs; or -1 */
    twk_i64 lowest, highest; /* whole chunks can be read from a box that starts between these offsets */
} twk_small_staging;

/* Where one box lies in one tensor. The kernel works these out first, in shared memory. */
typedef struct twk_small_place {
    twk_small_term start; /* an address, where that is in shared memory, and the edges' biases */
    twk_u32 run_bytes;
    twk_u32 is_at_end; /* of the tensor, so that it has no whole chunks around it */
    twk_u32 padding[2];
} twk_small_place;

typedef struct twk_small_product_args {
    void *tensor[TWK_TENSORS];
    twk_ops ops;
    twk_i32 d_count;
    twk_i32 finishes;     /* whether the sums go through the whole epilogue, or are only scaled and rounded */
    twk_i32 scaled;       /* before they are staged */
    twk_i32 staged_dtype; /* of the sums */
    twk_u32 blocks, rounds, full_blocks; /* the others have one box fewer */
    twk_u32 stages, k, rows, columns;    /* the last two of a thread's tile */
    twk_u32 edge_guards, tile_bias;
    twk_u32 places, d_tables; /* in shared memory */
    twk_small_staging staging[TWK_SMALL_STAGED];

    twk_i32 grid_modes;
    twk_divisor boxes[TWK_SMALL_GRID_MODES];
    twk_u32 last_bias[TWK_SMALL_GRID_MODES];
    twk_i64 grid_stride[TWK_SMALL_GRID_MODES][TWK_SMALL_TENSORS];

    twk_small_walk walk[TWK_SMALL_WALKS];
    twk_i64 d_stride[TWK_E - TWK_D0][TWK_SMALL_DIGITS]; /* along the digits of E's walk */

    /* Offsets in the buffers: of a tile's rows and columns in their input and in E, and of each k in each input. */
    twk_u32 line_offset[2][TWK_SMALL_MAX_TILE], e_offset[2][TWK_SMALL_MAX_TILE];
    twk_u16 k_offset[TWK_SMALL_MAX_K][2];
} twk_small_product_args;

#endif
