/* Shared memory (LDS), and the search for races in it. */
#ifndef TWE_SHARED_H
#define TWE_SHARED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns false if `address` is not in shared memory. Otherwise checks and records the current thread's access, which
 * is about to happen. */
bool twe_shared_access(uintptr_t address, size_t bytes, bool is_write);

/* A write that the current thread has started may happen at any time until it ends, so no access is safe meanwhile. */
void twe_shared_begin_write(uintptr_t address, size_t bytes);
void twe_shared_end_write(uintptr_t address, size_t bytes);

void twe_shared_start_block(void);

/* The lanes of the wave that is about to run have all finished what they did before. */
void twe_shared_converge_wave(void);

/* The current thread's accesses so far will be complete at its next barrier. */
void twe_shared_release(void);
void twe_shared_pass_barrier(void);

#endif
