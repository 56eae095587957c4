/* What the parts of a route share as they rewrite its main step. */
#ifndef TWI_ROUTE_BUILDER_H
#define TWI_ROUTE_BUILDER_H

#include "route/route.h"

/* Each part rewrites the main step and adds steps just before and just after it, so later parts nest inside. */
static inline twi_step *twi_main_step(twi_route *route) { return &route->steps[route->main]; }

/* Makes the problem itself the main step, and the only one. */
void twi_start_route(twi_route *route, const twi_folded *folded);

/* Each adds a step with no tensors and a factor of 1. Adding one before moves the main step. */
twi_step *twi_add_before(twi_route *route, tw_op op);
twi_step *twi_add_after(twi_route *route, tw_op op);

/* Makes tensor `from` of one step, with its type, alignment and conjugation, tensor `to` of another. */
void twi_pass_tensor(twi_step *step, int to, const twi_step *source, int from);

/* Makes a step's tensor a new one in the workspace. False if it is too large. */
bool twi_make_scratch(twi_route *route, twi_step *step, int tensor, tw_dtype dtype, int64_t elements);

/* Makes B the number 1, so that the step sums A. */
void twi_multiply_by_one(twi_step *step, tw_dtype dtype);

/* Takes away the Ds and all of the epilogue but alpha. */
void twi_drop_epilogue(twi_step *step);

/* Gives a step its modes, once its tensors and ops are set. `modes` may be its own. */
void twi_finish_step(twi_step *step, const twi_mode *modes, int count);

/* twi_swap_inputs, for a step. */
void twi_swap_step(twi_step *step);

/* Sends a complex product to the workspace, from where an elementwise step for each D brings it to E. */
bool twi_split_off_epilogue(twi_route *route);

bool twi_can_go_by_parts(const twi_folded *folded);
bool twi_go_by_parts(twi_route *route);
bool twi_can_be_map(const twi_folded *folded);
bool twi_make_map(twi_route *route);
bool twi_can_sum_first(const twi_folded *folded);
bool twi_sum_first(twi_route *route);
bool twi_can_be_real(const twi_folded *folded);
bool twi_make_real(twi_route *route);
bool twi_can_split_sum(const twi_folded *folded);
bool twi_split_sum(twi_route *route);

/* Those of TWI_PACK_A, TWI_PACK_B and TWI_STAGE_E that could let a faster instance in. */
unsigned twi_useful_repacks(const twi_folded *folded, twi_backend_kind backend);
bool twi_repack(twi_route *route, unsigned parts);

bool twi_can_be_linear(const twi_folded *folded);
bool twi_make_linear(twi_route *route);

/* The repacks of a linear problem. */
unsigned twi_useful_linear_repacks(const twi_folded *folded);
bool twi_repack_linear(twi_route *route, unsigned parts);

#endif
