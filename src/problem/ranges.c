#include "problem/ranges.h"

#include <string.h>

#include "base/error.h"

twi_lengths twi_longest(const tw_problem *problem) {
    twi_lengths lengths = {{0}};
    for (int r = 0; r < problem->range_count; r++) lengths.of[r] = problem->length[problem->range[r].mode];
    return lengths;
}

const tw_problem *twi_at_lengths(const tw_problem *problem, const twi_lengths *lengths, tw_problem *scratch) {
    const twi_lengths longest = twi_longest(problem);
    if (memcmp(lengths, &longest, (size_t)problem->range_count * sizeof *longest.of) == 0) return problem;
    *scratch = *problem;
    for (int r = 0; r < problem->range_count; r++) scratch->length[problem->range[r].mode] = lengths->of[r];
    for (int t = 0; t < TWK_OPERANDS; t++)
        if (scratch->tensor[t].packed) twi_pack_strides(scratch, &scratch->tensor[t]);
    return scratch;
}

/* The usual steps are ..., 192, 128, 96, 64, 48, 32, 16, 8, 4, 2, 1. With a shift, they are the powers of 2^shift. */
static int64_t step_down(int64_t length, int64_t shortest, int shift) {
    if (length <= 1) return -1;
    const int log2 = 63 - __builtin_clzll((uint64_t)length - 1);
    int64_t next = INT64_C(1) << (shift ? log2 - log2 % shift : log2);
    if (!shift && next >= 32 && next + next / 2 < length) next += next / 2;
    return next >= shortest ? next : -1;
}

static int count_buckets(int64_t shortest, int64_t longest, int shift) {
    int count = 0;
    for (int64_t length = longest; length >= 0; length = step_down(length, shortest, shift)) count++;
    return count;
}

int twi_usual_buckets(int64_t shortest, int64_t longest) { return count_buckets(shortest, longest, 0); }

int64_t twi_length_below(const tw_problem *problem, int range, int64_t length) {
    return step_down(length, problem->range[range].shortest, problem->bucket_shift);
}

bool twi_next_bucket(const tw_problem *problem, twi_lengths *lengths) {
    for (int r = problem->range_count - 1; r >= 0; r--) {
        lengths->of[r] = twi_length_below(problem, r, lengths->of[r]);
        if (lengths->of[r] >= 0) return true;
        lengths->of[r] = problem->length[problem->range[r].mode];
    }
    return false;
}

/* The longest steps leave each range two buckets. */
static void choose_steps(tw_problem *problem) {
    _Static_assert(1 << TW_MAX_RANGES <= TWI_MOST_BUCKETS, "some steps must be long enough");
    for (problem->bucket_shift = 0;; problem->bucket_shift++) {
        double buckets = 1;
        for (const twi_range *range = problem->range; range < problem->range + problem->range_count; range++)
            buckets *= count_buckets(range->shortest, problem->length[range->mode], problem->bucket_shift);
        if (buckets <= TWI_MOST_BUCKETS) return;
    }
}

tw_status tw_problem_set_range(tw_problem *problem, int32_t mode, int64_t shortest) {
    if (!problem) return twi_fail_null("problem");
    int index = 0, at = 0;
    while (index < problem->mode_count && problem->label[index] != mode) index++;
    if (index == problem->mode_count)
        return twi_fail(TW_ERROR_PROBLEM, "the problem has no mode %s", twi_label(mode).text);
    if (shortest < 0 || shortest > problem->length[index] || problem->length[index] == 0)
        return twi_fail(TW_ERROR_PROBLEM, "%s=%" PRId64 "..%" PRId64 " is not a range of lengths", twi_label(mode).text,
                        shortest, problem->length[index]);
    if (problem->linear.is_linear &&
        (index == problem->linear.k || (index == problem->linear.n && problem->op == TW_CONTRACTION)))
        return twi_fail(TW_ERROR_PROBLEM, "with scales, a gate or ids, N and K cannot be ranges");
    TWI_TRY(twi_check_has_terms(problem, index, shortest));
    twi_range *ranges = problem->range;
    while (at < problem->range_count && problem->label[ranges[at].mode] < mode) at++;
    if (at == problem->range_count || ranges[at].mode != index) {
        if (problem->range_count == TW_MAX_RANGES)
            return twi_fail(TW_ERROR_PROBLEM, "a problem has at most %d ranges", TW_MAX_RANGES);
        memmove(ranges + at + 1, ranges + at, (size_t)(problem->range_count++ - at) * sizeof *ranges);
    }
    ranges[at] = (twi_range){index, shortest};
    choose_steps(problem);
    return TW_OK;
}

size_t tw_problem_get_ranges(const tw_problem *problem, tw_range *ranges) {
    for (int r = 0; problem && ranges && r < problem->range_count; r++) {
        const twi_range *range = &problem->range[r];
        ranges[r] = (tw_range){problem->label[range->mode], range->shortest, problem->length[range->mode]};
    }
    return problem ? (size_t)problem->range_count : 0;
}
