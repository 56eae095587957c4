/* Public structs that carry their size, so that programs built against other releases keep working. */
#ifndef TWI_BASE_SIZED_H
#define TWI_BASE_SIZED_H

#include <tilewright/base.h>

/* Copies the caller's struct to ours, of `size` bytes. Fields that the caller's lacks are zero, as are all of them if
 * `theirs` is null. A longer struct is accepted if the fields that we lack are zero. */
tw_status twi_read_sized(void *ours, size_t size, const void *theirs, const char *type_name);

/* Copies as much of our struct as the caller's has room for, leaving its `struct_size`. */
tw_status twi_write_sized(void *theirs, const void *ours, size_t size, const char *type_name);

#endif
