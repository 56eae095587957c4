/* Quantising a tensor, and widening one, on any device. */
#ifndef TWK_QUANTIZE_ARGS_H
#define TWK_QUANTIZE_ARGS_H

#include "common/abi/linear.h"

enum { TWK_QUANTIZE_THREADS = 256, TWK_QUANTIZE_RUN = 8 /* the elements along K that a thread takes at once */ };

typedef struct twk_quantize_needs {
    twk_i32 overlaps; /* whether it waits for the stream's previous kernel itself */
} twk_quantize_needs;

/* A piece is a block to quantise or, of codes to widen, part of a line. Pieces count along K, N and then the rows. On a
 * GPU, a team of `1 << log2_lanes` threads takes each. */
typedef struct twk_quantize_args {
    void *operand[TWK_OPERANDS];
    twk_linear linear;
    twk_u64 first_piece, pieces;
    twk_divisor64 along_k, along_n; /* how many pieces there are */
    twk_u32 height, width;          /* of a whole piece */
    twk_divisor runs;               /* in its width */
    twk_u32 log2_lanes;
    twk_u32 has_vectors; /* A is f32 or halves, and the runs of A and of E are contiguous, aligned and whole */
} twk_quantize_args;

/* A CPU's instance. */
typedef struct twk_quantize_functions {
    void (*convert)(const twk_quantize_args *args, twk_u64 first_piece, twk_u64 end);
} twk_quantize_functions;

#endif
