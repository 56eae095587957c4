/* A long sum into a small matrix on a GPU: the first kernel's arguments.
 *
 * A block takes a chunk of K at a time, along one mode. Shared memory holds it as layers, each with a piece of 16 bytes
 * for every row of A and of B. Layer g has the terms g, g + layers, g + 2 * layers ... of the chunk, so that
 * neighbouring threads load neighbouring elements, whichever way an input is laid out. Offsets count elements. */
#ifndef TWK_GRAM_ARGS_H
#define TWK_GRAM_ARGS_H

#include "common/partial_sums.h"

enum { TWK_GRAM_MODES = 12, TWK_GRAM_PIECE_BYTES = 16, TWK_GRAM_JOINED_BYTES = 33 * 1024 };

typedef twk_reduction_traits twk_gram_needs;

typedef struct twk_gram_input {
    const void *tensor;
    twk_mode_group modes; /* M or N */
    twk_divisor rows;
    twk_i32 k_is_fastest;
    twk_i32 k_stride;
    twk_u32 start; /* in a layer, where a spare piece follows each thread's rows */
} twk_gram_input;

/* A team has a thread for each tile of E, and is one of the block's lanes. Blocks count through the slices of K, and
 * then through the batch. */
typedef struct twk_gram_args {
    twk_gram_input input[2];
    void *partial; /* [slice, batch, m, n] */
    twk_ops ops;
    twk_divisor column_tiles, tiles, layers, slices;
    twk_u32 lanes;
    twk_u32 pitch; /* the pieces of a layer */
    twk_i32 prefetches;
    twk_u32 k_length, chunks;
    twk_mode_group batch, k; /* K's first mode counts chunks */
    TWK_MODE_TABLE(TWK_GRAM_MODES, 2) modes;
} twk_gram_args;

#endif
