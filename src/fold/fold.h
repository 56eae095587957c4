/* The canonical form of a problem, which is all that kernel families see. */
#ifndef TWI_FOLD_FOLD_H
#define TWI_FOLD_FOLD_H

#include <tilewright/problem.h>

#include "common/abi/linear.h"
#include "common/abi/row.h"
#include "problem/grouping.h"

/* Indexed by TWK_A ... TWK_E. The stride is 0 in a tensor that lacks the mode. It may be negative, in E too. */
typedef struct twi_mode {
    int64_t length;
    int64_t stride[TWK_TENSORS];
} twi_mode;

typedef struct twi_group {
    int first, count;
    int64_t size; /* the product of its lengths: 1 if it has no modes */
} twi_group;

/* The bit of `special_operands` that stands for all of a linear problem's. */
enum { TWI_LINEAR_OPERANDS = 1 << TWK_TENSORS };

/* Two more than a problem can have, for the real and imaginary parts of a complex one. */
enum { TWI_MAX_FOLDED_MODES = TW_MAX_MODES + 2 };

/* Modes of length 1 are gone, and modes that nest exactly in every tensor are merged. A group lists its fastest mode
 * first: by the size of E's stride, and for K by that of the larger input.
 *
 * In a contraction, M has the modes of E along which B is constant, N those along which only A is, G the rest of E's,
 * and K the summed ones. A and B are swapped if that puts E's fastest mode in N rather than M, unless either has a YAML
 * op or some operand is special. A transpose or an elementwise problem has all its modes in G.
 *
 * A reduce is a contraction too. Where the problem has no B, the number one stands in for it, with no modes. An `e_op`
 * of TWK_MAX or TWK_MIN then asks for alpha times the largest or the smallest a_op(A), or NaN if any is NaN, in place
 * of the sum. Such a problem is real, is not swapped, and has no Ds and no empty K.
 *
 * E is never empty, but K can be: it then has one mode, of length 0, and A and B may be null. */
typedef struct twi_folded {
    tw_op op;
    tw_dtype dtype[TWK_TENSORS]; /* 0 for a tensor that is absent */

    /* A contraction multiplies as `compute`, and sums in twi_accumulator(compute); TW_TF32 may also be served as f32.
     * For a transpose it is A's type, and for an elementwise problem the common type of A and B, or the one asked for.
     */
    tw_dtype compute;

    /* The least precision for element ops: f32, f64, c64, c128, i32 for a map, or bigint, which the sums then need too.
     */
    tw_dtype math;

    int d_count;
    int a_op, b_op, e_op, step[TW_MAX_D], activation; /* as in twk_ops, before beta is known */
    unsigned late_steps;
    bool scaled;               /* a contraction's alpha may differ from 1 */
    unsigned conjugate;        /* a bit for each tensor */
    unsigned special_operands; /* the bit of TWK_OFFSETS, or TWI_LINEAR_OPERANDS */
    bool is_linear;
    bool was_plain;       /* it is linear only by its route, and so keeps the order of a plain problem's sums */
    bool times_one;       /* the caller gave no B */
    bool swapped;         /* A here is the caller's B */
    bool batch_invariant; /* K keeps the order of the problem's modes, the last fastest; see registry/sum_order.h */
    int alignment[TWK_TENSORS]; /* of each pointer, in bytes: a power of two, at most 16 */

    /* As in twi_groups; see fold/grouped.h. Either kind of grouping counts as the special operand TWK_OFFSETS. */
    twi_grouping grouping;
    twi_group_id ragged;
    bool keeps_tail;
    uint8_t pitch[TWK_TENSORS]; /* by pointers: the mode whose size is the stride of the other, or TWI_G for none */

    twi_group group[TWI_GROUPS];
    twi_mode modes[TWI_MAX_FOLDED_MODES];
    twk_linear linear; /* set only if `is_linear`; see fold/linear.h */
} twi_folded;

/* Folds a problem whose E has elements. A range counts at its longest. */
void twi_fold(const tw_problem *problem, size_t alignment, twi_folded *folded);

/* Fills the groups of `folded`, whose other fields are set, from modes in any order. */
void twi_fold_modes(twi_folded *folded, const twi_mode *modes, int count);

/* Puts the fastest first, by the size of their strides in the tensor `leader`. */
void twi_sort_modes(twi_mode *modes, int count, int leader);

/* Exchanges A with B and M with N, and flips `swapped`. A family that does so must exchange the call's pointers too. */
void twi_swap_inputs(twi_folded *folded);

/* The modes that only the input TWK_A or TWK_B shares with E. */
static inline twi_group_id twi_free_group(int input) { return input == TWK_A ? TWI_M : TWI_N; }

/* What the caller calls the input TWK_A or TWK_B, and the modes that only it and E have. */
static inline const char *twi_input_name(const twi_folded *folded, int side) {
    return (side ^ folded->swapped) == TWK_A ? "A" : "B";
}

static inline const char *twi_side_name(const twi_folded *folded, int side) {
    return (side ^ folded->swapped) == TWK_A ? "m" : "n";
}

static inline const twi_mode *twi_modes(const twi_folded *folded, twi_group_id group) {
    return folded->modes + folded->group[group].first;
}

/* A group with no modes gives one of length 1. */
static inline const twi_mode *twi_first_mode(const twi_folded *folded, twi_group_id group) {
    static const twi_mode absent = {.length = 1};
    return folded->group[group].count ? twi_modes(folded, group) : &absent;
}

/* The groups fill the start of `modes`, K last. */
static inline int twi_mode_count(const twi_folded *folded) {
    return folded->group[TWI_K].first + folded->group[TWI_K].count;
}

/* Whether a contraction is a max or a min. A call's `e_op` says which, since a negative alpha exchanges them. */
static inline bool twi_compares(const twi_folded *folded) {
    return folded->op == TW_CONTRACTION && (folded->e_op == TWK_MAX || folded->e_op == TWK_MIN);
}

/* Whether exchanging A and B would change bits that must not change. A complex product adds its parts in A's order. */
bool twi_order_follows_sides(const twi_folded *folded);

/* Whether the tensor has one element, so that a contraction with it is a reduction of the other input. */
bool twi_is_scalar(const twi_folded *folded, int tensor);

/* Whether, in this one tensor, the group's modes nest like a single mode, and if so its stride: 0 with no modes. */
bool twi_group_stride(const twi_folded *folded, twi_group_id group, int tensor, int64_t *stride);

/* The largest power of two, up to 16 bytes, that divides the tensor's pointer and all its strides other than 1. */
int twi_row_alignment(const twi_folded *folded, int tensor);

/* How many distinct elements the tensor has: modes of stride 0 do not count. */
int64_t twi_elements(const twi_folded *folded, int tensor);

/* A and B are used as they are stored: in the compute type (f32 for TF32), with no op and no conjugation. */
bool twi_is_plain_input(const twi_folded *folded, int tensor);
bool twi_has_plain_inputs(const twi_folded *folded);

/* A contraction's sums are only converted to E's type. */
bool twi_has_plain_store(const twi_folded *folded);

/* Its arithmetic, and its bytes if each element is moved once. */
double twi_folded_flops(const twi_folded *folded);
double twi_folded_bytes(const twi_folded *folded);
double twi_tensor_bytes(const twi_folded *folded, int tensor);

#endif
