/* Linear problems: those with scales, a gate or ids. */
#ifndef TWI_PROBLEM_LINEAR_H
#define TWI_PROBLEM_LINEAR_H

#include "problem/problem.h"

/* Fills in the `linear` of a problem that has its tensors and ops, or says why they do not suit. */
tw_status twi_find_linear(tw_problem *problem);

/* A linear contraction's default compute type, or why it cannot have the one that is `given`. */
tw_dtype twi_linear_compute(const tw_problem *problem);
tw_status twi_check_linear_compute(const tw_problem *problem);

/* Refuses a run with an id that is neither -1 nor a group's. They must be in host memory. */
tw_status twi_check_ids(const tw_problem *problem, const void *ids);

#endif
