/* The arithmetic of each accumulator type, under one name. 32-bit integers wrap. */
#ifndef TWK_COMMON_ACCUMULATOR_H
#define TWK_COMMON_ACCUMULATOR_H

#include "common/bigint.h"

TWK_FN float twk_add(float a, float b) { return a + b; }
TWK_FN double twk_add(double a, double b) { return a + b; }
TWK_FN twk_u32 twk_add(twk_u32 a, twk_u32 b) { return a + b; }
TWK_FN twk_i32 twk_add(twk_i32 a, twk_i32 b) { return (twk_i32)((twk_u32)a + (twk_u32)b); }
TWK_FN twk_c64 twk_add(twk_c64 a, twk_c64 b) { return twk_add_c64(a, b); }
TWK_FN twk_c128 twk_add(twk_c128 a, twk_c128 b) { return twk_add_c128(a, b); }
TWK_FN twk_bigint twk_add(twk_bigint a, twk_bigint b) { return twk_add_bigint(a, b); }

/* a * b + c */
TWK_FN float twk_mad(float a, float b, float c) { return twk_mad_f32(a, b, c); }
TWK_FN double twk_mad(double a, double b, double c) { return twk_mad_f64(a, b, c); }
TWK_FN twk_i32 twk_mad(twk_i32 a, twk_i32 b, twk_i32 c) { return twk_add((twk_i32)((twk_u32)a * (twk_u32)b), c); }
TWK_FN twk_c64 twk_mad(twk_c64 a, twk_c64 b, twk_c64 c) { return twk_mad_c64(a, b, c); }
TWK_FN twk_c128 twk_mad(twk_c128 a, twk_c128 b, twk_c128 c) { return twk_mad_c128(a, b, c); }
TWK_FN twk_bigint twk_mad(twk_bigint a, twk_bigint b, twk_bigint c) { return twk_mad_bigint(a, b, c); }

#endif
