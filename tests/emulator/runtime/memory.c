#include "memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "fiber.h"
#include "shared.h"
#include "wave.h"

enum {
    MAX_ALLOCATIONS = 4096,
    ALIGNMENT = 256,
    MARGIN = 4096,                  /* kept free around an allocation, so that a near miss never lands in the next */
    SPARSE_BYTES = 64 * 1024 * 1024 /* from this size on an allocation is mapped, and not filled */
};

static twe_span allocations[MAX_ALLOCATIONS];
static size_t allocation_count;

void *twe_reserve(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void *twe_allocate(size_t bytes) {
    void *block = NULL;
    if (allocation_count == MAX_ALLOCATIONS) return NULL;
    if (bytes >= SPARSE_BYTES) block = twe_reserve(bytes + 2 * MARGIN);
    else if (posix_memalign(&block, ALIGNMENT, bytes + 2 * MARGIN) == 0) memset(block, TWE_GARBAGE, bytes + 2 * MARGIN);
    if (!block) return NULL;
    allocations[allocation_count++] = (twe_span){(uintptr_t)block + MARGIN, bytes};
    return (char *)block + MARGIN;
}

static twe_span *allocation_near(uintptr_t address) {
    for (size_t i = allocation_count; i-- > 0;)
        if (address + MARGIN - allocations[i].start < allocations[i].bytes + 2 * MARGIN) return &allocations[i];
    return NULL;
}

bool twe_free(void *memory) {
    twe_span *allocation = allocation_near((uintptr_t)memory);
    if (!allocation || allocation->start != (uintptr_t)memory) return false;
    if (allocation->bytes >= SPARSE_BYTES) munmap((char *)memory - MARGIN, allocation->bytes + 2 * MARGIN);
    else free((char *)memory - MARGIN);
    *allocation = allocations[--allocation_count];
    return true;
}

static bool overruns(twe_span allocation, uintptr_t address, size_t bytes) {
    return address < allocation.start || address + bytes > allocation.start + allocation.bytes;
}

bool twe_overruns_allocation(const void *memory, size_t bytes) {
    const twe_span *allocation = allocation_near((uintptr_t)memory);
    return allocation && overruns(*allocation, (uintptr_t)memory, bytes);
}

void twe_check_global(uintptr_t address, size_t bytes, bool is_write) {
    const twe_span *allocation = allocation_near(address);
    const char *verb = is_write ? "writes" : "reads";
    if (!allocation) twe_fault("it %s %zu bytes at %p, which is not device memory", verb, bytes, (void *)address);
    if (overruns(*allocation, address, bytes))
        twe_fault("it %s %zu bytes at offset %td of an allocation of %zu bytes", verb, bytes,
                  (ptrdiff_t)(address - allocation->start), allocation->bytes);
}

/* Kernels are compiled so that AddressSanitizer's check on each access calls the twe_on_ functions below. They hand
 * registers, constants and static shared memory on to the sanitizer, and add the emulator's own checks. */

static void check_off_stack(uintptr_t address, size_t bytes, bool is_write) {
    if (twe_shared_access(address, bytes, is_write)) return;
    if (is_write || !twe_span_holds(twe_now.launch->kernel->image, address)) twe_check_global(address, bytes, is_write);
}

static inline void check(uintptr_t address, size_t bytes, bool is_write) {
    if (!twe_is_on_stack(address) && bytes > 0) check_off_stack(address, bytes, is_write);
}

#define ON_ACCESS(kind, is_write, bytes)           \
    void __asan_##kind##bytes(uintptr_t address);  \
    void twe_on_##kind##bytes(uintptr_t address) { \
        check(address, bytes, is_write);           \
        __asan_##kind##bytes(address);             \
    }
#define ON_ACCESSES(kind, is_write)                          \
    ON_ACCESS(kind, is_write, 1)                             \
    ON_ACCESS(kind, is_write, 2)                             \
    ON_ACCESS(kind, is_write, 4)                             \
    ON_ACCESS(kind, is_write, 8)                             \
    ON_ACCESS(kind, is_write, 16)                            \
    void __asan_##kind##N(uintptr_t address, size_t bytes);  \
    void twe_on_##kind##N(uintptr_t address, size_t bytes) { \
        check(address, bytes, is_write);                     \
        __asan_##kind##N(address, bytes);                    \
    }
ON_ACCESSES(load, false)
ON_ACCESSES(store, true)

void *twe_on_memmove(void *to, const void *from, size_t bytes) {
    check((uintptr_t)from, bytes, false);
    check((uintptr_t)to, bytes, true);
    return memmove(to, from, bytes);
}

void *twe_on_memcpy(void *to, const void *from, size_t bytes) { return twe_on_memmove(to, from, bytes); }

void *twe_on_memset(void *to, int value, size_t bytes) {
    check((uintptr_t)to, bytes, true);
    return memset(to, value, bytes);
}
