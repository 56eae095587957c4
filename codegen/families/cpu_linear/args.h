/* Linear contractions on CPUs: what the host's loops and the kernels share. A `real` is the instance's f32 or f64. */
#ifndef TWK_CPU_LINEAR_ARGS_H
#define TWK_CPU_LINEAR_ARGS_H

#include "common/abi/linear.h"
#include "common/abi/row.h"

enum { TWK_CPU_LINEAR_WIDEST = 512 }; /* of the sums that one row has in a block */

typedef struct twk_cpu_linear_needs {
    int is_dot; /* it multiplies vectors along K, where the others multiply vectors of A's rows by single values of B */
    int b_dtype; /* the only one that it takes, or 0 */
    twk_cpu_extension extension;
    int lanes, real_bytes;
    int unit;                   /* the elements of a row of B that are widened together */
    int packed_bytes;           /* of an element of A, or of B in the buffer */
    double cycles_per_multiply; /* of one element by another, with the units kept busy */
} twk_cpu_linear_needs;

/* A strip of rows that have one group, and the memory of the thread that takes it. */
typedef struct twk_cpu_strip {
    const twk_linear *linear;
    const twk_ops *ops;
    void *const *operand;
    twk_u32 group, count;
    const twk_u32 *rows;
    int has_vectors;   /* B's rows are contiguous, and K and its blocks are whole units */
    twk_i64 sum_pitch; /* in reals: between A's rows for dots, and otherwise between B's */
    void *sums, *buffer;
} twk_cpu_strip;

/* Some steps of K, and the strip's rows as they were packed for those. */
typedef struct twk_cpu_steps {
    twk_u32 first, count;
    void *packed;
} twk_cpu_steps;

/* Where a strip's results go, if not to E: the reals at `start + row * pitch`. */
typedef struct twk_cpu_terms {
    void *start;
    twk_i64 pitch;
} twk_cpu_terms;

/* Each arch's general instance holds these for the rest. */
typedef struct twk_cpu_linear_routines {
    /* Writes `count` reals of a row of A, or of B, from `k` on. */
    void (*load)(const twk_cpu_strip *strip, int input, twk_u32 row, twk_u32 k, twk_i64 count, void *to);

    /* Takes one row's sums for `count` columns, in B's order, to E or to `terms`. */
    void (*finish)(const twk_cpu_strip *strip, twk_u32 row, twk_u32 column, twk_i64 count, const void *sums,
                   twk_cpu_terms terms);
    void (*store)(const twk_cpu_strip *strip, twk_u32 row, twk_u32 column, twk_i64 count, const void *values);
    void (*add)(void *total, const void *terms, twk_i64 count);
} twk_cpu_linear_routines;

typedef struct twk_cpu_linear_functions {
    void (*pack)(const twk_cpu_strip *strip, const twk_cpu_steps *steps);

    /* Multiplies by `count` of B's rows from `n` on, into the sums from `place` on, which the first steps overwrite. */
    void (*multiply)(const twk_cpu_strip *strip, const twk_cpu_steps *steps, twk_u32 n, twk_u32 count, twk_u32 place);
    void (*finish)(const twk_cpu_strip *strip, twk_u32 column, twk_u32 count, twk_cpu_terms terms);
    const twk_cpu_linear_routines *routines;
} twk_cpu_linear_functions;

#endif
