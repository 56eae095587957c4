/* Division by a number that the host knows in advance, as a multiplication and a shift (Granlund and Montgomery).
 * The host makes a divisor, and twk_divide in common/gpu.h uses it. */
#ifndef TWK_COMMON_ABI_DIVISOR_H
#define TWK_COMMON_ABI_DIVISOR_H

#include "common/abi/types.h"

/* For a value from 1 to 2^31, and dividends below 2^31. */
typedef struct twk_divisor {
    twk_u32 value, multiplier, shift;
} twk_divisor;

/* For a value from 1 to 2^63, and dividends below 2^63. */
typedef struct twk_divisor64 {
    twk_u64 value, multiplier, shift;
} twk_divisor64;

#if !defined(__CUDACC__) && !defined(__HIP__)
static inline twk_u32 twk_ceil_log2(twk_u64 value) { return value > 1 ? 64 - (twk_u32)__builtin_clzll(value - 1) : 0; }

static inline twk_divisor twk_make_divisor(twk_u32 value) {
    if (value <= 1) return (twk_divisor){value, 1, 0};
    const twk_u32 shift = twk_ceil_log2(value);
    const twk_divisor divisor = {value, (twk_u32)((((1ULL << shift) - value) << 32) / value + 1), shift};
    return divisor;
}

static inline twk_divisor64 twk_make_divisor64(twk_u64 value) {
    const twk_u32 shift = twk_ceil_log2(value);
    const twk_divisor64 divisor = {value, (twk_u64)(((__uint128_t)((1ULL << shift) - value) << 64) / value + 1), shift};
    return divisor;
}
#endif

#endif
