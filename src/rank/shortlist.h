/* A quick ranking asks a family's cost model about only the instances whose tiles suit the problem best. */
#ifndef TWI_RANK_SHORTLIST_H
#define TWI_RANK_SHORTLIST_H

#include "registry/registry.h"

enum { TWI_LONGEST_SHORTLIST = 256 };

typedef struct twi_shortlist {
    int count;
    const tw_instance *instances[TWI_LONGEST_SHORTLIST];
    float seconds[TWI_LONGEST_SHORTLIST]; /* rough, and comparable only with each other */
} twi_shortlist;

/* Lists those that may serve a GPU's contraction among the instances from `first` on that have its family, and returns
 * the first instance that it did not look at. */
const tw_instance *twi_start_shortlist(twi_shortlist *list, const tw_instance *first, const tw_instance *end,
                                       const twi_folded *folded, const twi_target *target);

/* Takes the most promising instance out of a list that is not empty. */
const tw_instance *twi_take_from_shortlist(twi_shortlist *list);

/* For its products at the rate of a large one, which few kernels beat. */
double twi_least_math_seconds(const twi_folded *folded, const twi_target *target);

#endif
