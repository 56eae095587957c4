/* The mma.sync and FMA contractions for NVIDIA GPUs: what their instances state, and their kernel's arguments.
 *
 * The kernel gathers its tiles through tables of offsets, so it takes any strides. Its A and B are the problem's, or
 * the other way round. Side 0 is A's rows and side 1 is B's. */
#ifndef TWK_MMA_SYNC_ARGS_H
#define TWK_MMA_SYNC_ARGS_H

#include "common/abi/ops.h"
#include "common/divisor.h"

enum { TWK_MMA_SYNC_MODES = 32, TWK_MMA_SYNC_K_TABLE = 1 << 2 };

typedef struct twk_mma_sync_needs {
    int element_bytes;
    int k_major[2];     /* each side's input is read along K, and not along its rows */
    int copy_widths[2]; /* the sizes in bytes that its copies can have, or-ed together */
    int sum_dtype;      /* what the sums are when they leave the registers */
    int takes_f64_math; /* in its epilogue */
    int threads;
    int stages, stage_bytes, table_bytes, k_table_length;
    int resident;        /* blocks whose registers fit a multiprocessor */
    int k_step;          /* work is skipped past the end of K in steps of this */
    int n_step;          /* likewise past the end of N */
    int flops_per_cycle; /* of one multiprocessor */
    int overlaps;        /* it waits for the stream's previous kernel itself */
} twk_mma_sync_needs;

typedef struct twk_mma_sync_mode {
    twk_divisor length;
    twk_i64 stride[TWK_TENSORS];
} twk_mma_sync_mode;

/* The modes from `first` to before `end`, fastest first, which one index counts through. */
typedef struct twk_mma_sync_group {
    twk_i32 first, end, size;
} twk_mma_sync_group;

/* A side's modes make two indices: x, along which its input is contiguous, and y, in E's order. A tile is a box of
 * `run` values of x by `height` values of y. Its rows are loaded with x fastest and stored with y fastest, so both can
 * be wide. Where the input and E agree, x has no modes. */
typedef struct twk_mma_sync_side {
    twk_mma_sync_group x, y;
    twk_divisor run, x_tiles;
    twk_i32 height;
    twk_i32 copy_bytes;
    twk_i32 staging_stride; /* elements between its neighbours among the staged sums */
} twk_mma_sync_side;

/* What becomes of a tile's sums, once they are staged in shared memory as lines along E's contiguous side. */
enum {
    TWK_MMA_SYNC_COPY,     /* they are E's elements */
    TWK_MMA_SYNC_NARROW,   /* likewise, having been staged in the inputs' 16-bit type */
    TWK_MMA_SYNC_EPILOGUE, /* they go through the element ops */
    TWK_MMA_SYNC_PARTIAL   /* they go to the workspace, for a second launch to add up */
};

/* Threads store `vector` elements each. A pass takes `run` vectors from each of `lines` lines, and a batch of passes is
 * done at once, so that their loads overlap. */
enum { TWK_MMA_SYNC_BATCH = 4 };

typedef struct twk_mma_sync_store {
    twk_i32 way;
    twk_i32 side;  /* the one that lines run along */
    twk_i32 pitch; /* elements between lines */
    twk_i32 vector;
    twk_divisor run;
    twk_i32 lines;
    twk_i32 staging_bytes; /* the tables of the Ds follow */
} twk_mma_sync_store;

typedef struct twk_mma_sync_args {
    void *tensor[TWK_TENSORS];
    void *workspace;

    /* A block takes every `blocks`th unit of work. If that is more than one, its staged sums and a second set of tables
     * have shared memory of their own, and it keeps the `fixed_tables`: a bit for each side, and one for K. */
    twk_u32 units, blocks;
    twk_u32 staging_start, second_table; /* in bytes, from the first stage and from the first tables */
    twk_i32 fixed_tables;

    /* Units count through tiles, then parts, then the batch. Tiles are walked in bands of rows, a column at a time. */
    twk_divisor tiles, parts, band_tiles, band, last_band;
    twk_i32 last_band_start;

    /* A part is `part_size` values of K or, when `reduces` is set, that many staged lines of all the splits. */
    twk_i32 reduces, part_size, splits;

    twk_i32 d_count;
    twk_mma_sync_side side[2];
    twk_mma_sync_group batch, sum;
    twk_mma_sync_store store;
    twk_mma_sync_mode modes[TWK_MMA_SYNC_MODES];
    twk_ops ops;
} twk_mma_sync_args;

#endif
