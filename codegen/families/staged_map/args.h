/* The GPU map that stages one input's box in shared memory. That input is called A here; if it is the caller's B, the
 * two have changed places in the grid and the walks.
 *
 * In each tensor a box is a set of contiguous runs. A's are copied in aligned vectors, so each keeps its misalignment
 * in shared memory. E's are made a vector at a time from single elements there. */
#ifndef TWK_STAGED_MAP_ARGS_H
#define TWK_STAGED_MAP_ARGS_H

#include "common/box.h"

typedef twk_gpu_map_needs twk_staged_map_needs;

/* Shared memory is padded by one bank for each TWK_STAGED_PAD_INTERVAL, so that columns do not fall in one bank. */
enum { TWK_STAGED_MAX_PERIOD = 256, TWK_STAGED_PAD_INTERVAL = 128 };

typedef struct twk_staged_runs {
    twk_u32 length;    /* in a whole box */
    twk_u32 cut_shift; /* where in a cut word its last mode is */
    twk_u32 cut_step;  /* the elements in one step of that mode, or 0 if it is not cut */
    twk_divisor vectors;
    twk_box_walk starts;
} twk_staged_runs;

typedef struct twk_staged_map_args {
    twk_staged_runs a_runs, e_runs;
    twk_i64 a_lowest, a_highest; /* no element outside these offsets is read */

    /* Along a run of E, places in A and B repeat with a period, which a table in shared memory covers. */
    twk_divisor period;
    twk_u32 period_step[TWK_BOX_SPACES];
    twk_u32 ragged;   /* E's runs may start or end inside a vector */
    twk_u32 b_like_e; /* B's vectors are contiguous and aligned where E's are */
    twk_u32 swapped;
    twk_u32 unused;
    twk_box_walk along;
    twk_box_grid grid;
    twk_ops ops;
} twk_staged_map_args;

#endif
