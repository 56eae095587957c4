/* The types that a problem is worked in. They are chosen so that a result which E can hold is right. */
#ifndef TWI_PROBLEM_PRECISION_H
#define TWI_PROBLEM_PRECISION_H

#include "problem/problem.h"

/* What `compute` is when the caller does not say. It needs the problem's types and ops. */
tw_dtype twi_default_compute(const tw_problem *problem);

/* Sets `kernel_compute` and `math` of a problem that has been checked. A range counts at its longest. */
void twi_choose_precision(tw_problem *problem);

/* The arithmetic of a transpose from one type to another. */
tw_dtype twi_conversion_math(tw_dtype from, tw_dtype to);

#endif
