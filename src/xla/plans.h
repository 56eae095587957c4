/* The plans of XLA's custom calls. A compiled program names a problem by its text, and so can be stored and loaded. */
#ifndef TWI_XLA_PLANS_H
#define TWI_XLA_PLANS_H

#include <tilewright/plan.h>

#include "xla/ffi.h"

/* Runs the problem on a device such as "cuda:0", and plans it first if it is new. `args` lacks the tensors, which are
 * `inputs` and `result`. */
tw_status twi_xla_run(const char *device, twi_xla_string problem, const twi_xla_buffers *inputs,
                      const twi_xla_buffer *result, tw_run_args *args);

#endif
