/* Lets a caller's progress callback stop long work. */
#ifndef TWI_REFERENCE_REPORTER_H
#define TWI_REFERENCE_REPORTER_H

#include <tilewright/plan.h>

#include "base/error.h"
#include "base/process.h"

enum { TWI_LOADS_PER_HEARTBEAT = 1 << 16 };

#define twi_fail_stopped() twi_fail(TW_ERROR_CANCELLED, "the progress callback stopped the work")

typedef struct twi_reporter {
    tw_progress_callback progress; /* may be null */
    void *user_data;
    double reported_at;
} twi_reporter;

/* Calls it at first, and then ten times a second at most. */
static inline tw_status twi_report(void *context) {
    twi_reporter *reporter = context;
    if (!reporter->progress || twi_now_seconds() < reporter->reported_at + 0.1) return TW_OK;
    reporter->reported_at = twi_now_seconds();
    const tw_progress state = {.struct_size = sizeof state, .problem_count = 1};
    return reporter->progress(&state, reporter->user_data) ? TW_OK : twi_fail_stopped();
}

#endif
