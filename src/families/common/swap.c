#include "families/common/swap.h"

#include <string.h>

const twi_folded *twi_orient(const twi_folded *folded, bool swap, twi_folded *room) {
    if (!swap) return folded;
    memcpy(room, folded, offsetof(twi_folded, modes) + (size_t)twi_mode_count(folded) * sizeof(twi_mode));
    twi_swap_inputs(room);
    return room;
}

void twi_bind_call(const twi_call *call, bool swap, void *tensor[TWK_TENSORS], twk_ops *ops) {
    memcpy(tensor, call->tensor, sizeof call->tensor);
    *ops = call->ops;
    if (!swap) return;
    for (int input = TWK_A; input <= TWK_B; input++) {
        tensor[input] = call->tensor[!input];
        ops->dtype[input] = call->ops.dtype[!input];
    }
    ops->a_op = call->ops.b_op;
    ops->b_op = call->ops.a_op;
    if ((ops->conjugate ^ ops->conjugate >> 1) & 1) ops->conjugate ^= 3;
}

void twi_bind_operands(const twi_call *call, void *operand[TWK_OPERANDS]) {
    for (int t = 0; t < TWK_OPERANDS; t++) operand[t] = t < TWK_TENSORS ? call->tensor[t] : call->operands[t];
}
