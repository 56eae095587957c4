/* Runs a grouped contraction on the CPU, product by product. */
#ifndef TWI_LAUNCH_GROUPED_H
#define TWI_LAUNCH_GROUPED_H

#include "rank/rank.h"

/* It stands in for the state of the step's family. */
typedef struct twi_grouped_state {
    twi_request request; /* with the workspace that the step has */
    const tw_instance *instance;
    twi_choice choice;
    twi_folded folded;
} twi_grouped_state;

void twi_prepare_groups(const twi_request *request, const twi_step *step, twi_grouped_state *state);

/* The call's offsets or sizes have been checked. */
tw_status twi_run_groups(const void *state, const twi_call *call);

#endif
