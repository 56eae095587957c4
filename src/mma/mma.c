/* The matrix instruction selector, over the generator's table. */
#include <string.h>
#include <tilewright/mma.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/sized.h"
#include "common/abi/hardware_rows.h"
#include "common/abi/row.h"

enum { MERIT_FIELDS = 5, LOW_POWER_SIDE = 16 };

/* Compared field by field; more is better. */
typedef struct merit {
    int32_t field[MERIT_FIELDS];
} merit;

static merit merit_of(const twi_mma_row *row, const tw_mma_query *query) {
    const bool exact = row->m == query->m && row->n == query->n;
    const bool low_power = row->m == LOW_POWER_SIDE && row->n == LOW_POWER_SIDE;
    return (merit){{exact ? row->k : 0, row->flops_per_cycle, low_power, row->m * row->n, row->k}};
}

static bool is_better(const twi_mma_row *row, const twi_mma_row *other, const tw_mma_query *query) {
    const merit ours = merit_of(row, query);
    const merit theirs = merit_of(other, query);
    for (int i = 0; i < MERIT_FIELDS; i++)
        if (ours.field[i] != theirs.field[i]) return ours.field[i] > theirs.field[i];
    return false;
}

static bool has_types(const twi_mma_row *row, const tw_mma_query *query) {
    return (tw_dtype)row->a == query->a && (tw_dtype)row->b == query->b &&
           (tw_dtype)row->accumulator == query->accumulator && strcmp(row->arch, query->arch) == 0;
}

static bool tiles(const twi_mma_row *row, const tw_mma_query *query) {
    return query->m % row->m == 0 && query->n % row->n == 0 && query->k % row->k == 0;
}

static bool is_known_arch(const char *name) {
    for (const char *const *known = twi_known_arches; *known; known++)
        if (strcmp(*known, name) == 0) return true;
    return false;
}

static tw_status check_type(tw_dtype dtype, const char *field) {
    if (tw_dtype_name(dtype)) return TW_OK;
    return twi_fail(TW_ERROR_ARGUMENT, "the query's %s is %d, which is not a type", field, (int)dtype);
}

static tw_status read_query(const tw_mma_query *given, tw_mma_query *query) {
    if (!given) return twi_fail_null("query");
    TWI_TRY(twi_read_sized(query, sizeof *query, given, "tw_mma_query"));
    if (!query->arch) return twi_fail_null("the query's arch");
    if (!is_known_arch(query->arch)) return twi_fail(TW_ERROR_NOT_FOUND, "no arch is called \"%s\"", query->arch);
    if (query->m < 1 || query->n < 1 || query->k < 1)
        return twi_fail(TW_ERROR_ARGUMENT, "a fragment's m, n and k must be positive, not %dx%dx%d", query->m, query->n,
                        query->k);

    TWI_TRY(check_type(query->a, "a"));
    if (query->b == TW_DTYPE_DEFAULT) query->b = query->a;
    if (query->accumulator == TW_DTYPE_DEFAULT) query->accumulator = twi_accumulator(query->a);
    TWI_TRY(check_type(query->b, "b"));
    return check_type(query->accumulator, "accumulator");
}

static tw_status describe(const twi_mma_row *row, tw_mma_info *info) {
    if (!info) return twi_fail_null("info");
    const tw_mma_info ours = {.arch = row->arch,
                              .name = row->name,
                              .kind = row->kind,
                              .a = (tw_dtype)row->a,
                              .b = (tw_dtype)row->b,
                              .accumulator = (tw_dtype)row->accumulator,
                              .m = row->m,
                              .n = row->n,
                              .k = row->k,
                              .lanes = row->lanes,
                              .flops_per_cycle = row->flops_per_cycle};
    return twi_write_sized(info, &ours, sizeof ours, "tw_mma_info");
}

/* `smallest` is the smallest instruction of the query's types, if there is any. */
static tw_status refuse(const tw_mma_query *query, const twi_mma_row *smallest) {
    if (smallest)
        return twi_fail(TW_ERROR_UNSUPPORTED,
                        "no matrix instruction of %s tiles a %dx%dx%d fragment of %s; the smallest is %dx%dx%d",
                        query->arch, query->m, query->n, query->k, tw_dtype_name(query->a), smallest->m, smallest->n,
                        smallest->k);
    return twi_fail(TW_ERROR_UNSUPPORTED, "%s has no matrix instruction for %s times %s into %s; use plain FMAs",
                    query->arch, tw_dtype_name(query->a), tw_dtype_name(query->b), tw_dtype_name(query->accumulator));
}

static int32_t volume(const twi_mma_row *row) { return row->m * row->n * row->k; }

tw_status tw_mma_select(const tw_mma_query *query, tw_mma_info *info) {
    tw_mma_query wanted;
    TWI_TRY(read_query(query, &wanted));

    const twi_mma_row *best = NULL;
    const twi_mma_row *smallest = NULL;
    for (const twi_mma_row *row = twi_mma_rows; row < twi_mma_rows + twi_mma_row_count; row++) {
        if (!has_types(row, &wanted)) continue;
        if (!smallest || volume(row) < volume(smallest)) smallest = row;
        if (tiles(row, &wanted) && (!best || is_better(row, best, &wanted))) best = row;
    }
    return best ? describe(best, info) : refuse(&wanted, smallest);
}

size_t tw_mma_count(void) { return twi_mma_row_count; }

tw_status tw_mma_get(size_t index, tw_mma_info *info) {
    if (index >= twi_mma_row_count)
        return twi_fail(TW_ERROR_ARGUMENT, "index %zu is past the table's %zu matrix instructions", index,
                        twi_mma_row_count);
    return describe(&twi_mma_rows[index], info);
}
