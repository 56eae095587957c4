/* The canonical form of a linear problem: one with scales, a gate or ids. docs/linear.md defines them.
 *
 * Contraction:  for each row and its group g, the sums over k of A[row, k] * B[g, n, k], with both inputs widened; then
 *               the epilogue, the gate, the row's weight, and the sum over a token's slots.
 * Transpose:    E[row, n, k] is A[row, n, k], widened or quantised. */
#ifndef TWK_COMMON_ABI_LINEAR_H
#define TWK_COMMON_ABI_LINEAR_H

#include "common/abi/divisor.h"
#include "common/abi/ops.h"

/* The operands that only a linear problem has, numbered as tw_tensor_id. */
enum {
    TWK_A_SCALES = TWK_TENSORS,
    TWK_A_ZEROS,
    TWK_B_SCALES,
    TWK_B_ZEROS,
    TWK_E_SCALES,
    TWK_E_ZEROS,
    TWK_IDS,
    TWK_WEIGHTS,
    TWK_OPERANDS
};

/* Of TWK_A, TWK_B or TWK_E. The zero points follow the scales. */
#define TWK_SCALES_OF(tensor) ((tensor) == TWK_E ? TWK_E_SCALES : TWK_A_SCALES + 2 * (tensor))
#define TWK_ZEROS_OF(tensor) (TWK_SCALES_OF(tensor) + 1)

/* A row counts through the first modes, fastest first. */
enum { TWK_ROW_MODES = 3, TWK_ALONG_G = TWK_ROW_MODES, TWK_ALONG_N, TWK_ALONG_K, TWK_LINEAR_MODES };

/* Which group a row has: every one in turn, or that which the offsets or its id give it. */
enum { TWK_EVERY_GROUP, TWK_GROUP_BY_OFFSETS, TWK_GROUP_BY_IDS };

/* The other gates are activations, by which up is multiplied. A YAML gate is the problem's e_op. */
enum { TWK_NO_GATE = TWK_NO_ACTIVATION, TWK_GPT_OSS_GATE = TWK_ACTIVATIONS, TWK_YAML_GATE };

typedef struct twk_linear_operand {
    twk_i64 stride[TWK_LINEAR_MODES]; /* in elements; for scales and zero points, from block to block */
    twk_i32 dtype;                    /* 0 if it is absent */
    twk_i32 unused;
} twk_linear_operand;

/* The elements that share a scale. Along a mode that the scales lack, there is one block. */
typedef struct twk_blocks {
    twk_divisor n, k;
} twk_blocks;

typedef struct twk_linear {
    twk_linear_operand operand[TWK_OPERANDS];
    twk_u32 groups, rows, n, k;
    twk_u32 columns;       /* of E: n, or half of it with a gate */
    twk_u32 tokens, slots; /* the rows of E, and how many are added into each. The slot is then the first row mode. */
    twk_u32 sums_slots;
    twk_u32 row_modes;
    twk_divisor row_length[TWK_ROW_MODES - 1];
    twk_blocks blocks[2]; /* of A and of B, or in a transpose of whichever has scales */
    twk_i32 grouping, gate;
    twk_u32 is_interleaved, keeps_tail;
} twk_linear;

#endif
