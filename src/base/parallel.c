#include "base/parallel.h"

#include <stdbool.h>

#include "base/process.h"

#ifdef _OPENMP
#include <omp.h>

/* libgomp hangs in a forked child that reuses its parent's pool. */
static bool can_start_threads(void) { return twi_fork_depth() == 0 && !omp_in_parallel(); }

int twi_default_threads(void) {
    if (!can_start_threads()) return 1;
    const int wanted = omp_get_max_threads(), limit = omp_get_thread_limit();
    return wanted < limit ? wanted : limit;
}

void twi_parallel(int threads, void (*work)(void *context, int index, int count), void *context) {
    if (threads <= 1 || !can_start_threads()) {
        work(context, 0, 1);
        return;
    }
#pragma omp parallel num_threads(threads)
    work(context, omp_get_thread_num(), omp_get_num_threads());
}

void twi_parallel_barrier(int count) {
    if (count <= 1) return; /* a lone thread may be inside the caller's region, whose barrier is not ours */
#pragma omp barrier
}
#else
int twi_default_threads(void) { return 1; }

void twi_parallel(int threads, void (*work)(void *context, int index, int count), void *context) {
    (void)threads;
    work(context, 0, 1);
}

void twi_parallel_barrier(int count) { (void)count; }
#endif
