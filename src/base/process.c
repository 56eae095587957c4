#include "base/process.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static pthread_mutex_t locks[TWI_LOCKS] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                           PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static int fork_depth;
static bool was_loaded_after_fork;

double twi_now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int twi_fork_depth(void) { return fork_depth; }
bool twi_was_loaded_after_fork(void) { return was_loaded_after_fork; }
void twi_unlock(const twi_lock_id *lock) { pthread_mutex_unlock(&locks[*lock]); }

twi_lock_id twi_lock(twi_lock_id lock) {
    pthread_mutex_lock(&locks[lock]);
    return lock;
}

static void lock_all(void) {
    for (int lock = 0; lock < TWI_LOCKS; lock++) twi_lock(lock);
}

static void unlock_all(void) {
    for (twi_lock_id lock = 0; lock < TWI_LOCKS; lock++) twi_unlock(&lock);
}

static void enter_child(void) {
    fork_depth++;
    unlock_all();
}

/* The kernel's flags are the ninth field of proc_pid_stat(5). The second is a name in parentheses, with any contents.
 */
static bool is_forked(void) {
    enum { PF_FORKNOEXEC = 0x40, FIELDS_AFTER_NAME = 7 };
    char text[256] = {0};
    FILE *file = fopen("/proc/self/stat", "re");
    if (!file) return true;
    const char *field = fread(text, 1, sizeof text - 1, file) ? strrchr(text, ')') : NULL;
    fclose(file);
    for (int i = 0; field && i < FIELDS_AFTER_NAME; i++) field = strchr(field + 1, ' ');
    return !field || (strtoul(field, NULL, 10) & PF_FORKNOEXEC);
}

__attribute__((constructor)) static void watch_forks(void) {
    was_loaded_after_fork = is_forked();
    pthread_atfork(lock_all, unlock_all, enter_child);
}
