#include "families/cpu_contraction/shares.h"

#include "base/arith.h"

enum { BITES_IN_A_SHARE = 16 };

twi_cpu_range twi_cpu_even_share(int64_t total, int index, int count) {
    const int64_t each = total / count;
    const int64_t extra = total % count;
    const int64_t first = each * index + twi_min(index, extra);
    return (twi_cpu_range){first, first + each + (index < extra)};
}

void twi_cpu_share_out(int64_t total, int threads, twi_cpu_shares *shares) {
    shares->total = total;
    shares->count = threads > 1 && total > threads ? (int)twi_min(threads, TWI_CPU_MAX_SHARES) : 0;
    for (int i = 0; i < shares->count; i++) {
        const twi_cpu_range range = twi_cpu_even_share(total, i, shares->count);
        atomic_init(&shares->share[i].next, range.first);
        shares->share[i].end = range.end;
        shares->share[i].bite = twi_max(1, total / threads / BITES_IN_A_SHARE);
    }
}

twi_cpu_range twi_cpu_take(twi_cpu_taker *taker, int64_t *following) {
    twi_cpu_shares *shares = taker->shares;
    *following = -1;
    if (shares->count == 0)
        return taker->finished++ ? (twi_cpu_range){0, 0}
                                 : twi_cpu_even_share(shares->total, taker->index, taker->threads);
    for (; taker->finished < shares->count; taker->finished++) {
        const int i = (taker->index + taker->finished) % shares->count;
        const int64_t end = shares->share[i].end;
        const int64_t bite = shares->share[i].bite;
        if (atomic_load_explicit(&shares->share[i].next, memory_order_relaxed) >= end) continue;
        const int64_t first = atomic_fetch_add_explicit(&shares->share[i].next, bite, memory_order_relaxed);
        if (first + bite < end) *following = first + bite;
        if (first < end) return (twi_cpu_range){first, twi_min(end, first + bite)};
    }
    return (twi_cpu_range){0, 0};
}
