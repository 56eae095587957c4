/* The offsets, or the pointers and sizes, of a testbed whose problem is grouped. */
#ifndef TWI_TUNE_GROUPED_H
#define TWI_TUNE_GROUPED_H

#include "tune/testbed.h"

/* Once the regions are made. Offsets for timing share out all the rows, a little unevenly. Those for checking leave
 * some groups empty, and a tail. Products with pointers of their own all have the largest size. */
tw_status twi_make_groups(twi_testbed *bed, bool for_timing);
void twi_release_groups(twi_testbed *bed);

/* Changes arguments that point to this set's tensors into those of the grouped problem. */
void twi_point_to_groups(twi_testbed *bed, int64_t set);

#endif
