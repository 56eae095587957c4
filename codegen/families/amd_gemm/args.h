/* The AMD contraction family: what an instance needs, and its kernel's arguments. */
#ifndef TWK_AMD_GEMM_ARGS_H
#define TWK_AMD_GEMM_ARGS_H

#include "common/abi/ops.h"
#include "common/grouped.h"
#include "common/modes.h"
#include "common/tile_scheduler.h"

enum { TWK_AMD_GEMM_MODES = 8, TWK_AMD_GEMM_LOAD_BYTES = 16 };

/* A side is A with the rows of E, or B with its columns, so TWK_A and TWK_B index the sides. */
enum { TWK_AMD_GEMM_SIDES = 2 };

typedef struct twk_amd_gemm_needs {
    twk_i32 dtype;                            /* of A and B */
    twk_i32 k_contiguous[TWK_AMD_GEMM_SIDES]; /* or else contiguous along M or N */
    twk_i32 math;                             /* the type of the epilogue's arithmetic */
    twk_i32 store_vector;                     /* columns of E that a lane stores at once */
    twk_u32 wide_dtypes;                      /* a bit for each type of E and D that moves in whole vectors */
    twk_i32 buffer_flags;
    twk_i32 loops_over_runs; /* K may have several modes */
    twk_i32 is_grouped, is_stream_k;
    twk_i32 threads;
    twk_i32 passes; /* of the epilogue through LDS */

    /* For the cost model. The cycles are those of one compute unit on one block's tile of K. */
    twk_i32 resident_blocks, simds;
    twk_i32 tiles_in_flight; /* of K, on their way from memory */
    twk_i32 multiply_cycles, lds_cycles, stall_cycles;
} twk_amd_gemm_needs;

typedef TWK_MODE_TABLE(TWK_AMD_GEMM_MODES, TWK_E + 1) twk_amd_gemm_modes; /* strides are in bytes */

/* The first mode is padded to whole vectors, so that none straddles two runs of it. */
typedef struct twk_amd_gemm_side {
    twk_amd_gemm_modes modes;
    twk_u32 size;
    twk_i32 first_length; /* before padding */
    twk_i32 vector;       /* rows that one load covers */
    twk_u32 reach_back;   /* bytes by which a tile's lowest address may lie below that of its first row */
    twk_i32 buffer_bytes; /* more than any offset from that address */
    twk_i32 buffer_flags; /* as a constant, it would make the compiler rebuild one descriptor for both sides in turn */
    twk_u32 k_stride;     /* in bytes */
} twk_amd_gemm_side;

/* Split-K launches the kernel twice: for partial sums, and then to add them in order and finish E. A slice is then a
 * part of K in the first launch, and one pass of the epilogue in the second. */
enum { TWK_AMD_GEMM_WHOLE, TWK_AMD_GEMM_PARTIAL, TWK_AMD_GEMM_REDUCE };

/* Stream-K. The first `whole_tiles` tiles have a block each. The others' steps, a tile of K each, are numbered tile
 * after tile, and each further block takes `share` of them. The second launch adds the parts of those tiles. */
typedef struct twk_amd_gemm_stream {
    twk_u32 whole_tiles, steps;
    twk_divisor tile_steps, share, passes;
    twk_chiplet_remap remap; /* of the further blocks */
} twk_amd_gemm_stream;

/* K is `runs` runs of one mode of length `k`. Slice s takes `slice_runs` runs from s * run_step, and of each run
 * `slice_k` elements from s * k_step. */
typedef struct twk_amd_gemm_args {
    void *tensor[TWK_TENSORS];
    void *partials; /* row-major tiles */
    twk_chiplet_remap remap;
    twk_tile_scheduler scheduler;
    twk_u32 runs, run_step, slice_runs;
    twk_i32 k, k_step, slice_k;
    twk_i32 phase, splits;
    twk_i32 plain;      /* the accumulators are only converted to E's type */
    twk_u32 contiguous; /* bit t is set if tensor t has adjacent elements in a vector of columns */
    twk_u32 constant;   /* likewise if it has one element for them all */
    twk_amd_gemm_side side[TWK_AMD_GEMM_SIDES];
    twk_amd_gemm_modes outer; /* the runs of K, then the batch */
    twk_ops ops;
    twk_amd_gemm_stream stream;
} twk_amd_gemm_args;

enum { TWK_AMD_GEMM_RAGGED_K = TWK_AMD_GEMM_SIDES };

/* The grid has a block for as many tiles as any offsets can give. */
typedef struct twk_amd_gemm_grouped_args {
    twk_amd_gemm_args dense; /* as for a batch of the largest products */
    twk_offsets offsets;
    twk_tail tail;
    twk_divisor strip_work; /* the tiles in a strip */
    twk_u32 ragged;         /* a side, or TWK_AMD_GEMM_RAGGED_K */
    twk_u32 band, blocks;
} twk_amd_gemm_grouped_args;

#endif
