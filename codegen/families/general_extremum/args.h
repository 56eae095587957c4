/* The general max and min on CPUs. Offsets count elements. */
#ifndef TWK_GENERAL_EXTREMUM_ARGS_H
#define TWK_GENERAL_EXTREMUM_ARGS_H

#include "common/abi/ops.h"

typedef struct twk_general_extremum_needs {
    int cycles; /* that a term takes */
} twk_general_extremum_needs;

/* A twk_bigint, or for floats just its `estimate`. */
typedef struct twk_leader {
    double estimate;
    twk_u64 low;
    int is_set;
} twk_leader;

typedef struct twk_general_extremum_functions {
    void (*compare)(const twk_ops *ops, twk_leader *leader, const void *a, twk_i64 first, twk_i64 step, twk_i64 count);
    void (*store)(const twk_ops *ops, const twk_leader *leader, void *e, twk_i64 at);
} twk_general_extremum_functions;

#endif
