/* The mma.sync and FMA contractions for NVIDIA GPUs: what their instances state, and their kernel's arguments.
 *
 * The kernel gathers its tiles through tables of offsets, so it takes any strides. Side 0 is A's rows and side 1 is
 * B's. */
#ifndef TWK_MMA_SYNC_ARGS_H
#define TWK_MMA_SYNC_ARGS_H

#include "common/abi/ops.h"
#include "common/modes.h"
#include "common/tile_scheduler.h"

enum { TWK_MMA_SYNC_MODES = 32, TWK_MMA_SYNC_K_TABLE = 1 << 2 };

typedef struct twk_mma_sync_needs {
    int element_bytes;
    int k_major[2];     /* each side's input is read along K, and not along its rows */
    int copy_widths[2]; /* the sizes in bytes that its copies can have, or-ed together */
    int staged_dtype;   /* what the accumulators are when they leave the registers */
    int math;           /* the most precise arithmetic of its epilogue */
    int threads;
    int stages, stage_bytes, table_bytes, k_table_length;
    int resident;        /* blocks whose registers fit a multiprocessor */
    int k_step;          /* work is skipped past the end of K in steps of this */
    int row_step[2];     /* likewise past the end of each side */
    int shifts;          /* it can shift an input's misaligned pieces into place */
    int stores_runs;     /* it has the store of that name */
    int flops_per_cycle; /* of one multiprocessor, counting a complex product as two */
    int overlaps;        /* it waits for the stream's previous kernel itself */
} twk_mma_sync_needs;

/* A side's modes make two indices: x, along which its input is contiguous, and y, in E's order. A tile is a box of
 * `run` values of x by `height` values of y. Its rows are loaded with x fastest and stored with y fastest, so both can
 * be wide. Where the input and E agree, x has no modes. For an input that is shifted, y's first mode may be padded to
 * whole pieces with rows that do not exist. */
typedef struct twk_mma_sync_side {
    twk_mode_group x, y;
    twk_divisor run, x_tiles;
    twk_i32 height;
    twk_i32 copy_bytes;     /* or 0 if its pieces are shifted */
    twk_i32 first_length;   /* of y's first mode if that is padded, or else 0 */
    twk_i64 lowest;         /* the offset of the input's first byte */
    twk_u64 pair_starts;    /* how many bytes from there two vectors may start at, and lie within it */
    twk_i32 staging_stride; /* elements between its neighbours among the staged accumulators */
    twk_divisor segment;    /* for a store in runs: the values of y that one run of E goes through */
    twk_i32 segment_length; /* those of them that exist */
    twk_i32 staging_gap;    /* and the further elements between staged segments */
} twk_mma_sync_side;

/* What becomes of a tile's accumulators, once they are staged in shared memory as lines along E's contiguous side. */
enum {
    TWK_MMA_SYNC_COPY,     /* they are E's elements */
    TWK_MMA_SYNC_NARROW,   /* likewise, having been staged in the inputs' 16-bit type */
    TWK_MMA_SYNC_RUNS,     /* one of those two, in runs of any alignment: see mma_sync/runs.cu.j2 */
    TWK_MMA_SYNC_EPILOGUE, /* they go through the element ops */
    TWK_MMA_SYNC_PARTIAL   /* they go to the workspace, for a second launch to add up */
};

/* Threads store `vector` elements each. A pass takes `run` vectors from each of `lines` lines, and a batch of passes is
 * done at once, so that their loads overlap. */
enum { TWK_MMA_SYNC_BATCH = 4 };

typedef struct twk_mma_sync_store {
    twk_i32 kind;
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

    /* A block takes every `blocks`th unit of work. If that is more than one, its staged accumulators and a second set
     * of tables have shared memory of their own, and it keeps the `fixed_tables`: a bit for each side, and one for K.
     */
    twk_u32 units, blocks;
    twk_u32 staging_start, second_table; /* in bytes, from the first stage and from the first tables */
    twk_i32 fixed_tables;

    twk_tile_scheduler scheduler;

    /* A slice is `slice_size` values of K or, when `reduces` is set, that many staged lines of all the splits. */
    twk_i32 reduces, slice_size, splits;

    twk_i32 d_count;
    twk_mma_sync_side side[2];
    twk_mode_group batch, k;
    twk_mma_sync_store store;
    TWK_MODE_TABLE(TWK_MMA_SYNC_MODES, TWK_TENSORS) modes;
    twk_ops ops;
} twk_mma_sync_args;

#endif
