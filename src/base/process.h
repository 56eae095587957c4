/* The clock, and what becomes of the library's state across fork. */
#ifndef TWI_BASE_PROCESS_H
#define TWI_BASE_PROCESS_H

#include <stdbool.h>

/* Monotonic. */
double twi_now_seconds(void);

/* How many forks lie between this process and the one that loaded the library. */
int twi_fork_depth(void);

/* Whether the process that loaded the library had been forked, with no exec since. True if that cannot be told. */
bool twi_was_loaded_after_fork(void);

/* The library's locks, which a forked child finds free. A thread that holds one takes no other but the last. */
typedef enum twi_lock_id { TWI_DEVICE_LOCK, TWI_CACHE_LOCK, TWI_LOG_LOCK, TWI_PACK_LOCK, TWI_LOCKS } twi_lock_id;

/* Holds a lock to the end of the block. */
#define TWI_LOCK(lock) __attribute__((cleanup(twi_unlock), unused)) const twi_lock_id held = twi_lock(lock)

twi_lock_id twi_lock(twi_lock_id lock);
void twi_unlock(const twi_lock_id *lock);

#endif
