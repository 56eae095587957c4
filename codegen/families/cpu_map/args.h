/* A CPU instance of a transpose or elementwise operation: the loops that depend on the instruction set.
 *
 * src/families/cpu_map/run.c takes the problem a box at a time. It stages each input that is not laid out like E in a
 * buffer, then computes and writes E's runs. Offsets count elements. Nothing is aligned beyond its type. */
#ifndef TWK_CPU_MAP_ARGS_H
#define TWK_CPU_MAP_ARGS_H

#include <stdbool.h>
#include <stddef.h>

#include "common/abi/map.h"

enum {
    TWK_CPU_MAP_SIZES = 5,            /* elements have 1, 2, 4, 8 or 16 bytes */
    TWK_CPU_MAP_TRANSPOSE_BYTES = 16, /* the side of the squares that are turned in registers */
    TWK_CPU_MAP_SLACK_BYTES = 64,     /* that a buffer has after its last element */
    TWK_CPU_MAP_CHUNK = 512           /* the most elements that are computed at once */
};

/* to[to_rows[x] + y] = from[from_rows[y] + x], for x < width and y < height. */
typedef struct twk_cpu_plane {
    const twk_i32 *to_rows, *from_rows;
    int width, height;
    bool may_overread; /* by less than the side of a square, past a row of `from` */
    bool may_overrun;  /* likewise past a row of `to`: the rows follow each other, and the next is written later */
} twk_cpu_plane;

/* to[r * length + i] = from[starts[r] + i * step], for r < count and i < length. It may use the buffer's slack. */
typedef struct twk_cpu_runs {
    const twk_i32 *starts;
    int count, length;
    twk_i64 step;
} twk_cpu_runs;

/* The arrays are indexed by the logarithm of an element's size. */
typedef struct twk_cpu_map_functions {
    void (*transpose_block[TWK_CPU_MAP_SIZES])(void *to, const void *from, const twk_cpu_plane *plane);
    void (*gather[TWK_CPU_MAP_SIZES])(void *to, const void *from, const twk_cpu_runs *runs);

    /* Contiguous elements. `e` may be `a` or `b`. Null in a plain instance. */
    void (*compute)(const twk_ops *ops, void *e, const void *a, const void *b, int count);

    /* A copy whose whole lines pass the caches by, and what makes them visible. Null if the arch cannot. */
    void (*stream)(void *to, const void *from, size_t bytes);
    void (*fence)(void);

    /* Shortcuts that need no buffer, and may be null. They write whole, aligned lines, past the caches. A plane is at
     * least a square wide, runs have a step of 1, and what is computed is of `streamed_dtype`, with no input ops. */
    void (*stream_transposed)(void *to, const void *from, const twk_cpu_plane *plane);
    void (*stream_gathered)(void *to, const void *from, const twk_cpu_runs *runs);
    void (*stream_computed)(const twk_ops *ops, void *e, const void *a, const void *b, int count);
    int streamed_dtype;
} twk_cpu_map_functions;

/* An instance that computes takes tensors of any type that its arithmetic serves. A general one has no types at all. */
typedef struct twk_cpu_map_needs {
    twk_map_types types;
    int vector_bytes;
    unsigned transpose_sizes; /* the sum of the element sizes for which it has `transpose_block` */
    bool streams;
} twk_cpu_map_needs;

#endif
