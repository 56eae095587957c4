/* Modes that are ranges, and the buckets at which such a problem is planned and tuned. */
#ifndef TWI_PROBLEM_RANGES_H
#define TWI_PROBLEM_RANGES_H

#include "problem/problem.h"

/* Where the usual steps would give more, longer ones are taken. */
enum { TWI_MOST_BUCKETS = 256 };

/* One for each of a problem's ranges. */
typedef struct twi_lengths {
    int64_t of[TW_MAX_RANGES];
} twi_lengths;

/* The first bucket. A problem with no range has only this one. */
twi_lengths twi_longest(const tw_problem *problem);

/* `problem` itself if these are its longest, and otherwise a copy with these lengths, in `scratch`. */
const tw_problem *twi_at_lengths(const tw_problem *problem, const twi_lengths *lengths, tw_problem *scratch);

/* The length that one range has in the bucket below `length`, or -1 if there is none. */
int64_t twi_length_below(const tw_problem *problem, int range, int64_t length);

/* Moves on to the next bucket, with the last range falling fastest. False after the last. */
bool twi_next_bucket(const tw_problem *problem, twi_lengths *lengths);

/* The buckets that one range has with the usual steps. */
int twi_usual_buckets(int64_t shortest, int64_t longest);

#endif
