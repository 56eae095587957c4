/* A problem as the caller stated it, checked. */
#ifndef TWI_PROBLEM_PROBLEM_H
#define TWI_PROBLEM_PROBLEM_H

#include <tilewright/problem.h>

#include "problem/element_ops.h"
#include "problem/grouping.h"
#include "problem/operands.h"

/* No tensor spans more, so sums of a few byte offsets cannot overflow. */
#define TWI_MAX_SPAN_BYTES (INT64_C(1) << 60)

enum { TWI_LONGEST_LINEAR = 1 << 30 }; /* of a linear problem's modes, and of its rows together */

/* A broadcast mode of length 1 is left out. A mode may appear twice in an input: a diagonal. */
typedef struct twi_tensor {
    tw_dtype dtype; /* 0 if it is absent */
    int rank;
    bool packed; /* its strides follow the length of a range */
    bool conjugate;
    bool is_e;
    uint8_t mode[TW_MAX_RANK]; /* indices into the problem's modes */
    int64_t stride[TW_MAX_RANK];
    int32_t block[TWK_LINEAR_MODES]; /* if it is above 1, an index of the tensor stands for so many of the mode's */
} twi_tensor;

/* Which mode is which in a linear problem, or -1 for none. */
typedef struct twi_linear_modes {
    bool is_linear;
    int g, n, k, slot;
    int row_count, row[TWK_ROW_MODES]; /* fastest first */
} twi_linear_modes;

typedef struct twi_range {
    int mode; /* an index; its length is the longest */
    int64_t shortest;
} twi_range;

struct tw_problem {
    tw_op op;
    tw_dtype compute;
    tw_dtype kernel_compute, math; /* twi_folded's `compute` and `math` */
    twi_element_ops ops;
    int d_count;
    bool batch_invariant;
    int mode_count; /* E's modes come first, in its order */
    int32_t label[TW_MAX_MODES];
    int64_t length[TW_MAX_MODES];
    int range_count, bucket_shift;
    twi_range range[TW_MAX_RANGES]; /* in the order of their labels */
    twi_groups groups;
    twi_linear_modes linear;
    twi_tensor tensor[TWK_OPERANDS];
};

static inline int64_t twi_block_of(const twi_tensor *tensor, int axis) {
    return axis < TWK_LINEAR_MODES && tensor->block[axis] > 1 ? tensor->block[axis] : 1;
}

static inline int64_t twi_axis_length(const tw_problem *problem, const twi_tensor *tensor, int axis) {
    const int64_t length = problem->length[tensor->mode[axis]], block = twi_block_of(tensor, axis);
    return block == 1 ? length : length / block + (length % block > 0);
}

/* Whether the mode counts the groups of a contraction with offsets or ids. It is not summed, even if E lacks it. */
static inline bool twi_counts_groups(const tw_problem *problem, int mode) {
    if (problem->tensor[TWK_IDS].dtype) return mode == problem->linear.g;
    return problem->groups.kind == TWI_BY_OFFSETS && mode == problem->groups.mode[TWI_G];
}

/* Whether each element of E comes from all the terms along the modes that E lacks. */
static inline bool twi_reduces(tw_op op) { return op == TW_CONTRACTION || op == TW_REDUCE; }

/* Whether it takes the largest or the smallest of those terms, and not their sum. */
static inline bool twi_finds_extremum(const tw_problem *problem) {
    return problem->op == TW_REDUCE && problem->ops.e_op != TWK_ADD;
}

/* A mode's label as errors show it: a letter, or a number. */
typedef struct twi_label_text {
    char text[16];
} twi_label_text;

twi_label_text twi_label(int32_t label);

bool twi_has_mode(const twi_tensor *tensor, int mode);
bool twi_is_empty(const tw_problem *problem, int tensor);

/* Puts a tensor's modes in the order of its strides, so that packed strides need not be written. */
void twi_order_by_stride(twi_tensor *tensor);

/* Sets the strides of a packed tensor, or returns false if they overflow. */
bool twi_pack_strides(const tw_problem *problem, twi_tensor *tensor);

/* The byte offsets from a tensor's pointer to its lowest address and past its highest; both 0 if it is empty. */
typedef struct twi_span {
    int64_t begin, end;
} twi_span;

twi_span twi_tensor_span(const tw_problem *problem, int tensor);

/* Refuses a max or a min over this mode if it can be as short as `length`, and so have no terms. */
tw_status twi_check_has_terms(const tw_problem *problem, int mode, int64_t length);

/* Checks the rules that concern more than one tensor. */
tw_status twi_check_problem(const tw_problem *problem);

/* tw_problem_format, stating `compute` unless it is this type. */
size_t twi_format_problem(const tw_problem *problem, tw_dtype implied_compute, char *text, size_t size);

#endif
