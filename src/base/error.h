/* Errors and refusals, each a sentence. */
#ifndef TWI_BASE_ERROR_H
#define TWI_BASE_ERROR_H

#include <inttypes.h>
#include <tilewright/base.h>

#define TWI_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Sets this thread's error text. The arguments may include tw_last_error(). */
void twi_set_error(const char *format, ...) TWI_PRINTF(1);

/* Sets the error text and yields `status`. A macro, so that static analysis sees which status comes back. */
#define twi_fail(status, ...) (twi_set_error(__VA_ARGS__), (status))
#define twi_fail_memory() twi_fail(TW_ERROR_MEMORY, "out of host memory")
#define twi_fail_null(name) twi_fail(TW_ERROR_ARGUMENT, "%s is null", name)

/* Returns from the calling function if `call` fails. */
#define TWI_TRY(call)                     \
    do {                                  \
        const tw_status tried = (call);   \
        if (tried != TW_OK) return tried; \
    } while (0)

/* Starts a function that makes a handle: refuses a null place for it, and leaves it null until success. */
#define TWI_CLEAR_RESULT(handle)                      \
    do {                                              \
        if (!(handle)) return twi_fail_null(#handle); \
        *(handle) = NULL;                             \
    } while (0)

typedef struct twi_reason {
    char text[256];
} twi_reason;

void twi_set_reason(twi_reason *why, const char *format, ...) TWI_PRINTF(2);

/* Yields false, and formats the reason only if `why` is set. */
#define twi_decline(why, ...) ((why) ? twi_set_reason(why, __VA_ARGS__) : (void)0, false)

#endif
