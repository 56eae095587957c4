/* Two accesses to a byte, one of them a write, must be ordered. Between waves that takes a release fence, a barrier and
 * an acquire fence, in that order; between the lanes of a wave, any wave op or barrier. Each byte remembers its last
 * accesses, so a race is found whichever way round the threads happened to run. */
#include "shared.h"

#include <string.h>

#include "../device/builtins.h"
#include "memory.h"
#include "wave.h"

enum {
    MAX_DYNAMIC_BYTES = 320 * 1024,
    MAX_STATIC_BYTES = 32 * 1024 * 1024, /* of all the kernels compiled together */
    BARRIERS_REMEMBERED = 16,
    WIDEST_REWRITE = 64
};

/* A time and a thread. Times are multiples of TICK, which leaves the low bits for the thread. */
typedef uint64_t stamp;
#define TICK ((stamp)TWE_MAX_THREADS)
#define IN_FLIGHT ((stamp)1 << 63) /* marks a write that has begun and not ended */

typedef struct history {
    stamp write, read, other_waves_read;
} history;

static _Alignas(256) unsigned char dynamic_shared[MAX_DYNAMIC_BYTES];
static history *histories;

static stamp now, block_started, wave_converged;
static stamp released[TWE_MAX_THREADS];
static stamp published[BARRIERS_REMEMBERED][TWE_MAX_THREADS]; /* `released`, as it was at each barrier */
static uint64_t barriers;
static uint64_t acquired[TWE_MAX_THREADS]; /* the barriers before each thread's last acquire fence */

/* Threads may write the same value to one place. What a write stored is known only after it, so it is judged later. */
static struct {
    const void *address;
    size_t bytes;
    stamp earlier;
    unsigned char before[WIDEST_REWRITE];
} rewrite;

static int thread_of(stamp access) { return (int)(access % TICK); }

static bool same_wave(stamp a, stamp b) { return (a ^ b) % TICK < (stamp)twe_now.launch->arch->wave_size; }

static bool is_ordered(stamp earlier) {
    const int self = twe_now.thread;
    if ((earlier & ~IN_FLIGHT) < block_started) return true;
    if (earlier & IN_FLIGHT) twe_fault("it uses LDS that thread %d is loading into, before a wait", thread_of(earlier));
    if (thread_of(earlier) == self) return true;
    if (same_wave(earlier, (stamp)self)) return earlier < wave_converged;
    return barriers - acquired[self] < BARRIERS_REMEMBERED &&
           earlier < published[acquired[self] % BARRIERS_REMEMBERED][thread_of(earlier)];
}

static _Noreturn void report_race(const char *access, const char *earlier_access, stamp earlier) {
    twe_fault("race in shared memory: it %s what thread %d %s, with no %s between them", access, thread_of(earlier),
              earlier_access,
              same_wave(earlier, (stamp)twe_now.thread) ? "wave barrier" : "release fence, barrier and acquire fence");
}

static void judge_rewrite(void) {
    const size_t bytes = rewrite.bytes;
    rewrite.bytes = 0;
    if (bytes && memcmp(rewrite.address, rewrite.before, bytes) != 0) report_race("changes", "wrote", rewrite.earlier);
}

/* A block must not count on what its shared memory starts with, so bytes that it has not written are spoiled. */
static void record_read(history *byte, size_t bytes, unsigned char *address) {
    const stamp access = now + (stamp)twe_now.thread, wave_bits = TICK - (stamp)twe_now.launch->arch->wave_size;
    const stamp started = block_started;
    stamp checked = 0;
    for (size_t i = 0; i < bytes; i++) {
        const history was = byte[i];
        if ((was.write & ~IN_FLIGHT) < started) address[i] = TWE_GARBAGE;
        else if (was.write != checked && !is_ordered(was.write)) report_race("reads", "wrote", was.write);
        checked = was.write;
        byte[i].other_waves_read = (was.read ^ access) & wave_bits ? was.read : was.other_waves_read;
        byte[i].read = access;
    }
}

