#include "families/cpu_contraction/lookahead.h"

#include <stdint.h>

#include "base/arith.h"

enum { LINE = TWK_CPU_LINE_BYTES, MAX_RUNS = 128 };

/* In elements. */
typedef struct run {
    twk_i64 start, length;
} run;

static int list_runs(const twk_cpu_axis *axis, run runs[MAX_RUNS]) {
    int count = 0;
    for (twk_i64 index = 0; index < axis->count && count < MAX_RUNS;) {
        const twk_cpu_band band = twk_cpu_band_at(axis, index);
        for (twk_i64 lane = 0; lane < band.lanes && count < MAX_RUNS; lane++)
            runs[count++] = (run){twk_cpu_offset(axis, index + lane), band.steps};
        index += band.lanes * band.steps;
    }
    return count;
}

/* The end of the indices from `first` on that follow each other by at most `reach` elements. */
static twk_i64 cluster_end(const twk_cpu_axis *axis, twk_i64 first, twk_i64 reach) {
    if (!axis->offsets) return axis->stride >= 0 && axis->stride <= reach ? axis->count : first + 1;
    twk_i64 end = first + 1;
    while (end < axis->count && (twk_u64)(axis->offsets[end] - axis->offsets[end - 1]) <= (twk_u64)reach) end++;
    return end;
}

void twi_cpu_look_at(twi_cpu_lookahead *lookahead, const twk_cpu_view *view) {
    const twk_cpu_axis *along = view->columns.run > 0 ? &view->columns : &view->rows;
    const twk_cpu_axis *across = view->columns.run > 0 ? &view->rows : &view->columns;
    run runs[MAX_RUNS];
    const int run_count = along->run > 0 ? list_runs(along, runs) : 0;
    if (run_count == 0) return;
    const int shift = twk_dtype_log2_bytes(view->dtype);
    const twk_i64 bytes = 1 << shift;
    const twk_i64 reach = runs[0].length + (LINE >> shift);
    twk_cpu_span *span = lookahead->spans + lookahead->count;
    const twk_cpu_span *full = lookahead->spans + TWI_CPU_MAX_SPANS;
    twk_i64 total = 0;
    for (twk_i64 first = 0, end = 0; first < across->count && full - span >= run_count; first = end) {
        end = cluster_end(across, first, reach);
        const twk_i64 offset = twk_cpu_offset(across, first);
        const twk_i64 spread = twk_cpu_offset(across, end - 1) - offset;
        for (int i = 0; i < run_count; i++, span++) {
            const char *start = view->data + (offset + runs[i].start) * bytes;
            span->end = start + (spread + runs[i].length) * bytes;
            span->start = (const char *)((uintptr_t)start / LINE * LINE); /* NOLINT(performance-no-int-to-ptr) */
            total += (twk_i64)((twk_u64)(span->end - span->start + LINE - 1) / LINE);
        }
    }
    lookahead->count = (int)(span - lookahead->spans);
    lookahead->lines += total;
}

void twi_cpu_pace(const twi_cpu_lookahead *lookahead, twk_i64 steps, twk_cpu_prefetch *prefetch) {
    const twk_i64 period = lookahead->lines ? twi_max(1, steps / lookahead->lines) : TWI_CPU_NEVER;
    *prefetch =
        (twk_cpu_prefetch){.next = lookahead->spans, .end = lookahead->spans + lookahead->count, .period = period};
}
