/* Questions about a folded problem. */
#include "base/dtype.h"
#include "fold/fold.h"

bool twi_group_stride(const twi_folded *folded, twi_group_id group, int tensor, int64_t *stride) {
    const twi_mode *modes = twi_modes(folded, group);
    const int count = folded->group[group].count;
    *stride = count ? modes[0].stride[tensor] : 0;
    for (int i = 1; i < count; i++)
        if (modes[i].stride[tensor] != modes[i - 1].stride[tensor] * modes[i - 1].length) return false;
    return true;
}

bool twi_order_follows_sides(const twi_folded *folded) {
    return folded->batch_invariant && twi_is_complex(folded->compute);
}

bool twi_is_scalar(const twi_folded *folded, int tensor) {
    for (int i = 0; i < twi_mode_count(folded); i++)
        if (folded->modes[i].stride[tensor] != 0) return false;
    return true;
}

int twi_row_alignment(const twi_folded *folded, int tensor) {
    const uint64_t size = tw_dtype_size(folded->dtype[tensor]);
    uint64_t bits = 16U | (unsigned)folded->alignment[tensor];
    for (int i = 0; i < twi_mode_count(folded); i++)
        if (folded->modes[i].stride[tensor] != 1) bits |= (uint64_t)folded->modes[i].stride[tensor] * size;
    return (int)(bits & -bits);
}

int64_t twi_elements(const twi_folded *folded, int tensor) {
    if (!folded->dtype[tensor] || (tensor <= TWK_B && folded->group[TWI_K].size == 0)) return 0;
    int64_t count = 1;
    for (int i = 0; i < twi_mode_count(folded); i++)
        if (folded->modes[i].stride[tensor] != 0 && __builtin_mul_overflow(count, folded->modes[i].length, &count))
            return INT64_MAX; /* an input may overlap itself */
    return count;
}

bool twi_is_plain_input(const twi_folded *folded, int tensor) {
    if (!folded->dtype[tensor]) return true;
    return folded->dtype[tensor] == twi_storage(folded->compute) && !(folded->conjugate >> tensor & 1) &&
           (tensor == TWK_A ? folded->a_op : folded->b_op) == TWK_IDENTITY;
}

bool twi_has_plain_inputs(const twi_folded *folded) {
    return twi_is_plain_input(folded, TWK_A) && twi_is_plain_input(folded, TWK_B);
}

bool twi_has_plain_store(const twi_folded *folded) {
    return !folded->scaled && folded->d_count == 0 && folded->e_op == 0 && folded->activation == TWK_NO_ACTIVATION;
}

double twi_folded_flops(const twi_folded *folded) {
    double flops = folded->op == TW_ELEMENTWISE;
    if (folded->op == TW_CONTRACTION) flops = twi_is_complex(folded->compute) ? 8 : 2;
    for (int group = folded->grouping == TWI_BY_OFFSETS ? TWI_M : TWI_G; group < TWI_GROUPS; group++)
        flops *= (double)folded->group[group].size;
    return flops;
}

double twi_tensor_bytes(const twi_folded *folded, int tensor) {
    return (double)twi_elements(folded, tensor) * twi_dtypes[folded->dtype[tensor]].bits / 8;
}

double twi_folded_bytes(const twi_folded *folded) {
    double bytes = 0;
    for (int t = 0; t < TWK_TENSORS; t++) bytes += twi_tensor_bytes(folded, t);
    return bytes;
}
