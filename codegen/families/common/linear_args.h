/* The argument of the GPU kernels of linear contractions. The host's half is src/families/common/linear.h.
 *
 * A strip is up to a tile's worth of the rows that have one group. A unit of work is a strip and a tile of B's rows. */
#ifndef TWK_COMMON_LINEAR_ARGS_H
#define TWK_COMMON_LINEAR_ARGS_H

#include "common/abi/linear.h"
#include "common/grouped.h"

/* An instance's kernels. With ids, the rows may be sorted first, and the slots added up or zeroed afterwards. */
enum { TWK_MULTIPLY_KERNEL, TWK_SORT_KERNEL, TWK_COMBINE_KERNEL };
enum { TWK_SORT_THREADS = 512, TWK_COMBINE_THREADS = 128, TWK_COMBINED_COLUMNS = 8 };

/* B's rows go in fragments of 16. With a gate, the first 8 are gates and the rest their ups. */
enum { TWK_FRAGMENT_ROWS = 16, TWK_HALF_ROWS = 8 };

/* What an instance that uses the matrix units takes. */
typedef struct twk_linear_traits {
    twk_i32 a_dtype, b_dtype;
    twk_i32 scale_depth; /* a block of scales is a multiple of this along K, or else spans K; 0 if it must */
    twk_i32 overlaps;    /* whether its kernels wait for the stream's previous one themselves */
} twk_linear_traits;

typedef struct twk_linear_args {
    void *operand[TWK_OPERANDS];
    twk_ops ops;
    twk_linear linear;
    twk_offsets offsets; /* the caller's, or those of the sorted rows; their `strip` serves in any case */
    twk_tail tail;
    twk_u32 *order;    /* the rows, sorted by their ids; if null, each row with an id is a strip */
    const void *terms; /* for the combining kernel: each row's result, `term_pitch` elements apart */
    twk_u32 term_pitch;
    twk_i32 term_dtype;
    twk_u32 first_work, work_count;
    twk_divisor strip_work;   /* the units of work in a strip */
    twk_divisor group_strips; /* if every group has every row */
    twk_u32 band;             /* as for twk_schedule_in_group */
    twk_u32 late_scales;      /* a bit for each input whose scales span K, and are left to the epilogue */
    twk_u32 stores_vectors;   /* E's rows are contiguous, and aligned to 16 bytes */
} twk_linear_args;

#endif
