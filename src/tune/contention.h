/* How long this process's threads have waited for a core, by Linux's scheduler statistics. */
#ifndef TWI_TUNE_CONTENTION_H
#define TWI_TUNE_CONTENTION_H

#include "rank/rank.h"

typedef struct twi_contention {
    int64_t waited_nanoseconds, time_slices;
} twi_contention;

/* The totals so far, of the threads that may do the request's work. Zero on a GPU, or if the system does not say. */
twi_contention twi_read_contention(const twi_request *request);

/* The time that other work has taken from those threads since `before`. */
double twi_seconds_lost(const twi_request *request, twi_contention before);

/* Whether OpenMP gives fewer threads than the request is for, as under a limit or in a forked child. */
bool twi_lacks_threads(const twi_request *request);

#endif
