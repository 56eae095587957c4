/* The wgmma family's needs and kernel arguments.
 *
 * The kernel sees a batch of matrix products. Rows, columns and the batch each count through up to four modes, and K
 * through one inner mode and up to four outer ones. An input is a stack of planes, in which one stride leads from row
 * to row and the batch and the outer modes of K select the plane. E and the D tensors have a stride for every mode. */
#ifndef TWK_WGMMA_ARGS_H
#define TWK_WGMMA_ARGS_H

#include "common/abi/ops.h"
#include "common/divisor.h"

enum {
    TWK_WGMMA_MODES = 4,
    TWK_WGMMA_MAX_STAGES = 16,
    TWK_WGMMA_LINE_BYTES = 128,    /* a row of a swizzled box or strip in shared memory */
    TWK_WGMMA_LINE_CLASSES = 8,    /* lines this far apart have the same alignment, if it is even */
    TWK_WGMMA_WARP_ROWS = 16,      /* of the 64 in one wgmma */
    TWK_WGMMA_CHUNK_COLUMNS = 64,  /* that the epilogue takes at a time */
    TWK_WGMMA_STRIP_BYTES = 2048,  /* a warp's rows, one line each, on their way to E */
    TWK_WGMMA_HEADER_BYTES = 2048, /* of shared memory, before the stages: barriers and row addresses */
    TWK_WGMMA_REDUCE_THREADS = 256
};

typedef struct twk_wgmma_needs {
    twk_i32 element_bytes;
    twk_i32 plain_dtype; /* the 16-bit type of E that it stores fastest */
    twk_i32 piece_bytes; /* the least alignment of an input's lines: below 16, the producer gathers or realigns them */
    twk_i32 warpgroups;  /* that share a tile */
    twk_i32 teams;       /* that take turns at the tensor cores, each with a tile of its own: 2 for ping-pong */
    twk_i32 stages;      /* at most */
    twk_i32 resident;    /* blocks on one multiprocessor, as far as registers go */
    twk_i32 producer_is_roomy; /* it has the registers to realign at full speed */
    twk_i32 promotes;          /* the sums of each 128 products are moved out of the tensor cores */
    twk_i32 swaps;             /* the kernel's A is the problem's B, so its rows lie along N */
} twk_wgmma_needs;

typedef struct __attribute__((aligned(64))) twk_tensor_map {
    twk_u64 opaque[16];
} twk_tensor_map;

/* There is at least one mode, and the fastest comes first. */
typedef struct twk_wgmma_modes {
    twk_u32 count;
    twk_divisor length[TWK_WGMMA_MODES];
} twk_wgmma_modes;

/* One stage holds `boxes` boxes of an input. A box has `box_lines` lines, which run along the contiguous mode. */
typedef struct twk_wgmma_input {
    twk_u32 k_major; /* whether that mode is K */
    twk_u32 boxes, box_lines;
    twk_u32 stage_offset;
    twk_u32 extent;                   /* the rows of A, or the columns of B */
    twk_u32 part_lines;               /* the lines of each box that one block loads for all that share it */
    twk_u32 edge_lines;               /* of the part that the extent ends inside, which has a map of its own; or 0 */
    twk_u32 sharers;                  /* those blocks, as bits, if the first of them has rank 0; 0 for no multicast */
    twk_u32 piece_bytes;              /* 0 if TMA loads it, or else its lines' alignment: 2, 4 or 8 */
    twk_u32 lines;                    /* in a plane */
    twk_u32 early_bytes, early_share; /* of a small input, from `base` on, that the grid and each block fetch into L2 */
    twk_u32 raw_offset, raw_class_bytes, raw_pitch; /* of the boxes to be realigned, in a stage */
    twk_u32 first_clipped_piece;                    /* from here on, they could reach past the input */
    twk_u32 step_elements, step_lines; /* from one step to the next: one is the tile's K, and the other 0 */
    twk_i64 first_plane;
    twk_i64 batch_planes[TWK_WGMMA_MODES], depth_planes[TWK_WGMMA_MODES];
    twk_i64 raw_origin; /* how many bytes before `base` the input starts */
    const twk_u8 *base;
    twk_i64 line_length, line_stride, plane_stride, step_stride; /* in bytes */
} twk_wgmma_input;

