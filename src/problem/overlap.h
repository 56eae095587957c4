/* Whether tensors share memory, decided by element, so that views that only interleave are let through. */
#ifndef TWI_PROBLEM_OVERLAP_H
#define TWI_PROBLEM_OVERLAP_H

#include "problem/problem.h"

/* Refuses an E in which two elements have one address. */
tw_status twi_check_output_distinct(const tw_problem *problem);

/* Refuses a tensor that shares memory with an output, unless it may be and is E. `distance` is between the pointers. */
tw_status twi_check_apart(const tw_problem *problem, int output, int tensor, int64_t distance);

#endif
