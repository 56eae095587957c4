/* Split-K: how K is divided, and the workspace that common/split_k.h then uses. */
#ifndef TWI_FAMILIES_COMMON_SPLIT_K_H
#define TWI_FAMILIES_COMMON_SPLIT_K_H

#include <stddef.h>

#include "base/arith.h"

/* None is empty, and only the last may be shorter than `length`. */
typedef struct twi_slices {
    int64_t count, length;
} twi_slices;

/* Divides a positive `k`, in any unit, into at most `wanted` slices of whole granules, and at least one. */
static inline twi_slices twi_split_k(int64_t k, int64_t wanted, int64_t granule) {
    const int64_t length = twi_round_up(twi_ceil_div(k, twi_max(wanted, 1)), granule);
    return (twi_slices){twi_ceil_div(k, length), length};
}

/* One slice needs none. SIZE_MAX stands for more than can be counted. */
static inline size_t twi_split_k_workspace(int64_t slices, int64_t tiles, int64_t tile_bytes) {
    size_t bytes = 0;
    if (slices == 1) return 0;
    return __builtin_mul_overflow(tiles, tile_bytes, &bytes) || __builtin_mul_overflow(bytes, slices, &bytes) ? SIZE_MAX
                                                                                                              : bytes;
}

#endif
