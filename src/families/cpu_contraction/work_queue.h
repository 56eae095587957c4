/* Hands a run's regions to its threads. Each works through a share of its own, which keeps its data in its caches from
 * one run to the next, and then helps with the others', so that a slow or interrupted core holds up little. */
#ifndef TWI_FAMILIES_CPU_CONTRACTION_WORK_QUEUE_H
#define TWI_FAMILIES_CPU_CONTRACTION_WORK_QUEUE_H

#include <stdatomic.h>

#include "families/cpu_contraction/cursor.h"

enum { TWI_CPU_MAX_RANGES = 128 }; /* further threads join in on these */

typedef struct twi_cpu_work_queue {
    int64_t total;
    int count;
    struct {
        _Alignas(TWK_CPU_LINE_BYTES) _Atomic int64_t next;
        int64_t end, grain;
    } ranges[TWI_CPU_MAX_RANGES];
} twi_cpu_work_queue;

/* One thread's place among the shares. */
typedef struct twi_cpu_consumer {
    twi_cpu_work_queue *queue;
    int index, threads;
    int finished; /* shares that it has found empty */
} twi_cpu_consumer;

void twi_cpu_fill_queue(int64_t total, int threads, twi_cpu_work_queue *queue);

/* Some regions for this thread alone; none once they are all taken. `following` is the one that it will probably get
 * next, or -1. */
twi_cpu_range twi_cpu_take(twi_cpu_consumer *consumer, int64_t *following);

#endif
