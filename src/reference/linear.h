/* One element of a linear problem's E, straight from the definition. */
#ifndef TWI_REFERENCE_LINEAR_H
#define TWI_REFERENCE_LINEAR_H

#include "reference/element.h"

/* An index along each of the problem's modes. With a gate, that along N counts E's columns. */
typedef struct twi_place {
    int64_t along[TWK_LINEAR_MODES];
} twi_place;

twi_place twi_place_of(const tw_problem *problem, int64_t element);

/* Of the element, or the block, that any operand has there. */
int64_t twi_offset_at(const tw_problem *problem, int operand, const twi_place *place);

/* How many terms are added into an element of a contraction's E. */
int64_t twi_count_slots(const tw_problem *problem);

/* Gives the place that slot and its group. False if it has none. */
bool twi_choose_slot(const twi_reference *reference, int64_t slot, twi_place *place);

/* Whether an element that has no group is left as it was. */
bool twi_is_kept(const twi_reference *reference, twi_place place);

/* The sums of the gate and of up or, with no gate, the one sum and 0. */
void twi_linear_sums(const twi_reference *reference, const twi_place *place, twi_sum sums[2]);

/* The slot's term, from those sums. `largest` is as for twi_reference_finish. */
double twi_linear_term(const twi_reference *reference, const twi_place *place, const double sums[2], double *largest);

/* A or B, with its zero point taken off and its scale applied. */
double twi_widened_at(const twi_reference *reference, int input, const twi_place *place);

#endif
