#include "base/process.h"

#include <pthread.h>
#include <time.h>

static pthread_mutex_t locks[TWI_LOCKS] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                           PTHREAD_MUTEX_INITIALIZER};
static int fork_depth;

double twi_now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int twi_fork_depth(void) { return fork_depth; }
void twi_lock(twi_lock_id lock) { pthread_mutex_lock(&locks[lock]); }
void twi_unlock(twi_lock_id lock) { pthread_mutex_unlock(&locks[lock]); }

static void lock_all(void) {
    for (int lock = 0; lock < TWI_LOCKS; lock++) twi_lock(lock);
}

static void unlock_all(void) {
    for (int lock = 0; lock < TWI_LOCKS; lock++) twi_unlock(lock);
}

static void enter_child(void) {
    fork_depth++;
    unlock_all();
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock_all, unlock_all, enter_child); }
