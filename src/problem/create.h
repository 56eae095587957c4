/* What the constructors and the parser share. */
#ifndef TWI_PROBLEM_CREATE_H
#define TWI_PROBLEM_CREATE_H

#include "problem/problem.h"

/* A description in this release's structs, not yet checked beyond each tensor's rank. */
typedef struct twi_draft {
    tw_op op;
    tw_dtype compute;
    const char *element_op, *gate;
    uint64_t flags;
    bool present[TWK_OPERANDS];
    tw_tensor_desc tensor[TWK_OPERANDS];
    int32_t labels[TWK_OPERANDS][TW_MAX_RANK]; /* room for a constructor that makes them up */
} twi_draft;

tw_status twi_read_draft(const tw_problem_desc *desc, twi_draft *draft);

/* Labels a tensor with the letters among `length` bytes, and sets its rank. */
tw_status twi_label_tensor(twi_draft *draft, int tensor, const char *letters, size_t length);

/* Labels A, B and E from "mk,kn->mn", and sets their ranks. */
tw_status twi_label_from_spec(twi_draft *draft, const char *spec);

/* The axis of E that a gate halves, or -1: that of the last mode of B which E has and A lacks. */
int twi_gated_axis(const twi_draft *draft);

tw_status twi_create_from_draft(const twi_draft *draft, tw_problem **problem);

#endif
