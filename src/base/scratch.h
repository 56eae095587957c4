/* Memory for what is too large for a small thread stack, borrowed without allocating. */
#ifndef TWI_BASE_SCRATCH_H
#define TWI_BASE_SCRATCH_H

enum { TWI_SCRATCH_BYTES = 96 * 1024, TWI_SCRATCH_ALIGNMENT = 64 };

/* Declares `name`, a pointer to a `type` that is not zeroed and lasts until the end of the block. */
#define TWI_SCRATCH(type, name)                                                                    \
    _Static_assert(sizeof(type) <= TWI_SCRATCH_BYTES && _Alignof(type) <= TWI_SCRATCH_ALIGNMENT,   \
                   #type " does not fit in scratch memory");                                       \
    __attribute__((cleanup(twi_return_scratch))) void *const name##_memory = twi_borrow_scratch(); \
    type *const name = name##_memory /* NOLINT(bugprone-macro-parentheses) */

/* Never null. */
void *twi_borrow_scratch(void);
void twi_return_scratch(void *const *memory);

#endif
