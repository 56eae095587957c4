/* Two elements meet where a sum of strides times indices hits a window: a bounded knapsack. It is searched from the
 * largest stride down, which takes a few steps for any layout made by slicing and permuting a packed array. */
#include "problem/overlap.h"

#include "base/arith.h"
#include "base/dtype.h"

enum { SEARCH_STEPS = 1 << 20 };

typedef enum verdict { APART, SHARED, UNDECIDED } verdict;

/* stride * index, with the index from `low` to `high`. */
typedef struct term {
    int64_t stride, low, high;
    int64_t least, most, divisor; /* of the sum of this term and all later ones */
} term;

typedef struct search {
    int count;
    int steps;
    term terms[2 * TW_MAX_RANK + 1];
} search;

static int64_t floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0); }

/* Keeps the terms in falling order of stride, each stride positive and there once. */
static void add_term(search *s, int64_t stride, int64_t low, int64_t high) {
    if (stride == 0) return;
    const term added = stride > 0 ? (term){.stride = stride, .low = low, .high = high}
                                  : (term){.stride = -stride, .low = -high, .high = -low};
    int at = 0;
    while (at < s->count && s->terms[at].stride > added.stride) at++;
    if (at < s->count && s->terms[at].stride == added.stride) {
        s->terms[at].low += added.low;
        s->terms[at].high += added.high;
        return;
    }
    for (int i = s->count++; i > at; i--) s->terms[i] = s->terms[i - 1];
    s->terms[at] = added;
}

// NOLINTNEXTLINE(misc-no-recursion): one level for each term
static verdict descend(search *s, int at, int64_t from, int64_t to) {
    if (at == s->count) return from <= 0 && to >= 0 ? SHARED : APART;
    const term *t = &s->terms[at], *rest = t + 1;
    if (floor_div(to, t->divisor) * t->divisor < from) return APART;
    const int64_t last = twi_min(t->high, floor_div(to - rest->least, t->stride));
    for (int64_t index = twi_max(t->low, twi_ceil_div(from - rest->most, t->stride)); index <= last; index++) {
        if (++s->steps > SEARCH_STEPS) return UNDECIDED;
        const verdict found = descend(s, at + 1, from - index * t->stride, to - index * t->stride);
        if (found != APART) return found;
    }
    return APART;
}

/* Whether the terms can sum to a value between `from` and `to`. */
static verdict reaches(search *s, int64_t from, int64_t to) {
    s->terms[s->count] = (term){0};
    for (int i = s->count - 1; i >= 0; i--) {
        term *t = &s->terms[i];
        t->least = t[1].least + t->stride * t->low;
        t->most = t[1].most + t->stride * t->high;
        t->divisor = twi_gcd(t->stride, t[1].divisor);
    }
    return descend(s, 0, from, to);
}

static tw_status check_distinct(const tw_problem *problem, int output) {
    const twi_tensor *e = &problem->tensor[output];
    if (e->packed || twi_is_empty(problem, output)) return TW_OK;
    for (int first = 0; first < e->rank; first++) { /* the first mode in which two elements differ */
        const int64_t steps = twi_axis_length(problem, e, first) - 1;
        if (steps == 0) continue;
        search s = {0};
        add_term(&s, e->stride[first], 1, steps);
        for (int i = first + 1; i < e->rank; i++) {
            const int64_t later_steps = twi_axis_length(problem, e, i) - 1;
            if (later_steps > 0) add_term(&s, e->stride[i], -later_steps, later_steps);
        }
        const verdict found = reaches(&s, 0, 0);
        if (found != APART)
            return twi_fail(TW_ERROR_PROBLEM, "%s %s itself: mode %s has length %" PRId64 " and stride %" PRId64,
                            twi_tensor_name(output),
                            found == SHARED ? "overlaps" : "has strides too tangled to show that it does not overlap",
                            twi_label(problem->label[e->mode[first]]).text, steps + 1, e->stride[first]);
    }
    return TW_OK;
}

tw_status twi_check_output_distinct(const tw_problem *problem) {
    for (int t = TWK_E_SCALES; t <= TWK_E_ZEROS && problem->tensor[t].dtype; t++) TWI_TRY(check_distinct(problem, t));
    return check_distinct(problem, TWK_E);
}

/* A repeated mode has the sum of its strides. */
static int64_t stride_along(const twi_tensor *tensor, int mode) {
    int64_t stride = 0;
    for (int i = 0; i < tensor->rank; i++)
        if (tensor->mode[i] == mode) stride += tensor->stride[i];
    return stride;
}

/* 4-bit codes count as all the bytes of their span. */
static void add_tensor_terms(search *s, const tw_problem *problem, int tensor, int64_t sign) {
    const twi_tensor *t = &problem->tensor[tensor];
    if (twi_dtypes[t->dtype].bits < 8) {
        add_term(s, sign, 0, twi_tensor_span(problem, tensor).end - 1);
        return;
    }
    uint64_t seen = 0;
    for (int i = 0; i < t->rank; seen |= UINT64_C(1) << t->mode[i++])
        if (twi_axis_length(problem, t, i) > 1 && !(seen >> t->mode[i] & 1))
            add_term(s, sign * stride_along(t, t->mode[i]) * (int64_t)tw_dtype_size(t->dtype), 0,
                     twi_axis_length(problem, t, i) - 1);
}

static bool is_laid_out_as_e(const tw_problem *problem, int tensor) {
    const twi_tensor *t = &problem->tensor[tensor], *e = &problem->tensor[TWK_E];
    for (int mode = 0; mode < problem->mode_count; mode++)
        if (problem->length[mode] > 1 && stride_along(t, mode) != stride_along(e, mode)) return false;
    return t->dtype == e->dtype;
}

tw_status twi_check_apart(const tw_problem *problem, int output, int tensor, int64_t distance) {
    const bool may_be_e = twi_may_be_e(problem->op, tensor) && !problem->ops.gate;
    if (may_be_e && distance == 0 && is_laid_out_as_e(problem, tensor)) return TW_OK;
    search s = {0};
    add_tensor_terms(&s, problem, output, 1);
    add_tensor_terms(&s, problem, tensor, -1);
    const verdict found = reaches(&s, distance - (int64_t)tw_dtype_size(problem->tensor[output].dtype) + 1,
                                  distance + (int64_t)tw_dtype_size(problem->tensor[tensor].dtype) - 1);
    if (found == APART) return TW_OK;
    const char *rule = may_be_e                      ? "working in place needs the same pointer, type and strides"
                       : problem->op == TW_TRANSPOSE ? "a transpose cannot work in place"
                       : problem->op == TW_REDUCE    ? "a reduce cannot work in place"
                                                     : "only a D can be E itself";
    return twi_fail(TW_ERROR_ARGUMENT, "%s %s %s; %s", twi_tensor_name(output),
                    found == SHARED ? "overlaps" : "may overlap", twi_tensor_name(tensor), rule);
}
