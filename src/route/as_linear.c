/* A few rows times a matrix of bf16 whose K is contiguous, as a linear problem with no scales. */
#include <string.h>

#include "fold/linear.h"
#include "problem/linear.h"
#include "route/builder.h"

enum { FEWEST_ROWS = 4, MOST_ROWS = 128, LEAST_SIDE = 64 };

/* The two families round every step of an epilogue alike, but each has its own compiled functions. */
static bool could_change_bits(const twi_folded *folded) {
    return folded->batch_invariant && (folded->activation || folded->e_op >= TWK_YAML_OP);
}

bool twi_can_be_linear(const twi_folded *folded) {
    const twi_group *group = folded->group;
    if (folded->compute != TW_BF16 || folded->math != TW_F32 || folded->grouping || could_change_bits(folded) ||
        folded->a_op || folded->b_op || folded->times_one || group[TWI_G].size != 1)
        return false;
    for (int t = 0; t <= TWK_E; t++)
        if (folded->dtype[t] && folded->dtype[t] != TW_BF16 && (t <= TWK_B || folded->dtype[t] != TW_F32)) return false;
    const int fewest_rows = folded->batch_invariant ? 1 : FEWEST_ROWS; /* dot products serve fewer, in another order */
    for (twi_group_id id = TWI_M; id < TWI_GROUPS; id++)
        if (group[id].count > 1 || group[id].size < (id == TWI_M ? fewest_rows : LEAST_SIDE) ||
            group[id].size > (id == TWI_M ? MOST_ROWS : TWI_LONGEST_LINEAR))
            return false;
    const twi_mode *m = twi_first_mode(folded, TWI_M), *n = twi_first_mode(folded, TWI_N),
                   *k = twi_first_mode(folded, TWI_K);
    return k->stride[TWK_B] == 1 && m->stride[TWK_B] == 0 && n->stride[TWK_A] == 0;
}

bool twi_make_linear(twi_route *route) {
    twi_folded *folded = &twi_main_step(route)->folded;
    if (!twi_can_be_linear(folded)) return false;
    const twi_mode *m = twi_first_mode(folded, TWI_M), *n = twi_first_mode(folded, TWI_N),
                   *k = twi_first_mode(folded, TWI_K);
    twk_linear *linear = memset(&folded->linear, 0, sizeof *linear);
    for (int t = 0; t <= TWK_E; t++)
        linear->operand[t] = (twk_linear_operand){{m->stride[t], [TWK_ALONG_N] = n->stride[t], k->stride[t]},
                                                  .dtype = (twk_i32)folded->dtype[t]};
    linear->groups = linear->slots = linear->row_modes = 1;
    linear->rows = linear->tokens = (twk_u32)m->length;
    linear->n = linear->columns = (twk_u32)n->length;
    linear->k = (twk_u32)k->length;
    for (int i = 0; i < TWK_ROW_MODES - 1; i++) linear->row_length[i] = twk_make_divisor(i ? 1 : linear->rows);
    for (int input = TWK_A; input <= TWK_B; input++)
        linear->blocks[input] = (twk_blocks){twk_make_divisor(linear->n), twk_make_divisor(linear->k)};
    twi_finish_linear(folded);
    folded->was_plain = true;
    return true;
}
