/* Tables of hardware facts, as the generator writes them for every arch that it knows. */
#ifndef TWK_COMMON_ABI_HARDWARE_ROWS_H
#define TWK_COMMON_ABI_HARDWARE_ROWS_H

#include <stddef.h>

#include "common/abi/types.h"

/* The fields of tw_mma_info. The strings are arrays, so that loading the library has no pointers to relocate here. */
typedef struct twi_mma_row {
    char arch[12];
    char name[64];
    char kind[12];
    twk_i32 a, b, accumulator;
    twk_i32 m, n, k;
    twk_i32 lanes;
    twk_i32 flops_per_cycle;
} twi_mma_row;

extern const twi_mma_row twi_mma_rows[];
extern const size_t twi_mma_row_count;

#endif
