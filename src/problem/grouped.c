#include "problem/grouped.h"

#include <math.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "problem/linear.h"

enum { IN_A = 1, IN_B = 2, IN_E = 4 };

static const char forms[] = "mk,gkn->mn, mk,kn->gmn or gmk,kn->mn";

static int holders(const tw_problem *problem, int mode) {
    return twi_has_mode(&problem->tensor[TWK_A], mode) * IN_A + twi_has_mode(&problem->tensor[TWK_B], mode) * IN_B +
           twi_has_mode(&problem->tensor[TWK_E], mode) * IN_E;
}

/* Whether the modes beside the groups' are one each of M, N and K, and no diagonal. */
static bool find_matrix_modes(const tw_problem *problem, twi_groups *groups) {
    static const int wanted[TWI_GROUPS] = {[TWI_M] = IN_A | IN_E, [TWI_N] = IN_B | IN_E, [TWI_K] = IN_A | IN_B};
    int found = 0;
    for (int mode = 0; mode < problem->mode_count; mode++) {
        for (twi_group_id id = TWI_M; id <= TWI_K && mode != groups->mode[TWI_G]; id++) {
            if (holders(problem, mode) != wanted[id]) continue;
            groups->mode[id] = mode;
            found |= 1 << id;
        }
    }
    const int ranks = problem->tensor[TWK_A].rank + problem->tensor[TWK_B].rank + problem->tensor[TWK_E].rank;
    return problem->mode_count == TWI_GROUPS && found == (1 << TWI_M | 1 << TWI_N | 1 << TWI_K) &&
           ranks == 6 + __builtin_popcount((unsigned)holders(problem, groups->mode[TWI_G]));
}

static tw_status check_length(const tw_problem *problem, twi_group_id id, int64_t limit) {
    const int mode = problem->groups.mode[id];
    if (problem->length[mode] <= limit) return TW_OK;
    return twi_fail(TW_ERROR_PROBLEM, "%s=%" PRId64 " is more than %" PRId64 ", the limit in a grouped contraction",
                    twi_label(problem->label[mode]).text, problem->length[mode], limit);
}

static tw_status find_by_offsets(tw_problem *problem) {
    const twi_tensor *offsets = &problem->tensor[TWK_OFFSETS];
    twi_groups *groups = &problem->groups;
    if (offsets->dtype != TW_I32)
        return twi_fail(TW_ERROR_PROBLEM, "the offsets are %s, and must be i32", tw_dtype_name(offsets->dtype));
    if (offsets->rank != 1) return twi_fail(TW_ERROR_PROBLEM, "the offsets have %d modes, not one", offsets->rank);
    groups->kind = TWI_BY_OFFSETS;
    groups->mode[TWI_G] = offsets->mode[0];
    const int holder = holders(problem, offsets->mode[0]);
    if (__builtin_popcount((unsigned)holder) != 1 || !find_matrix_modes(problem, groups))
        return twi_fail(TW_ERROR_PROBLEM, "with offsets=g, a contraction is %s, with each tensor's modes in any order",
                        forms);
    groups->ragged = holder == IN_B ? TWI_M : holder == IN_A ? TWI_N : TWI_K;
    TWI_TRY(check_length(problem, TWI_G, TWI_MAX_OFFSETS));
    return check_length(problem, groups->ragged, INT32_MAX);
}

/* The caller's stride along the groups means nothing, and the tuner's own buffers need one. */
static void lay_end_to_end(const tw_problem *problem, twi_tensor *tensor) {
    double span = 1;
    for (int i = 1; i < tensor->rank; i++)
        span += fabs((double)tensor->stride[i]) * (double)twi_max(problem->length[tensor->mode[i]] - 1, 0);
    tensor->stride[0] = (int64_t)fmin(span, (double)TWI_MAX_SPAN_BYTES);
}

static tw_status find_by_pointers(tw_problem *problem) {
    twi_groups *groups = &problem->groups;
    groups->kind = TWI_BY_POINTERS;
    if (problem->tensor[TWK_OFFSETS].dtype)
        return twi_fail(TW_ERROR_PROBLEM, "a contraction has offsets or arrays of pointers, not both");
    bool suits = problem->op == TW_CONTRACTION && find_matrix_modes(problem, groups);
    for (int t = 0; t <= TWK_E; t++) {
        const twi_tensor *tensor = &problem->tensor[t];
        suits &= !tensor->dtype || (tensor->rank > 0 && tensor->rank <= 3 && tensor->mode[0] == groups->mode[TWI_G]);
    }
    if (!suits)
        return twi_fail(TW_ERROR_PROBLEM, "arrays of pointers need a contraction like gmk,gkn->gmn, in which every "
                                          "tensor, and so each D, starts with the mode g");
    for (twi_group_id id = TWI_G; id < TWI_GROUPS; id++) TWI_TRY(check_length(problem, id, INT32_MAX));
    for (int t = 0; t <= TWK_E; t++)
        if (problem->tensor[t].dtype && !problem->tensor[t].packed) lay_end_to_end(problem, &problem->tensor[t]);
    return TW_OK;
}

