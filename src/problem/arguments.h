/* The arguments of one run, checked against its problem. Plans and the reference share this. */
#ifndef TWI_PROBLEM_ARGUMENTS_H
#define TWI_PROBLEM_ARGUMENTS_H

#include <tilewright/plan.h>

#include "problem/problem.h"

typedef struct twi_arguments {
    tw_run_args given;
    const tw_problem *problem;               /* at the run's length */
    bool empty;                              /* E has no elements, and nothing after this is set */
    void *tensor[TWK_OPERANDS];              /* null for one that is not read */
    size_t alignment;                        /* of all the pointers, up to 16 */
    tw_scalar alpha, beta, a_scale, b_scale; /* 1 for one that no built-in op uses */
} twi_arguments;

/* `scratch` holds the problem at the run's length, if that needs a copy. */
tw_status twi_read_arguments(const tw_problem *problem, const tw_run_args *args, tw_problem *scratch,
                             twi_arguments *arguments);

/* The values of an op's scalars: the run's, or else its defaults. A built-in op has none. */
void twi_yaml_scalars(const twi_arguments *arguments, int op, double values[TWK_MAX_SCALARS]);

#endif
