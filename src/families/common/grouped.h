/* Makes the structs of common/grouped.h, and counts strips for grids and cost models. */
#ifndef TWI_FAMILIES_COMMON_GROUPED_H
#define TWI_FAMILIES_COMMON_GROUPED_H

#include "common/grouped.h"
#include "fold/grouped.h"

/* The pointer is left for each run to fill in. A ragged K has one strip for each group, whatever `strip` is. */
twk_offsets twi_describe_offsets(const twi_folded *folded, int64_t strip);
twk_tail twi_describe_tail(const twi_folded *folded);

/* The most strips that any offsets can give. With arrays of pointers, each product counts as one. */
int64_t twi_most_strips(const twi_folded *folded, int64_t strip);

/* How many to expect, when each row goes to a group at random. */
double twi_likely_strips(const twi_folded *folded, int64_t strip);

/* The bytes of all the tensors, without the matrices of groups that are then likely to be empty. */
double twi_likely_bytes(const twi_folded *folded);

#endif