static void record_write(history *byte, size_t bytes, const void *address) {
    const stamp access = now + (stamp)twe_now.thread;
    history checked = {0};
    for (const history *end = byte + bytes; byte < end; byte++) {
        if (byte->write != checked.write || byte->read != checked.read ||
            byte->other_waves_read != checked.other_waves_read) {
            checked = *byte;
            if (!is_ordered(byte->read)) report_race("overwrites", "read", byte->read);
            if (!is_ordered(byte->other_waves_read)) report_race("overwrites", "read", byte->other_waves_read);
            if (!is_ordered(byte->write)) {
                rewrite.address = address;
                rewrite.bytes = bytes < WIDEST_REWRITE ? bytes : WIDEST_REWRITE;
                rewrite.earlier = byte->write;
                memcpy(rewrite.before, address, rewrite.bytes);
            }
        }
        byte->write = access;
    }
}

static history *history_of(uintptr_t address, size_t bytes) {
    const twe_launch *launch = twe_now.launch;
    if (twe_span_holds(launch->kernel->shared, address))
        return histories + MAX_DYNAMIC_BYTES + (address - launch->kernel->shared.start);
    const uintptr_t offset = address - (uintptr_t)dynamic_shared;
    if (offset >= MAX_DYNAMIC_BYTES) return NULL;
    if (offset + bytes > launch->shared_bytes)
        twe_fault("%zu bytes at offset %zu are past the %u bytes of dynamic shared memory", bytes, (size_t)offset,
                  launch->shared_bytes);
    return histories + offset;
}

bool twe_shared_access(uintptr_t address, size_t bytes, bool is_write) {
    history *first = history_of(address, bytes);
    if (!first) return false;
    judge_rewrite();
    if (is_write) record_write(first, bytes, (const void *)address);
    else record_read(first, bytes, (unsigned char *)address);
    return true;
}

static void stamp_write(uintptr_t address, size_t bytes, stamp mark) {
    history *first = history_of(address, bytes);
    if (!first) twe_fault("it loads into %p, which is not LDS", (void *)address);
    for (size_t i = 0; i < bytes; i++) first[i].write = mark | (now + (stamp)twe_now.thread);
}

void twe_shared_begin_write(uintptr_t address, size_t bytes) {
    if (rewrite.bytes) report_race("changes", "wrote", rewrite.earlier);
    stamp_write(address, bytes, IN_FLIGHT);
}

void twe_shared_end_write(uintptr_t address, size_t bytes) { stamp_write(address, bytes, 0); }

void *twe_dynamic_shared(void) { return dynamic_shared; }

void twe_shared_start_block(void) {
    if (!histories) histories = twe_reserve(sizeof *histories * (MAX_DYNAMIC_BYTES + MAX_STATIC_BYTES));
    if (twe_now.launch->kernel->shared.bytes > MAX_STATIC_BYTES) twe_fault("too many kernels were compiled together");
    block_started = now += TICK;
    rewrite.bytes = 0;
}

void twe_shared_converge_wave(void) { wave_converged = now += TICK; }

void twe_shared_release(void) {
    judge_rewrite();
    released[twe_now.thread] = now += TICK;
}

void twe_shared_pass_barrier(void) {
    judge_rewrite();
    memcpy(published[++barriers % BARRIERS_REMEMBERED], released, twe_now.launch->threads * sizeof *released);
}

void twe_fence(int order, const char *scope, const char *address_spaces) {
    const bool within_wave = scope[0] == 's' || (scope[0] == 'w' && scope[1] == 'a'); /* "singlethread", "wavefront" */
    if (within_wave || (*address_spaces && !strstr(address_spaces, "local"))) return;
    if (order != __ATOMIC_ACQUIRE) twe_shared_release();
    if (order != __ATOMIC_RELEASE) acquired[twe_now.thread] = barriers;
}
