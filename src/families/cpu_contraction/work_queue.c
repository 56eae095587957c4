#include "families/cpu_contraction/work_queue.h"

#include "base/arith.h"

enum { GRAINS_IN_A_RANGE = 16 };

void twi_cpu_fill_queue(int64_t total, int threads, twi_cpu_work_queue *queue) {
    queue->total = total;
    queue->count = threads > 1 && total > threads ? (int)twi_min(threads, TWI_CPU_MAX_RANGES) : 0;
    for (int i = 0; i < queue->count; i++) {
        const twi_cpu_range range = twi_cpu_even_range(total, i, queue->count);
        atomic_init(&queue->ranges[i].next, range.first);
        queue->ranges[i].end = range.end;
        queue->ranges[i].grain = twi_max(1, total / threads / GRAINS_IN_A_RANGE);
    }
}

twi_cpu_range twi_cpu_take(twi_cpu_consumer *consumer, int64_t *following) {
    twi_cpu_work_queue *queue = consumer->queue;
    *following = -1;
    if (queue->count == 0)
        return consumer->finished++ ? (twi_cpu_range){0, 0}
                                    : twi_cpu_even_range(queue->total, consumer->index, consumer->threads);
    for (; consumer->finished < queue->count; consumer->finished++) {
        const int i = (consumer->index + consumer->finished) % queue->count;
        const int64_t end = queue->ranges[i].end;
        const int64_t grain = queue->ranges[i].grain;
        if (atomic_load_explicit(&queue->ranges[i].next, memory_order_relaxed) >= end) continue;
        const int64_t first = atomic_fetch_add_explicit(&queue->ranges[i].next, grain, memory_order_relaxed);
        if (first + grain < end) *following = first + grain;
        if (first < end) return (twi_cpu_range){first, twi_min(end, first + grain)};
    }
    return (twi_cpu_range){0, 0};
}
