/* The GPU map that walks E in its own order, a vector at a time, for inputs that are laid out like E or broadcast. */
#ifndef TWK_FLAT_MAP_ARGS_H
#define TWK_FLAT_MAP_ARGS_H

#include "common/box.h"

typedef twk_gpu_map_needs twk_flat_map_needs;

enum { TWK_FLAT_ALIGNED, TWK_FLAT_RAGGED, TWK_FLAT_GATHERING }; /* its entry points */

/* Where the gathering kernel finds a vector of an input. */
enum {
    TWK_FLAT_VECTOR,     /* it is contiguous and aligned */
    TWK_FLAT_TWO_VALUES, /* the input is constant along a row, and a vector meets at most two rows */
    TWK_FLAT_TWO_ROWS,   /* likewise, but its rows are contiguous */
    TWK_FLAT_ELEMENTS    /* anywhere */
};

enum { TWK_FLAT_MAX_TERMS = 7 };

typedef struct twk_flat_term {
    twk_divisor divisor;
    twk_u32 step;
} twk_flat_term;

/* The offset of the element with a flat index is stride * index, plus step * (index / divisor) for each term. */
typedef struct twk_flat_tensor {
    void *data;
    twk_i32 stride;
    twk_i32 count;
    twk_i32 lowest, highest; /* no element outside these offsets is read */
    twk_divisor row;         /* how many indices pass before the offset jumps */
    twk_u32 is_reused;       /* whether it is a broadcast input that the cache should keep while the rest stream past */
    twk_u32 source;
    twk_u32 unused;
    twk_flat_term terms[TWK_FLAT_MAX_TERMS];
} twk_flat_tensor;

/* A thread fills a few slots. In the aligned kernel each is a vector. In the ragged one a row of E has `row_vectors`
 * slots for its aligned vectors, then one for each element that may lie before or after them. In the gathering one the
 * first `vectors` slots are vectors, and the rest are the elements after the last. */
typedef struct twk_flat_map_args {
    twk_u32 slots;
    twk_u32 row_vectors;
    twk_divisor row_slots;
    twk_u32 vectors;
    twk_flat_tensor tensor[TWK_MAP_TENSORS];
    twk_ops ops;
} twk_flat_map_args;

#endif
