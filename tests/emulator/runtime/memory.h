/* Device memory, and the check on every access that a kernel makes. */
#ifndef TWE_MEMORY_H
#define TWE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TWE_GARBAGE = 0xff }; /* fills memory that nothing has written: NaN in nearly every floating type */

/* Zeroed address space that costs nothing until it is touched. Null if there is none. */
void *twe_reserve(size_t bytes);

void *twe_allocate(size_t bytes);
bool twe_free(void *memory);

/* Whether the bytes start in an allocation, or its surroundings, and leave it. */
bool twe_overruns_allocation(const void *memory, size_t bytes);

/* Faults unless the bytes lie within one allocation. */
void twe_check_global(uintptr_t address, size_t bytes, bool is_write);

/* Checks an access that the runtime makes for a kernel, as it does the kernel's own. */
void twe_on_loadN(uintptr_t address, size_t bytes);
void twe_on_storeN(uintptr_t address, size_t bytes);

#endif
