/* Buffers of the library's own on which candidates are timed and checked. They hold small integers, so that most
 * results are exact, in a pattern that repeats, so that the reference needs no copy of them. */
#ifndef TWI_TUNE_TESTBED_H
#define TWI_TUNE_TESTBED_H

#include <setjmp.h>

#include "rank/rank.h"
#include "reference/element.h"

enum { TWI_PATTERN_PERIOD = 4093, TWI_GUARD_BYTES = 256 };

/* One tensor's memory: a slot for each set of buffers, holding its span with a guard on both sides. */
typedef struct twi_region {
    void *memory;
    char *start; /* where the pattern starts */
    int64_t slot_bytes;
    int64_t origin_bytes; /* from a slot's start to the tensor's pointer */
    char *pattern;        /* one period, on the host */
    tw_scalar *values;    /* the same, as numbers */
    int64_t origin_phase; /* of the first slot's pointer in the pattern */
} twi_region;

/* Asked often during long work, which ends with its status unless that is TW_OK. */
typedef struct twi_heartbeat {
    tw_status (*check)(void *context); /* may be null */
    void *context;
} twi_heartbeat;

typedef struct twi_testbed {
    tw_device *device;
    void *stream;
    tw_problem problem;
    twi_region region[TWK_OPERANDS];
    bool is_for_timing;
    int64_t sets, next_set;
    void *table, *host_table; /* of a grouped problem: its arrays of pointers or, on the host alone, its offsets */
    int32_t *host_offsets;
    twi_arguments arguments; /* for the set last chosen, `given` included */
    twi_reference reference;
    twi_heartbeat heartbeat;
    uint64_t loads; /* by the reference */
    jmp_buf escape; /* set before each use of the reference: where a load jumps if the heartbeat ends a long sum */
} twi_testbed;

/* With `rotate`, a D is never E, and unless the problem is small and on a CPU, there are enough sets to push each out
 * of the cache before its next use. The device must be current for this and every other function. */
tw_status twi_testbed_create(const twi_request *request, const tw_problem *problem, void *stream, bool rotate,
                             twi_heartbeat heartbeat, twi_testbed **bed);
void twi_testbed_destroy(twi_testbed *bed);

/* Makes the arguments' workspace at least this large. It holds garbage. */
tw_status twi_testbed_reserve(twi_testbed *bed, size_t workspace_bytes);

/* Points the arguments at the first set, which is the one that is checked, or at the next in turn. */
const twi_arguments *twi_testbed_first(twi_testbed *bed);
const twi_arguments *twi_testbed_next(twi_testbed *bed);

/* Puts back what the first set's E held at the start: NaN or the like, unless it is also an input. */
tw_status twi_testbed_reset_output(twi_testbed *bed);

#endif
