/* From a problem to its canonical form. */
#include "fold/fold.h"

#include <string.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "fold/grouped.h"
#include "fold/linear.h"
#include "problem/problem.h"

static twi_group_id group_of(tw_op op, const twi_mode *mode) {
    if (op != TW_CONTRACTION) return TWI_G;
    if (mode->stride[TWK_E] == 0) return TWI_K;
    if (mode->stride[TWK_B] == 0) return TWI_M;
    return mode->stride[TWK_A] == 0 ? TWI_N : TWI_G;
}

/* A mode that the leading tensor lacks goes last, and the other input settles ties. */
static bool is_faster(const twi_mode *x, const twi_mode *y, int leader) {
    const int tensors[] = {leader, leader == TWK_A ? TWK_B : TWK_A};
    for (int i = 0; i < 2; i++) {
        const uint64_t x_stride = (uint64_t)twi_abs(x->stride[tensors[i]]) - 1;
        const uint64_t y_stride = (uint64_t)twi_abs(y->stride[tensors[i]]) - 1;
        if (x_stride != y_stride) return x_stride < y_stride;
    }
    return false;
}

void twi_sort_modes(twi_mode *modes, int count, int leader) {
    for (int i = 1; i < count; i++) {
        const twi_mode mode = modes[i];
        int at = i;
        for (; at > 0 && is_faster(&mode, &modes[at - 1], leader); at--) modes[at] = modes[at - 1];
        modes[at] = mode;
    }
}

static bool nests(const twi_mode *inner, const twi_mode *outer) {
    for (int t = 0; t < TWK_TENSORS; t++)
        if (outer->stride[t] != inner->stride[t] * inner->length) return false;
    return true;
}

static int merge_modes(twi_mode *modes, int count) {
    int kept = 0;
    for (int i = 0; i < count; i++) {
        if (kept > 0 && nests(&modes[kept - 1], &modes[i])) modes[kept - 1].length *= modes[i].length;
        else modes[kept++] = modes[i];
    }
    return kept;
}

static int larger_input(const twi_mode *modes, int count) {
    double elements[2] = {1, 1};
    for (int i = 0; i < count; i++)
        for (int t = TWK_A; t <= TWK_B; t++)
            if (modes[i].stride[t] != 0) elements[t] *= (double)modes[i].length;
    return elements[TWK_B] > elements[TWK_A] ? TWK_B : TWK_A;
}

static int64_t fastest_e_stride(const twi_folded *folded, twi_group_id group) {
    return folded->group[group].count ? twi_abs(twi_modes(folded, group)->stride[TWK_E]) : INT64_MAX;
}

void twi_fold_modes(twi_folded *folded, const twi_mode *modes, int count) {
    int used = 0;
    for (twi_group_id id = TWI_G; id < TWI_GROUPS; id++) {
        twi_group *group = &folded->group[id];
        twi_mode *members = folded->modes + used;
        *group = (twi_group){.first = used, .size = 1};
        for (int i = 0; i < count; i++) {
            if (modes[i].length == 1 || group_of(folded->op, &modes[i]) != id) continue;
            members[group->count++] = modes[i];
            group->size *= modes[i].length;
        }
        if (group->size == 0) {
            members[0] = (twi_mode){0};
            group->count = 1;
        }
        if (id != TWI_K) twi_sort_modes(members, group->count, TWK_E);
        else if (!folded->batch_invariant) twi_sort_modes(members, group->count, larger_input(modes, count));
        group->count = merge_modes(members, group->count);
        used += group->count;
    }
    folded->special_operands = folded->dtype[TWK_OFFSETS] ? 1U << TWK_OFFSETS : 0;
    const bool sides_are_fixed = folded->a_op >= TWK_YAML_OP || folded->b_op >= TWK_YAML_OP ||
                                 folded->special_operands || twi_compares(folded) || twi_order_follows_sides(folded);
    if (!sides_are_fixed && fastest_e_stride(folded, TWI_M) < fastest_e_stride(folded, TWI_N)) twi_swap_inputs(folded);
}