tw_status twi_find_groups(tw_problem *problem, uint64_t flags) {
    const bool has_offsets = problem->tensor[TWK_OFFSETS].dtype;
    if (flags & TW_PROBLEM_KEEP_TAIL && !has_offsets && !problem->tensor[TWK_IDS].dtype)
        return twi_fail(TW_ERROR_PROBLEM, "only a contraction with offsets or ids has a tail to keep");
    problem->groups.keeps_tail = flags & TW_PROBLEM_KEEP_TAIL;
    return flags & TW_PROBLEM_POINTERS ? find_by_pointers(problem) : has_offsets ? find_by_offsets(problem) : TW_OK;
}

/* Of a contraction with offsets or ids: the mode that counts the groups, or else -1. */
static int group_mode(const tw_problem *problem) {
    if (problem->tensor[TWK_IDS].dtype) return problem->linear.g;
    return problem->groups.kind == TWI_BY_OFFSETS ? problem->groups.mode[TWI_G] : -1;
}

double twi_groups_share_of_work(const tw_problem *problem) {
    const int g = group_mode(problem);
    return g >= 0 && problem->length[g] > 0 ? 1 / (double)problem->length[g] : 1;
}

/* An input is not read for an empty group, and there are no more groups with rows than there are rows. */
double twi_groups_share_of_tensor(const tw_problem *problem, int tensor) {
    const twi_groups *groups = &problem->groups;
    const int g = group_mode(problem);
    if (g < 0 || groups->ragged == TWI_K || tensor == TWK_OFFSETS || !twi_has_mode(&problem->tensor[tensor], g))
        return 1;
    double rows = groups->kind ? (double)problem->length[groups->mode[groups->ragged]] : 1;
    for (int i = 0; !groups->kind && i < problem->linear.row_count; i++)
        rows *= (double)problem->length[problem->linear.row[i]];
    return rows < (double)problem->length[g] ? rows / (double)problem->length[g] : 1;
}

static tw_status check_offsets(const tw_problem *problem, const int32_t *offsets) {
    const int ragged = problem->groups.mode[problem->groups.ragged];
    int32_t before = 0;
    for (int64_t g = 0; offsets && g < problem->length[problem->groups.mode[TWI_G]]; g++) {
        const int32_t end = offsets[g * problem->tensor[TWK_OFFSETS].stride[0]];
        if (end < before)
            return twi_fail(TW_ERROR_ARGUMENT, "offset %" PRId64 " is %d, so its group ends before it starts, at %d", g,
                            end, before);
        if (end > problem->length[ragged])
            return twi_fail(TW_ERROR_ARGUMENT, "offset %" PRId64 " is %d, past the end of %s=%" PRId64, g, end,
                            twi_label(problem->label[ragged]).text, problem->length[ragged]);
        before = end;
    }
    return TW_OK;
}

static tw_status check_product(const tw_problem *problem, const tw_run_args *args, int64_t g) {
    const int32_t *sizes = args->sizes + 3 * g;
    unsigned empty_modes = 0;
    for (twi_group_id id = TWI_M; id <= TWI_K; id++) {
        const int mode = problem->groups.mode[id];
        const int32_t size = sizes[id - TWI_M];
        if (size < 0 || size > problem->length[mode])
            return twi_fail(TW_ERROR_ARGUMENT, "product %" PRId64 " has %s=%d, which is not from 0 to %" PRId64, g,
                            twi_label(problem->label[mode]).text, size, problem->length[mode]);
        empty_modes |= (unsigned)(size == 0) << id;
    }
    if (empty_modes & ~(1U << TWI_K)) return TW_OK;
    for (int t = empty_modes ? TWK_D0 : TWK_A; t <= TWK_E; t++) {
        const void *const *pointers = *twi_run_pointer((void *)args, t);
        const tw_dtype dtype = problem->tensor[t].dtype;
        if (!dtype || !pointers) continue;
        if (!pointers[g] || (uintptr_t)pointers[g] % twi_natural_alignment(dtype) != 0)
            return twi_fail(TW_ERROR_ARGUMENT, "product %" PRId64 "'s pointer to %s is %s", g, twi_tensor_name(t),
                            pointers[g] ? "not aligned to its elements" : "null");
    }
    return TW_OK;
}

tw_status twi_check_groups(const tw_problem *problem, const tw_run_args *args) {
    if (problem->tensor[TWK_IDS].dtype) return twi_check_ids(problem, args->ids);
    if (problem->groups.kind == TWI_BY_OFFSETS) return check_offsets(problem, args->offsets);
    const bool has_products = problem->groups.kind == TWI_BY_POINTERS && args->sizes;
    for (int64_t g = 0; has_products && g < problem->length[problem->groups.mode[TWI_G]]; g++)
        TWI_TRY(check_product(problem, args, g));
    return TW_OK;
}

void twi_product_problem(const tw_problem *problem, const int32_t sizes[3], tw_problem *product) {
    *product = *problem;
    product->groups = (twi_groups){0};
    product->range_count = 0;
    for (twi_group_id id = TWI_G; id < TWI_GROUPS; id++)
        product->length[problem->groups.mode[id]] = id == TWI_G ? 1 : sizes[id - TWI_M];
    for (int t = 0; t < TWK_TENSORS; t++)
        if (product->tensor[t].packed) twi_pack_strides(product, &product->tensor[t]);
}