/* E or a D. Strides are in bytes, and a D's columns have just one. */
typedef struct twk_wgmma_tensor {
    twk_u8 *base;
    twk_i64 row[TWK_WGMMA_MODES], column[TWK_WGMMA_MODES], batch[TWK_WGMMA_MODES];
} twk_wgmma_tensor;

/* The kinds of D that are applied to a whole tile at once. A matrix is of the plain type, in rows aligned to 16 bytes.
 */
enum { TWK_D_STRIDED, TWK_D_PER_COLUMN, TWK_D_PER_ROW, TWK_D_MATRIX };

/* The kinds of E that have a store of their own. Halves are of the instance's plain type, and words of any with 4
 * bytes. A plain E has one mode each way and a tensor map. A scattered one has several, and is made of 16-byte pieces.
 * An odd one has one mode each way, and contiguous rows that TMA cannot take. A turned one, which only a kernel that
 * swaps has, has one mode of columns, each made of 16-byte pieces. */
enum {
    TWK_E_GENERAL,
    TWK_E_PLAIN_HALVES,
    TWK_E_PLAIN_WORDS,
    TWK_E_SCATTERED_HALVES,
    TWK_E_ODD_HALVES,
    TWK_E_TURNED_HALVES
};

typedef struct twk_wgmma_output {
    twk_u32 m, n;
    twk_u32 e_kind;
    twk_u32 tile_d_count, chunk_d_count; /* one is 0: a strided D has all of them applied a chunk at a time */
    twk_u32 d_kind[4];
    twk_u32 by_tma;       /* whether E has a tensor map */
    twk_u32 store_bytes;  /* the widest ordinary store that E allows */
    twk_u32 shifts;       /* whether its rows are contiguous halves that are best shifted into aligned vectors */
    twk_i64 split_stride; /* between the partial sums of split-K, which then stand in for E */
    twk_wgmma_modes batch, rows, columns;
    twk_wgmma_tensor e;
    twk_ops ops;
    twk_wgmma_tensor d[4];
} twk_wgmma_output;

/* A job is one tile for each block of a cluster. Jobs go down a band of tile rows, then across it, then through the
 * bands, the batch and the splits. */
typedef struct twk_wgmma_walk {
    twk_divisor cluster_m, cluster_n, cluster_k;
    twk_u32 clusters, jobs;
    twk_divisor matrix_jobs, batches, band_jobs, band_height, last_band_height;
    twk_u32 last_band, jobs_across;
    twk_u32 steps, slice_steps; /* through all of K, and through one block's share */
    twk_divisor inner_steps;
    twk_wgmma_modes depth;
} twk_wgmma_walk;

/* What the producer does about the inputs whose lines TMA cannot take as they are. */
enum { TWK_LOAD_PLAIN, TWK_LOAD_GATHERED, TWK_LOAD_REALIGNED };

typedef struct twk_wgmma_args {
    twk_tensor_map input_map[2], edge_map[2], e_map;
    twk_divisor stages;
    twk_u32 stage_bytes;
    twk_u32 strips;       /* for each consumer warp: 1 or 2 */
    twk_u32 releasers;    /* how many blocks' consumers must be done with a stage */
    twk_u32 inbox_offset; /* where, in shared memory, the sums of the other blocks that split K arrive */
    twk_u32 loading;
    twk_u32 raw_bytes; /* that land in a stage, to be realigned */
    twk_wgmma_walk walk;
    twk_wgmma_input input[2];
    twk_wgmma_output output;
} twk_wgmma_args;

/* The second kernel of split-K. Partial sums are in [split, batch, m, pitch] order, as vectors of four. */
typedef struct twk_wgmma_reduce_args {
    const void *partials;
    twk_u32 splits, split_vectors;
    twk_divisor pitch, m;
    twk_wgmma_output output;
} twk_wgmma_reduce_args;

#endif