#define SWAP(type, x, y)       \
    do {                       \
        const type held = (x); \
        (x) = (y);             \
        (y) = held;            \
    } while (0)

void twi_swap_inputs(twi_folded *folded) {
    for (int i = 0; i < twi_mode_count(folded); i++)
        SWAP(int64_t, folded->modes[i].stride[TWK_A], folded->modes[i].stride[TWK_B]);
    SWAP(twi_group, folded->group[TWI_M], folded->group[TWI_N]);
    SWAP(tw_dtype, folded->dtype[TWK_A], folded->dtype[TWK_B]);
    SWAP(int, folded->alignment[TWK_A], folded->alignment[TWK_B]);
    SWAP(int, folded->a_op, folded->b_op);
    if ((folded->conjugate ^ folded->conjugate >> 1) & 1) folded->conjugate ^= 3;
    if (folded->ragged == TWI_M || folded->ragged == TWI_N) folded->ragged = TWI_M + TWI_N - folded->ragged;
    folded->swapped = !folded->swapped;
}

/* In a contraction, scaling or negating an input scales the sum. */
static int fold_input_op(twi_folded *folded, int op) {
    if (folded->op != TW_CONTRACTION || (op != TWK_SCALE && op != TWK_NEGATE)) return op;
    folded->scaled = true;
    return TWK_IDENTITY;
}

void twi_fold(const tw_problem *problem, size_t alignment, twi_folded *folded) {
    const twi_element_ops *ops = &problem->ops;
    memset(folded, 0, offsetof(twi_folded, modes));
    folded->op = twi_reduces(problem->op) ? TW_CONTRACTION : problem->op;
    folded->compute = problem->kernel_compute;
    folded->math = problem->math;
    folded->d_count = problem->d_count;
    folded->scaled = ops->uses_alpha;
    folded->a_op = fold_input_op(folded, ops->a_op);
    folded->b_op = fold_input_op(folded, ops->b_op);
    folded->e_op = ops->e_op;
    folded->activation = ops->activation;
    folded->late_steps = ops->late_steps;
    memcpy(folded->step, ops->step, sizeof folded->step);

    twi_mode modes[TW_MAX_MODES];
    for (int mode = 0; mode < problem->mode_count; mode++) modes[mode] = (twi_mode){.length = problem->length[mode]};
    for (int t = 0; t < TWK_TENSORS; t++) {
        const twi_tensor *tensor = &problem->tensor[t];
        folded->dtype[t] = tensor->dtype;
        folded->conjugate |= (unsigned)tensor->conjugate << t;
        folded->alignment[t] = (int)twi_max((int64_t)alignment, (int64_t)twi_natural_alignment(tensor->dtype));
        for (int i = 0; i < tensor->rank; i++)
            if (modes[tensor->mode[i]].length > 1) modes[tensor->mode[i]].stride[t] += tensor->stride[i];
    }
    folded->times_one = folded->op == TW_CONTRACTION && !folded->dtype[TWK_B];
    if (folded->times_one) { /* it is real, since a complex 1 would turn an infinite part into NaN */
        folded->dtype[TWK_B] = twi_real_part(folded->dtype[TWK_A]);
        folded->alignment[TWK_B] = 16;
    }
    folded->batch_invariant = problem->batch_invariant && !twi_compares(folded);
    if (problem->linear.is_linear) {
        twi_fold_linear(problem, folded);
        return;
    }
    if (problem->groups.kind) {
        twi_fold_groups(problem, modes, folded);
        return;
    }
    for (int first = 0, last = problem->mode_count - 1; folded->batch_invariant && first < last; first++, last--)
        SWAP(twi_mode, modes[first], modes[last]);
    twi_fold_modes(folded, modes, problem->mode_count);
}
