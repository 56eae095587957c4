/* Which element of D = A * B + C each lane holds. This is written apart from the generator's lane maps, and a test
 * compares it with AMD's tables. */
#ifndef TWE_LAYOUTS_H
#define TWE_LAYOUTS_H

#include "arch.h"
#include "formats.h"

typedef struct twe_shape {
    twe_family family;
    int size; /* M and N */
    int k;
    twe_format input, accumulator;
} twe_shape;

/* Lane l holds a part of row l % size of A, and of column l % size of B and of D. */

int twe_inputs_per_lane(const twe_shape *shape);
int twe_input_k(const twe_shape *shape, int lane, int index);

int twe_results_per_lane(const twe_shape *shape);
int twe_result_row(const twe_shape *shape, int lane, int index);

#endif
