/* The CPU as a device: memory is the host's, work is done when it is asked for, and an event is a clock reading. */
#include "backend/backend.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "base/error.h"
#include "base/parallel.h"
#include "cpu/detect.h"

enum { ALIGNMENT = 256, HUGE_PAGE_BYTES = 2 << 20 };

static tw_status cpu_count(int *count) {
    *count = 1;
    return TW_OK;
}

static tw_status cpu_describe(int ordinal, twi_target *target) {
    (void)ordinal;
    twi_cpu_describe_hardware(target);
    target->units = twi_default_threads();
    return twi_cpu_list_arches(getenv("TW_CPU_ARCH"), target);
}

/* Large buffers get huge pages where the system has them, since a strided walk misses the TLB at each small page. */
static tw_status cpu_alloc(size_t bytes, void **memory) {
    const bool huge = bytes >= HUGE_PAGE_BYTES;
    if (posix_memalign(memory, huge ? HUGE_PAGE_BYTES : ALIGNMENT, bytes) != 0) {
        *memory = NULL;
        return twi_fail(TW_ERROR_MEMORY, "cannot allocate %zu bytes of host memory", bytes);
    }
    if (huge) (void)madvise(*memory, bytes, MADV_HUGEPAGE);
    return TW_OK;
}

static tw_status cpu_copy(void *to, const void *from, size_t bytes, void *stream) {
    (void)stream;
    if (bytes > 0) memmove(to, from, bytes);
    return TW_OK;
}

static tw_status cpu_synchronize(void *stream) {
    (void)stream;
    return TW_OK;
}

static tw_status cpu_event_create(void **event) {
    *event = calloc(1, sizeof(struct timespec));
    return *event ? TW_OK : twi_fail_memory();
}

static tw_status cpu_event_record(void *event, void *stream) {
    (void)stream;
    (void)clock_gettime(CLOCK_MONOTONIC, event);
    return TW_OK;
}

static tw_status cpu_event_elapsed(void *start, void *stop, double *seconds) {
    const struct timespec *from = start;
    const struct timespec *to = stop;
    *seconds = (double)(to->tv_sec - from->tv_sec) + 1e-9 * (double)(to->tv_nsec - from->tv_nsec);
    return TW_OK;
}

const twi_backend twi_cpu_backend = {
    .name = "cpu",
    .count = cpu_count,
    .describe = cpu_describe,
    .alloc = cpu_alloc,
    .free = free,
    .copy = cpu_copy,
    .synchronize = cpu_synchronize,
    .event_create = cpu_event_create,
    .event_record = cpu_event_record,
    .event_elapsed = cpu_event_elapsed,
    .event_destroy = free,
};
