/* A problem like another, but for its tensors' lengths and strides. */
#ifndef TWI_PROBLEM_LAYOUT_H
#define TWI_PROBLEM_LAYOUT_H

#include "problem/problem.h"

/* One for each mode of the tensor in the other problem. Null strides mean packed. */
typedef struct twi_layout {
    const int64_t *lengths, *strides;
} twi_layout;

/* Checks it as tw_problem_create does. A length of 1 in any input is broadcast. */
tw_status twi_lay_out(const tw_problem *like, const twi_layout layouts[TWK_TENSORS], tw_problem *problem);

#endif
