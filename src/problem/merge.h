/* Problems that differ only in lengths are merged into ranges, where those have far fewer buckets to tune. */
#ifndef TWI_PROBLEM_MERGE_H
#define TWI_PROBLEM_MERGE_H

#include "problem/problem.h"

/* Only problems with the same tag are merged. A problem with ranges replaces the first of those that it stands for, in
 * that one's memory, and the others are marked as absorbed. A failure changes nothing. */
tw_status twi_merge_problems(tw_problem *const *problems, const uint64_t *tags, size_t count, bool *absorbed);

#endif
