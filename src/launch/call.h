/* From a step and the arguments of a run to what a family receives. */
#ifndef TWI_LAUNCH_CALL_H
#define TWI_LAUNCH_CALL_H

#include "problem/arguments.h"
#include "route/route.h"

/* What a step's call keeps from run to run. */
typedef struct twi_call_outline {
    twi_location operand[TWK_TENSORS];
    twi_factor factor;
    size_t workspace_offset;
    void *one; /* on the device */
    twi_call call;
} twi_call_outline;

/* Sets all but `one` and the call's back end and code. */
void twi_outline_call(const twi_step *step, size_t workspace_offset, twi_call_outline *outline);
void twi_fill_call(const twi_call_outline *outline, const twi_arguments *arguments, twi_call *call);

#endif
