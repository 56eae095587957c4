#include "problem/layout.h"

#include "base/arith.h"
#include "base/error.h"
#include "problem/precision.h"

static tw_status refuse_length(const tw_problem *problem, int mode, int tensor, int64_t length) {
    return twi_fail(TW_ERROR_PROBLEM, "mode %s cannot have the length %" PRId64 " in %s",
                    twi_label(problem->label[mode]).text, length, twi_tensor_name(tensor));
}

/* Which spares E the search for elements that overlap. */
static bool is_packed(const tw_problem *problem, const twi_tensor *tensor) {
    int64_t stride = 1;
    for (int i = tensor->rank - 1; i >= 0; i--)
        if (tensor->stride[i] != stride ||
            __builtin_mul_overflow(stride, twi_max(problem->length[tensor->mode[i]], 1), &stride))
            return false;
    return true;
}

/* Leaves out the modes that are broadcast. Those of a diagonal all are, or none. */
static tw_status lay_out_tensor(const twi_tensor *like, const twi_layout *layout, int tensor, tw_problem *problem) {
    twi_tensor *t = &problem->tensor[tensor];
    uint64_t kept = 0, broadcast = 0;
    t->rank = 0;
    for (int i = 0; i < like->rank; i++) {
        const int mode = like->mode[i];
        const int64_t length = layout->lengths[i];
        const bool keeps = length == problem->length[mode];
        *(keeps ? &kept : &broadcast) |= UINT64_C(1) << mode;
        if (length < 0 || (kept & broadcast) || (!keeps && (length != 1 || tensor == TWK_E)))
            return refuse_length(problem, mode, tensor, length);
        if (!keeps) continue;
        t->mode[t->rank] = (uint8_t)mode;
        t->stride[t->rank++] = layout->strides ? layout->strides[i] : 0;
    }
    t->packed = !layout->strides || is_packed(problem, t);
    if (layout->strides || twi_pack_strides(problem, t)) return TW_OK;
    return twi_fail(TW_ERROR_PROBLEM, "%s's size overflows: a stride does not fit 64 bits", twi_tensor_name(tensor));
}

tw_status twi_lay_out(const tw_problem *like, const twi_layout layouts[TWK_TENSORS], tw_problem *problem) {
    _Static_assert(TW_MAX_MODES <= 64, "a word has a bit for each mode");
    if (like->range_count > 0)
        return twi_fail(TW_ERROR_ARGUMENT, "a problem with a range cannot be given other lengths and strides");
    if (like->groups.kind || like->linear.is_linear)
        return twi_fail(TW_ERROR_UNSUPPORTED, "a grouped or linear problem cannot be given other lengths and strides");
    *problem = *like;
    for (int mode = 0; mode < like->mode_count; mode++) problem->length[mode] = 1;
    for (int t = 0; t < TWK_TENSORS; t++)
        for (int i = 0; i < like->tensor[t].rank && !like->tensor[t].is_e; i++)
            if (layouts[t].lengths[i] != 1) problem->length[like->tensor[t].mode[i]] = layouts[t].lengths[i];
    for (int t = 0; t < TWK_TENSORS; t++) {
        const twi_tensor *tensor = &like->tensor[t];
        if (tensor->dtype) TWI_TRY(lay_out_tensor(tensor, &layouts[tensor->is_e ? TWK_E : t], t, problem));
    }
    TWI_TRY(twi_check_problem(problem));
    twi_choose_precision(problem);
    return TW_OK;
}
