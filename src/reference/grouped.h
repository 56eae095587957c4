/* Which product of a contraction with offsets an element of E belongs to. */
#ifndef TWI_REFERENCE_GROUPED_H
#define TWI_REFERENCE_GROUPED_H

#include "reference/element.h"

enum { TWI_IN_TAIL = -1 };

/* Of an index along the ragged mode. In the tail, it is the count of groups. */
int64_t twi_reference_group_of(const twi_reference *reference, int64_t row);

/* Moves `offset` to the element's group, and leaves the group's number, or TWI_IN_TAIL, at TWK_OFFSETS. */
void twi_reference_find_group(const twi_reference *reference, int64_t element, int64_t offset[TWK_TENSORS]);

/* Returns how many terms that element's sum has, and moves `a` and `b` to the first. */
int64_t twi_reference_find_terms(const twi_reference *reference, const int64_t offset[TWK_TENSORS], int64_t *a,
                                 int64_t *b);

static inline bool twi_is_in_tail(const int64_t offset[TWK_TENSORS]) { return offset[TWK_OFFSETS] == TWI_IN_TAIL; }

#endif
