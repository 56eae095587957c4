#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/arith.h"

enum { ERROR_BYTES = 1024 };

static _Thread_local char last_error[ERROR_BYTES];

void twi_set_error(const char *format, ...) {
    char text[ERROR_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(last_error, text, strlen(text) + 1);
}

void twi_set_reason(twi_reason *why, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why->text, sizeof why->text, format, arguments);
    va_end(arguments);
}

const char *tw_last_error(void) { return last_error; }

const char *tw_status_name(tw_status status) {
    static const char *const names[] = {
        [TW_OK] = "TW_OK",
        [TW_ERROR_ARGUMENT] = "TW_ERROR_ARGUMENT",
        [TW_ERROR_PROBLEM] = "TW_ERROR_PROBLEM",
        [TW_ERROR_NOT_FOUND] = "TW_ERROR_NOT_FOUND",
        [TW_ERROR_UNSUPPORTED] = "TW_ERROR_UNSUPPORTED",
        [TW_ERROR_NO_DEVICE] = "TW_ERROR_NO_DEVICE",
        [TW_ERROR_DRIVER] = "TW_ERROR_DRIVER",
        [TW_ERROR_MEMORY] = "TW_ERROR_MEMORY",
        [TW_ERROR_IO] = "TW_ERROR_IO",
        [TW_ERROR_CANCELLED] = "TW_ERROR_CANCELLED",
        [TW_ERROR_WRONG_RESULT] = "TW_ERROR_WRONG_RESULT",
    };
    return (size_t)status < TWI_COUNT(names) ? names[status] : "an unknown status";
}
