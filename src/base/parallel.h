/* The library's one use of OpenMP. */
#ifndef TWI_BASE_PARALLEL_H
#define TWI_BASE_PARALLEL_H

/* How many threads a plan gets by default. */
int twi_default_threads(void);

/* Calls `work` once on each of up to `threads` threads. Fewer may arrive, and `count` says how many did: just one in a
 * child forked after the library was loaded, or inside the caller's own parallel region. */
void twi_parallel(int threads, void (*work)(void *context, int index, int count), void *context);

/* Inside `work`: waits for the other `count - 1` threads. */
void twi_parallel_barrier(int count);

#endif
