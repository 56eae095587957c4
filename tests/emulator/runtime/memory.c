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

/* The sanitizer keeps a mark for every eight bytes: 0 if all may be used, 1 to 7 if that many may, and negative if
 * none. Reading the marks here saves calling it for every access. */
static inline bool is_addressable(uintptr_t address, size_t bytes) {
    const signed char *const marks = (const signed char *)0x7fff8000;
    const uintptr_t last = address + bytes - 1;
    for (uintptr_t granule = address / 8; granule < last / 8; granule++)
        if (marks[granule] != 0) return false;
    return marks[last / 8] == 0 || (int)(last % 8) < marks[last / 8];
}

void __asan_loadN(uintptr_t address, size_t bytes);
void __asan_storeN(uintptr_t address, size_t bytes);

static inline void check(uintptr_t address, size_t bytes, bool is_write) {
    if (bytes == 0) return;
    if (!twe_is_on_stack(address)) check_off_stack(address, bytes, is_write);
    if (!is_addressable(address, bytes)) (is_write ? __asan_storeN : __asan_loadN)(address, bytes);
}

#define ON_ACCESS(suffix, bytes, ...)                                       \
    void twe_on_load##suffix(__VA_ARGS__) { check(address, bytes, false); } \
    void twe_on_store##suffix(__VA_ARGS__) { check(address, bytes, true); }
ON_ACCESS(1, 1, uintptr_t address)
ON_ACCESS(2, 2, uintptr_t address)
ON_ACCESS(4, 4, uintptr_t address)
ON_ACCESS(8, 8, uintptr_t address)
ON_ACCESS(16, 16, uintptr_t address)
ON_ACCESS(N, bytes, uintptr_t address, size_t bytes)

void *twe_on_memmove(void *to, const void *from, size_t bytes) {
    check((uintptr_t)from, bytes, false);
    check((uintptr_t)to, bytes, true);
    switch (bytes) { /* a move of constant size avoids the sanitizer's slow memmove */
    case 4: return memmove(to, from, 4);
    case 8: return memmove(to, from, 8);
    case 16: return memmove(to, from, 16);
    default: return memmove(to, from, bytes);
    }
}

void *twe_on_memcpy(void *to, const void *from, size_t bytes) { return twe_on_memmove(to, from, bytes); }

void *twe_on_memset(void *to, int value, size_t bytes) {
    check((uintptr_t)to, bytes, true);
    return memset(to, value, bytes);
}
