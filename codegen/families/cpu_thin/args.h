/* A CPU instance for contractions that memory bounds: the loops that depend on the instruction set.
 *
 * src/families/cpu_thin takes the problem a box at a time, and lays vectors along some of its modes, the lanes. Kernels
 * know nothing of modes: they follow lists of offsets, which count elements. */
#ifndef TWK_CPU_THIN_ARGS_H
#define TWK_CPU_THIN_ARGS_H

#include <stdbool.h>

#include "common/cpu_routines.h"

enum {
    TWK_CPU_THIN_ORIGINS = 8,       /* a power of two, and at least one for each tensor */
    TWK_CPU_THIN_SQUARE_BYTES = 16, /* the side of the squares that are turned in registers */
    TWK_CPU_THIN_TICK_BYTES = 256,  /* a copy ticks each time that it has moved this much, */
    TWK_CPU_THIN_TICK_STEPS = 8     /* and a product of several columns after this many steps */
};

typedef struct twk_cpu_thin_needs {
    int dtype; /* of the sums */
    int lanes;
    int own_columns; /* the widest tile whose rows do not share their factors */
    double cycles_per_multiply;
    bool streams;
} twk_cpu_thin_needs;

/* The cache lines of the next box. Each is an offset in bytes, whose low bits say which origin it is from. Kernels tick
 * as they work, and ask for `burst` lines every `period` ticks. */
typedef struct twk_cpu_thin_lookahead {
    twk_i64 countdown, period, burst;
    const twk_i64 *next, *end;
    twk_u64 origins[TWK_CPU_THIN_ORIGINS];
} twk_cpu_thin_lookahead;

TWK_FN void twk_cpu_thin_tick(twk_cpu_thin_lookahead *lookahead) {
    if (--lookahead->countdown > 0) return;
    lookahead->countdown = lookahead->period;
    const twk_i64 *line = lookahead->next;
    const twk_i64 *const end = line + twk_min_i64(lookahead->burst, lookahead->end - line);
    lookahead->next = end;
    for (; line != end; line++)
        __builtin_prefetch((const void *)(lookahead->origins[*line & (TWK_CPU_THIN_ORIGINS - 1)] + (twk_u64)*line), 0,
                           2);
}

/* `count` runs or planes, of which the nth starts at to_starts[n] and from_starts[n]. For x < width and y < height,
 *
 *   in a run      to[x * to_step] = from[x * from_step]
 *   in a plane    to[to_rows[x] + y] = from[from_rows[y] + x] */
typedef struct twk_cpu_thin_copy {
    const twk_i32 *to_starts, *from_starts, *to_rows, *from_rows;
    int count, width, height;
    twk_i64 to_step, from_step; /* for a plane, between its rows if they are evenly spaced, or else 0 */
    int size;                   /* of an element, in bytes. A plane's are of the sums' size. */
    bool is_tall;      /* a plane that is a vector high or more is written in whole vectors, rather than read in them */
    bool may_overread; /* by less than the side of a square, past a row of a plane */
} twk_cpu_thin_copy;

typedef struct twk_cpu_thin_offsets {
    const twk_i32 *left, *right, *out;
    int count;
} twk_cpu_thin_offsets;

typedef enum twk_cpu_thin_factor {
    TWK_CPU_THIN_SCALAR,
    TWK_CPU_THIN_VECTOR,
    TWK_CPU_THIN_NO_FACTOR /* right is not read, and there is one column */
} twk_cpu_thin_factor;

/* out[row + column] = the sum over steps of left[row + step] * right[row + column + step]. Those of left and out are
 * vectors, and the vectors of two rows may overlap. Unless it is deep, rows come in whole tiles. */
typedef struct twk_cpu_thin_product {
    twk_cpu_thin_offsets rows, columns, steps;
    twk_cpu_thin_factor factor;
    int sharing_rows; /* each so many rows have the same offset in right; 0 if no use is to be made of that */
    bool is_deep;     /* one column, whose rows are taken singly, several steps at a time */

    /* A deep product with no scalar factor may have so many more steps, a multiple of four, which are not listed: they
     * are whole vectors that follow each other from `dense_start` on. */
    int dense_steps, dense_start;

    /* The first steps count only in the lanes where `mask` has its bits set. */
    int masked_steps;
    twk_i32 mask[TWK_CPU_LINE_BYTES / 4];

    int op; /* TWK_ADD or, with no factor, TWK_MAX or TWK_MIN */
    int real_inputs;
} twk_cpu_thin_product;

typedef void twk_cpu_thin_mover(void *to, const void *from, const twk_cpu_thin_copy *copy,
                                twk_cpu_thin_lookahead *lookahead);

typedef struct twk_cpu_thin_functions {
    twk_cpu_thin_mover *copy_runs;
    twk_cpu_thin_mover *transpose_planes; /* null if an element fills a square */
    twk_cpu_thin_mover *stream_runs;      /* contiguous ones, past the caches; null if the arch cannot */
    void (*fence)(void);

    void (*multiply)(void *out, const void *left, const void *right, const twk_cpu_thin_product *product,
                     twk_cpu_thin_lookahead *lookahead);

    /* Turns each of `count` vectors into one element, in place. It may read one vector more. */
    void (*fold_lanes)(void *values, int count, int op);

    /* Totals are twice as precise as values, and take twice the room. Both are in whole vectors. */
    void (*add_to_totals)(void *totals, const void *values, int count, int op, bool is_first);
    void (*round_totals)(void *values, const void *totals, int count);

    const twk_cpu_routines *routines[TWK_DTYPES]; /* indexed by the type of the sums, or of an epilogue's arithmetic */
} twk_cpu_thin_functions;

#endif
