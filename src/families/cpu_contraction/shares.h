/* Hands a run's regions to its threads. Each works through a share of its own, which keeps its data in its caches from
 * one run to the next, and then helps with the others', so that a slow or interrupted core holds up little. */
#ifndef TWI_FAMILIES_CPU_CONTRACTION_SHARES_H
#define TWI_FAMILIES_CPU_CONTRACTION_SHARES_H

#include <stdatomic.h>

#include "families/cpu_contraction/cursor.h"

enum { TWI_CPU_MAX_SHARES = 128 }; /* further threads join in on these */

typedef struct twi_cpu_shares {
    int64_t total;
    int count;
    struct {
        _Alignas(TWK_CPU_LINE_BYTES) _Atomic int64_t next;
        int64_t end, bite;
    } share[TWI_CPU_MAX_SHARES];
} twi_cpu_shares;

/* One thread's place among the shares. */
typedef struct twi_cpu_taker {
    twi_cpu_shares *shares;
    int index, threads;
    int finished; /* shares that it has found empty */
} twi_cpu_taker;

/* One of `count` nearly equal ranges that make up `total`. */
twi_cpu_range twi_cpu_even_share(int64_t total, int index, int count);

void twi_cpu_share_out(int64_t total, int threads, twi_cpu_shares *shares);

/* Some regions for this thread alone; none once they are all taken. `following` is the one that it will probably get
 * next, or -1. */
twi_cpu_range twi_cpu_take(twi_cpu_taker *taker, int64_t *following);

#endif
