/* Sums, maxima and minima on a GPU: the kernel's arguments.
 *
 * A thread loads a vector from each of several slots, which lie evenly apart along one mode. The vector's mode and the
 * slots' may each be one of E's, and then its elements stay apart, or one of K's. The table has those two modes at
 * what is left of their lengths. Offsets count elements. */
#ifndef TWK_REDUCTION_ARGS_H
#define TWK_REDUCTION_ARGS_H

#include "common/partial_sums.h"

enum { TWK_REDUCTION_MODES = 12 };

typedef twk_reduction_traits twk_reduction_needs;

/* What a term is. B has one element in the last two, and multiplies the finished sum. */
enum {
    TWK_TERM_PRODUCT,
    TWK_TERM_BROADCAST, /* a product in which B is constant along the vector */
    TWK_TERM_MAPPED,    /* a_op(A) */
    TWK_TERM_COMPARED
};

/* A block has teams, each of which takes one place among E's modes, and a team has lanes, which share the places among
 * K's. Blocks count through E, and then through the slices of K. */
typedef struct twk_reduction_args {
    void *tensor[TWK_TENSORS];
    twk_ops ops;
    twk_i32 term, d_count;
    twk_i32 lanes_are_adjacent; /* or else the teams are */
    twk_divisor lanes, teams, output_blocks;
    twk_u32 outputs, terms; /* places */
    twk_u32 slices;
    twk_i64 slice_stride; /* in E, which is the workspace if there are several */

    twk_i32 keeps_slots, keeps_vector;
    twk_i32 stores_vectors;
    twk_i32 slot_mode;
    twk_u32 whole_slots, longer; /* the first `longer` places along the slots' mode have one more slot */
    twk_u32 tail;                /* elements after the last whole vector, where K has one mode */
    twk_i64 tail_offset;
    twk_i64 slot_stride[TWK_TENSORS], vector_stride[TWK_TENSORS];

    twk_i32 first_k_mode; /* E's modes come first, and each group has at least one */
    TWK_MODE_TABLE(TWK_REDUCTION_MODES, TWK_TENSORS) modes;
} twk_reduction_args;

#endif
