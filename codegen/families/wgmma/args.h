/* The wgmma family's needs and kernel arguments.
 *
 * The kernel sees a batch of matrix products. Rows, columns and the batch each count through up to four modes, and K
 * through one inner mode and up to four outer ones. An input is a stack of planes, in which one stride leads from row
 * to row and the batch and the outer modes of K select the plane. E and the D tensors have a stride for every mode. */
#ifndef TWK_WGMMA_ARGS_H
#define TWK_WGMMA_ARGS_H

#include "common/abi/ops.h"
#include "common/modes.h"
#include "common/tensor_map.h"
#include "common/tile_scheduler.h"

enum {
    TWK_WGMMA_MODES = 4,
    TWK_WGMMA_MAX_STAGES = 16,
    TWK_WGMMA_LINE_BYTES = 128,     /* a row of a swizzled box or staging buffer in shared memory */
    TWK_WGMMA_LINE_CLASSES = 8,     /* lines this far apart have the same alignment, if it is even */
    TWK_WGMMA_ATOM_ROWS = 64,       /* of one wgmma */
    TWK_WGMMA_WARP_ROWS = 16,       /* of those, in one warp */
    TWK_WGMMA_SUBTILE_COLUMNS = 64, /* that the epilogue takes at a time */
    TWK_WGMMA_STAGING_BYTES = 2048, /* a warp's rows, one line each, on their way to E */
    TWK_WGMMA_HEADER_BYTES = 2048,  /* of shared memory, before the stages: barriers and row addresses */
    TWK_WGMMA_REDUCE_THREADS = 256
};

typedef struct twk_wgmma_needs {
    twk_i32 element_bytes;
    twk_i32 half_dtype;    /* the 16-bit type of E that it stores fastest */
    twk_i32 row_alignment; /* the least, of an input's lines: below 16, the producer gathers or realigns them */
    twk_i32 warpgroups;    /* that share a tile */
    twk_i32 consumers;     /* warpgroups in all */
    twk_i32 pingpong;      /* two consumers take turns at the tensor cores, each with a tile of its own */
    twk_i32 stages;        /* at most */
    twk_i32 resident;      /* blocks on one multiprocessor, as far as registers go */
    twk_i32 fast_realign;  /* the producer has the registers to realign at full speed */
    twk_i32 promotes;      /* each 128 products are added to the accumulators outside the tensor cores */
    twk_i32 swaps;         /* the kernel's A is the problem's B, so its rows lie along N */
    twk_i32 granule;       /* of a grouped kernel: the ragged columns that one box loads; otherwise 0 */
} twk_wgmma_needs;

/* The strides of A and B count planes, and the others bytes. With no modes, the first length is 1. */
typedef TWK_MODE_TABLE(TWK_WGMMA_MODES, TWK_E + 1) twk_wgmma_modes;

/* One stage holds `boxes` boxes of an input. A box has `box_lines` lines, which run along the contiguous mode. */
typedef struct twk_wgmma_input {
    twk_u32 k_major; /* whether that mode is K */
    twk_u32 boxes, box_lines;
    twk_u32 stage_offset;
    twk_u32 extent;         /* the rows of A, or the columns of B */
    twk_u32 part_lines;     /* the lines of each box that one block loads for all that it multicasts to */
    twk_u32 edge_lines;     /* of the part that the extent ends inside, which has a map of its own; or 0 */
    twk_u32 multicast_mask; /* those blocks, if the first of them has rank 0; 0 for no multicast */
    twk_u32 piece_bytes;    /* 0 if TMA loads it, or else its lines' alignment: 2, 4 or 8 */
    twk_u32 lines;          /* in a plane */
    twk_u32 prefetch_bytes, block_prefetch_bytes;   /* of a small input, from `base` on, that are fetched into L2 */
    twk_u32 raw_offset, raw_class_bytes, raw_pitch; /* of the boxes to be realigned, in a stage */
    twk_u32 first_clipped_piece;                    /* from here on, they could reach past the input */
    twk_u32 step_elements, step_lines; /* from one step to the next: one is the tile's K, and the other 0 */
    twk_i64 first_plane;
    twk_i64 raw_origin; /* how many bytes before `base` the input starts */
    const twk_u8 *base;
    twk_i64 line_length, line_stride, plane_stride, step_stride; /* in bytes */
} twk_wgmma_input;

/* All but a strided D are applied to a warp's whole tile at once. */
enum {
    TWK_D_STRIDED,
    TWK_D_PER_COLUMN,
    TWK_D_PER_ROW,
    TWK_D_MATRIX /* of the half type, in rows aligned to 16 bytes */
};

/* The ways to store E. All but the first two are for the instance's half type. */
enum {
    TWK_STORE_GENERAL,
    TWK_STORE_TMA_32BIT, /* one mode each way, and a tensor map */
    TWK_STORE_TMA_16BIT,
    TWK_STORE_SCATTERED, /* several modes, in vectors of 16 bytes */
    TWK_STORE_UNALIGNED, /* one mode each way, in contiguous rows that TMA cannot take */
    TWK_STORE_TRANSPOSED /* of a kernel that swaps: one mode of columns, each in vectors of 16 bytes */
};

typedef struct twk_wgmma_epilogue {
    twk_u32 m, n;
    twk_u32 store;
    twk_u32 tile_d_count, subtile_d_count; /* one is 0: a strided D has all of them applied a subtile at a time */
    twk_u32 d_kind[4];
    twk_u32 has_map;      /* whether E has a tensor map */
    twk_u32 store_bytes;  /* the widest ordinary store that E allows */
    twk_u32 shifts;       /* whether its rows are contiguous halves that are best shifted into aligned vectors */
    twk_i64 slice_stride; /* between the partial sums of split-K, which then stand in for E */
    twk_wgmma_modes batch, rows, columns; /* a D's columns have just one stride */
    void *tensor[TWK_TENSORS];
    twk_ops ops;
} twk_wgmma_epilogue;

/* A unit of work is one tile for each block of a cluster. */
typedef struct twk_wgmma_scheduler {
    twk_divisor cluster_m, cluster_n, cluster_k;
    twk_u32 clusters, work_count;
    twk_tile_scheduler tiles;
    twk_u32 steps, slice_steps; /* through all of K, and through one block's slice */
    twk_divisor inner_steps;
    TWK_MODE_TABLE(TWK_WGMMA_MODES, 2) outer_k;
} twk_wgmma_scheduler;

/* What the producer does about the inputs whose lines TMA cannot take as they are. */
enum { TWK_LOAD_TMA, TWK_LOAD_GATHERED, TWK_LOAD_REALIGNED };

typedef struct twk_wgmma_args {
    twk_tensor_map input_map[2], edge_map[2], e_map;
    twk_divisor stages;
    twk_u32 stage_bytes;
    twk_u32 staging_buffers;  /* for each consumer warp: 1 or 2 */
    twk_u32 multicast_blocks; /* whose consumers must all release a stage */
    twk_u32 reduction_offset; /* where, in shared memory, the accumulators of the other blocks that split K arrive */
    twk_u32 load;
    twk_u32 raw_bytes; /* that land in a stage, to be realigned */
    twk_wgmma_scheduler scheduler;
    twk_wgmma_input input[2];
    twk_wgmma_epilogue epilogue;
} twk_wgmma_args;

/* The second kernel of split-K. Partial sums are in [slice, batch, m, pitch] order, as vectors of four. */
typedef struct twk_wgmma_reduce_args {
    const void *partials;
    twk_u32 slices, slice_vectors;
    twk_divisor pitch, m;
    twk_wgmma_epilogue epilogue;
} twk_wgmma_reduce_args;

#endif
