#include "problem/merge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "base/scratch.h"
#include "base/text.h"
#include "problem/precision.h"
#include "problem/ranges.h"

enum { MOST_VARYING_MODES = 6, TEXT_BYTES = 8192 };

/* A long batch and a long sequence that were never met together would make ranges too large to tune at their longest.
 */
static const double most_growth = 8;

/* A problem gains more from its own timing than from a bucket's, so there must be this many for each bucket. */
static const double least_gain = 2;

typedef struct entry {
    uint64_t kind; /* a hash of all but its lengths */
    size_t index;
    tw_problem *problem;
} entry;

/* An input that is packed in another order of its modes, as a transposed view is, is restated in that order. */
static void restate_as_packed(const tw_problem *problem, twi_tensor *tensor) {
    twi_tensor sorted = *tensor;
    twi_order_by_stride(&sorted);
    twi_tensor packed = sorted;
    if (!twi_pack_strides(problem, &packed) ||
        memcmp(packed.stride, sorted.stride, (size_t)sorted.rank * sizeof *sorted.stride) != 0)
        return;
    *tensor = packed;
    tensor->packed = true;
}

static void restate(const tw_problem *problem, tw_problem *restated) {
    *restated = *problem;
    for (twi_tensor *input = restated->tensor; input <= &restated->tensor[TWK_B]; input++)
        if (input->dtype && !input->packed && !input->is_e) restate_as_packed(problem, input);
}

static uint64_t kind_of(const tw_problem *problem, uint64_t tag) {
    typedef struct room {
        tw_problem blank;
        char text[TEXT_BYTES];
    } room;
    TWI_SCRATCH(room, r);
    restate(problem, &r->blank);
    for (int mode = 0; mode < problem->mode_count; mode++) r->blank.length[mode] = 1;
    r->blank.range_count = 1; /* so that every stride that was given is written */
    r->blank.range[0] = (twi_range){0, 1};
    const size_t length = tw_problem_format(&r->blank, r->text, sizeof r->text);
    return twi_hash(r->text, length < sizeof r->text ? length : sizeof r->text) + tag;
}

static int compare_lengths(const entry *x, const entry *y, uint64_t ranged) {
    if (x->kind != y->kind) return x->kind < y->kind ? -1 : 1;
    for (int mode = 0; mode < x->problem->mode_count; mode++) {
        const int64_t left = x->problem->length[mode], right = y->problem->length[mode];
        if (!(ranged >> mode & 1) && left != right) return left < right ? -1 : 1;
    }
    return 0;
}

/* Brings together those that differ only in the modes that have a bit in `*ranged`, each run in the file's order. */
static int by_run(const void *left, const void *right, void *ranged) {
    const entry *x = left, *y = right;
    const int order = compare_lengths(x, y, *(const uint64_t *)ranged);
    return order ? order : (x->index > y->index) - (x->index < y->index);
}

static entry *end_of_run(entry *first, const entry *end, uint64_t ranged) {
    entry *next = first;
    while (next < end && compare_lengths(first, next, ranged) == 0) next++;
    return next;
}

static double volume(const tw_problem *problem) {
    double product = 1;
    for (int mode = 0; mode < problem->mode_count; mode++) product *= (double)problem->length[mode];
    return product;
}

/* Returns the buckets of the problem that it makes of a run, or 0 if that would be invalid or no gain. */
static size_t merge_run(const entry *first, const entry *end, tw_problem *merged) {
    if (end - first < 2) return 0;
    restate(first->problem, merged);
    int64_t shortest[TW_MAX_MODES];
    memcpy(shortest, merged->length, sizeof shortest);
    double largest = 0, buckets = 1;
    for (const entry *e = first; e < end; e++) {
        largest = fmax(largest, volume(e->problem));
        for (int mode = 0; mode < merged->mode_count; mode++) {
            shortest[mode] = twi_min(shortest[mode], e->problem->length[mode]);
            merged->length[mode] = twi_max(merged->length[mode], e->problem->length[mode]);
        }
    }
    for (int mode = 0; mode < merged->mode_count; mode++)
        buckets *= twi_usual_buckets(shortest[mode], merged->length[mode]);
    if (least_gain * buckets > (double)(end - first) || buckets > TWI_MOST_BUCKETS ||
        volume(merged) > most_growth * largest)
        return 0;
    for (int t = 0; t < TWK_TENSORS; t++)
        if (merged->tensor[t].packed && !twi_pack_strides(merged, &merged->tensor[t])) return 0;
    if (twi_check_problem(merged) != TW_OK) return 0;
    twi_choose_precision(merged);
    for (int mode = 0; mode < merged->mode_count; mode++)
        if (shortest[mode] < merged->length[mode] &&
            tw_problem_set_range(merged, merged->label[mode], shortest[mode]) != TW_OK)
            return 0;
    return merged->range_count ? (size_t)buckets : 0;
}

/* Returns how many problems there are to time with these modes as ranges. It merges them only if `absorbed` is given.
 */
static size_t merge_runs(entry *first, const entry *end, uint64_t ranged, bool *absorbed) {
    qsort_r(first, (size_t)(end - first), sizeof *first, by_run, &ranged);
    TWI_SCRATCH(tw_problem, merged);
    size_t jobs = 0;
    for (entry *next; first < end; first = next) {
        next = end_of_run(first, end, ranged);
        const size_t buckets = merge_run(first, next, merged);
        jobs += buckets ? buckets : (size_t)(next - first);
        if (!buckets || !absorbed) continue;
        *first->problem = *merged;
        for (const entry *e = first + 1; e < next; e++) absorbed[e->index] = true;
    }
    return jobs;
}

/* A model's layers have a few widths and many token counts, so every set of the modes that vary is tried. */
static void merge_kind(entry *first, const entry *end, bool *absorbed) {
    uint64_t varying = 0, best = 0;
    for (const entry *e = first; e < end; e++)
        for (int mode = 0; mode < e->problem->mode_count && __builtin_popcountll(varying) < MOST_VARYING_MODES; mode++)
            varying |= (uint64_t)(e->problem->length[mode] != first->problem->length[mode]) << mode;
    size_t fewest = (size_t)(end - first);
    for (uint64_t ranged = varying; ranged; ranged = (ranged - 1) & varying) {
        const size_t jobs = merge_runs(first, end, ranged, NULL);
        if (jobs >= fewest) continue;
        fewest = jobs;
        best = ranged;
    }
    if (best) merge_runs(first, end, best, absorbed);
}

tw_status twi_merge_problems(tw_problem *const *problems, const uint64_t *tags, size_t count, bool *absorbed) {
    entry *entries = calloc(count + 1, sizeof *entries), *end = entries;
    if (!entries) return twi_fail_memory();
    for (size_t i = 0; i < count; i++)
        if (!problems[i]->range_count && !problems[i]->groups.kind && !problems[i]->linear.is_linear)
            *end++ = (entry){kind_of(problems[i], tags[i]), i, problems[i]};
    uint64_t every_mode = UINT64_MAX;
    qsort_r(entries, (size_t)(end - entries), sizeof *entries, by_run, &every_mode);
    for (entry *first = entries, *next; first < end; first = next) {
        next = end_of_run(first, end, every_mode);
        merge_kind(first, next, absorbed);
    }
    free(entries);
    return TW_OK;
}
