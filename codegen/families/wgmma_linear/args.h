/* Linear contractions on Hopper's wgmma: what the instances state, and the main kernel's arguments. */
#ifndef TWK_WGMMA_LINEAR_ARGS_H
#define TWK_WGMMA_LINEAR_ARGS_H

#include "common/linear_args.h"
#include "common/tensor_map.h"

enum { TWK_WGMMA_LINEAR_MAX_STAGES = 16 };

typedef struct twk_wgmma_linear_needs {
    twk_linear_traits traits;
    twk_i32 threads;
    twk_i32 resident;                  /* blocks on a multiprocessor */
    twk_i32 granule;                   /* a strip's rows are loaded, and multiplied, in multiples of this */
    twk_i32 line_bytes;                /* of a box of B */
    twk_i32 header_bytes, stage_bytes; /* of shared memory */
    twk_i32 promotes;                  /* each 128 products are scaled and added outside the tensor cores */
    twk_i32 swaps;                     /* the tensor cores' M is B's rows */
    float weight_cycles;               /* that a multiprocessor takes to widen one element of B */
} twk_wgmma_linear_needs;

/* A's map counts bytes of K, rows and groups. B's counts bytes of K, then rows, 1 and 1 or, with a gate, the 8 rows of
 * a half, the halves and the fragments, and then groups. A cluster either splits K or shares its strip, in which case
 * a unit of work is one tile for each block. */
typedef struct twk_wgmma_linear_args {
    twk_tensor_map map[2];
    twk_linear_args common;
    twk_u32 stages;
    twk_u32 clusters;
    twk_u32 split, multicasts;
    twk_u32 slice_steps, steps; /* through one block's slice of K, and through all of it */
    twk_u32 gathers;            /* A's rows are copied one by one, and it has no map */
    twk_u32 is_plain; /* the epilogue has at most a bias along N and a sigmoid gate, and stores vectors of halves */
    twk_u32 a_groups; /* 1 if A has a matrix for each group */
} twk_wgmma_linear_args;

#endif
