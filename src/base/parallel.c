#include "base/parallel.h"

#include <stdbool.h>

#include "base/process.h"

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

/* libgomp hangs in a forked child that reuses its parent's pool. */
static bool can_start_threads(void) { return twi_fork_depth() == 0 && !omp_in_parallel(); }

int twi_default_threads(void) {
    if (!can_start_threads()) return 1;
    const int wanted = omp_get_max_threads(), limit = omp_get_thread_limit();
    return wanted < limit ? wanted : limit;
}

typedef struct region {
    int threads;
    void (*work)(void *context, int index, int count);
    void *context;
} region;

static void run_region(region r) {
#pragma omp parallel num_threads(r.threads)
    r.work(r.context, omp_get_thread_num(), omp_get_num_threads());
}

/* A pool belongs to the thread that started it, and the thread that forked is the child's first. */
static bool may_have_inherited_pool(void) { return twi_was_loaded_after_fork() && syscall(SYS_gettid) == getpid(); }

/* Runs that one thread's regions for it, in a new pool. */
static struct {
    bool is_running;
    sem_t start, finish;
    region region;
} proxy;

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) continue; /* a signal handler ran */
}

static void *serve(void *unused) {
    for (;;) {
        wait_for(&proxy.start);
        run_region(proxy.region);
        sem_post(&proxy.finish);
    }
    return unused;
}

static bool start_proxy(void) {
    pthread_t thread;
    return sem_init(&proxy.start, 0, 0) == 0 && sem_init(&proxy.finish, 0, 0) == 0 &&
           pthread_create(&thread, NULL, serve, NULL) == 0;
}

static void run_by_proxy(region r) {
    if (!proxy.is_running) proxy.is_running = start_proxy();
    if (!proxy.is_running) {
        r.work(r.context, 0, 1);
        return;
    }
    proxy.region = r;
    sem_post(&proxy.start);
    wait_for(&proxy.finish);
}

void twi_parallel(int threads, void (*work)(void *context, int index, int count), void *context) {
    if (threads <= 1 || !can_start_threads()) work(context, 0, 1);
    else if (may_have_inherited_pool()) run_by_proxy((region){threads, work, context});
    else run_region((region){threads, work, context});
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
