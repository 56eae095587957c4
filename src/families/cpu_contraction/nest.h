/* The loop nest that runs every CPU contraction. */
#ifndef TWI_FAMILIES_CPU_CONTRACTION_NEST_H
#define TWI_FAMILIES_CPU_CONTRACTION_NEST_H

#include "families/cpu_contraction/blocking.h"
#include "registry/family.h"

/* The batch's modes come after those of the three axes. */
enum { TWI_BATCH = TWI_CPU_AXES, TWI_CPU_GROUPS };

/* A plan's state. */
typedef struct twi_cpu_nest {
    const struct tw_instance *instance;
    twi_cpu_layout layout;
    twi_cpu_method method;
    twi_cpu_blocking blocking;
    bool has_plain_store, e_takes_results, batch_invariant;
    int d_count;
    int math; /* the type of the epilogue's arithmetic */
    twi_cpu_walk walk[TWI_CPU_AXES][TWK_TENSORS];
    twi_group group[TWI_CPU_GROUPS];
    twi_mode modes[TWI_MAX_FOLDED_MODES + TWI_CPU_AXES];
} twi_cpu_nest;

tw_status twi_cpu_run_nest(const void *state, const twi_call *call);

#endif
