/* Grouped contractions: one matrix product for each index of a mode, each of its own size. */
#ifndef TWI_PROBLEM_GROUPED_H
#define TWI_PROBLEM_GROUPED_H

#include <tilewright/plan.h>

#include "problem/problem.h"

/* A block of a GPU kernel reads all the offsets to find its work. */
enum { TWI_MAX_OFFSETS = 1 << 16 };

/* Fills in the `groups` of a problem that has its tensors, or says why they are not those of a grouped one. */
tw_status twi_find_groups(tw_problem *problem, uint64_t flags);

/* The share of the group mode's length that the work, and each tensor's bytes, can come to. */
double twi_groups_share_of_work(const tw_problem *problem);
double twi_groups_share_of_tensor(const tw_problem *problem, int tensor);

/* Refuses a run whose offsets, ids, or sizes and pointers, do not suit the problem. They must be in host memory. */
tw_status twi_check_groups(const tw_problem *problem, const tw_run_args *args);

/* The plain problem that is one product of a problem with arrays of pointers. */
void twi_product_problem(const tw_problem *problem, const int32_t sizes[3], tw_problem *product);

#endif
