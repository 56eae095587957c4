/* Conversions between f32 and each narrower type, which is held as its bits. They round to nearest even and keep NaN.
 * i8 and 8-bit floats saturate, though e5m2 keeps an infinity. i32 and i64 wrap. NaN as an integer is 0. */
#ifndef TWK_COMMON_FORMATS_H
#define TWK_COMMON_FORMATS_H

#include "common/math/basic.h"

/* The magnitude of a float with `mantissa` bits and this bias. It knows nothing of infinity or NaN. */
TWK_FN float twk_widen(twk_u32 magnitude, twk_u32 mantissa, twk_u32 bias) {
    const twk_u32 normal = (magnitude << (23 - mantissa)) + ((127 - bias) << 23);
    const float subnormal = twk_f32_from_bits(normal + (1U << 23)) - twk_f32_from_bits((128 - bias) << 23);
    return magnitude >> mantissa ? twk_f32_from_bits(normal) : subnormal;
}

/* The bits of |x| in such a float, or `largest` if that is less. */
TWK_FN twk_u32 twk_narrow(float x, twk_u32 mantissa, twk_u32 bias, twk_u32 largest) {
    const twk_u32 bits = twk_f32_bits(x) & 0x7fffffffU;
    const twk_u32 dropped = 23 - mantissa;
    const twk_u32 rounder = (151 - bias - mantissa) << 23; /* its last place is the narrow type's smallest value */
    const twk_u32 subnormal = twk_f32_bits(twk_f32_from_bits(bits) + twk_f32_from_bits(rounder)) - rounder;
    const twk_u32 normal = (bits - ((127 - bias) << 23) + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
    return twk_min_u32(bits < (128 - bias) << 23 ? subnormal : normal, largest);
}

TWK_FN float twk_with_sign(float magnitude, twk_u32 sign_bit) {
    return twk_f32_from_bits(twk_f32_bits(magnitude) | sign_bit << 31);
}

/* f16 */

#if defined(TWK_CUDA)
TWK_FN float twk_f16_to_f32(twk_u16 bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}
TWK_FN twk_u16 twk_f32_to_f16(float x) {
    twk_u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}
#elif defined(TWK_AMD)
TWK_FN float twk_f16_to_f32(twk_u16 bits) { return (float)__builtin_bit_cast(_Float16, bits); }
TWK_FN twk_u16 twk_f32_to_f16(float x) { return __builtin_bit_cast(twk_u16, (_Float16)x); }
#else
TWK_FN float twk_f16_to_f32(twk_u16 bits) {
    const twk_u32 magnitude = bits & 0x7fffU;
    const float not_finite = twk_f32_from_bits(0x7f800000U | magnitude << 13);
    return twk_with_sign(magnitude >= 0x7c00U ? not_finite : twk_widen(magnitude, 10, 15), (twk_u32)bits >> 15);
}
TWK_FN twk_u16 twk_f32_to_f16(float x) {
    return (twk_u16)(x != x ? 0x7fffU : twk_narrow(x, 10, 15, 0x7c00U) | (twk_f32_bits(x) >> 16 & 0x8000U));
}
#endif

/* bf16 */

TWK_FN float twk_bf16_to_f32(twk_u16 bits) { return twk_f32_from_bits((twk_u32)bits << 16); }

TWK_FN twk_u16 twk_f32_to_bf16(float x) {
#if defined(TWK_CUDA)
    twk_u16 bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
#elif defined(TWK_AMD) && defined(__gfx950__)
    return __builtin_bit_cast(twk_u16, (__bf16)x);
#else
    const twk_u32 bits = twk_f32_bits(x);
    return (twk_u16)(x != x ? 0x7fffU : (bits + 0x7fffU + (bits >> 16 & 1)) >> 16);
#endif
}

/* Two values in a word, the first in its low half. */

#ifdef TWK_CUDA
TWK_FN twk_u32 twk_pack_f16(float low, float high) {
    twk_u32 bits;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    return bits;
}
TWK_FN twk_u32 twk_pack_bf16(float low, float high) {
    twk_u32 bits;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    return bits;
}
#else
TWK_FN twk_u32 twk_pack_f16(float low, float high) { return twk_f32_to_f16(low) | (twk_u32)twk_f32_to_f16(high) << 16; }
TWK_FN twk_u32 twk_pack_bf16(float low, float high) {
    return twk_f32_to_bf16(low) | (twk_u32)twk_f32_to_bf16(high) << 16;
}
#endif

/* OCP 8-bit floats */

/* In e5m2 the code of infinity follows that of the largest finite value. */
TWK_FN twk_u32 twk_is_infinite(float x) { return (twk_f32_bits(x) & 0x7fffffffU) == 0x7f800000U; }

TWK_FN float twk_e5m2_to_f32(twk_u8 bits) { return twk_f16_to_f32((twk_u16)(bits << 8)); }

#if defined(TWK_CUDA) && __CUDA_ARCH__ >= 890
TWK_FN float twk_e4m3_to_f32(twk_u8 bits) {
    twk_u32 halves;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"((twk_u16)bits));
    return twk_f16_to_f32((twk_u16)halves);
}
TWK_FN twk_u16 twk_pack_e4m3(float low, float high) {
    twk_u16 bits;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(high), "f"(low));
    return bits;
}
TWK_FN twk_u16 twk_pack_e5m2(float low, float high) {
    twk_u16 bits;
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(high), "f"(low));
    return (twk_u16)(bits + twk_is_infinite(low) + (twk_is_infinite(high) << 8));
}
TWK_FN twk_u8 twk_f32_to_e4m3(float x) { return (twk_u8)twk_pack_e4m3(x, 0); }
TWK_FN twk_u8 twk_f32_to_e5m2(float x) { return (twk_u8)twk_pack_e5m2(x, 0); }
#else
TWK_FN float twk_e4m3_to_f32(twk_u8 bits) {
    const twk_u32 magnitude = bits & 0x7fU;
    return twk_with_sign(magnitude == 0x7fU ? (float)twk_nan() : twk_widen(magnitude, 3, 7), (twk_u32)bits >> 7);
}
TWK_FN twk_u8 twk_f32_to_e4m3(float x) {
    return (twk_u8)(x != x ? 0x7fU : twk_narrow(x, 3, 7, 0x7eU) | (twk_f32_bits(x) >> 24 & 0x80U));
}
TWK_FN twk_u8 twk_f32_to_e5m2(float x) {
    return (twk_u8)(x != x ? 0x7fU
                           : twk_narrow(x, 2, 15, 0x7bU + twk_is_infinite(x)) | (twk_f32_bits(x) >> 24 & 0x80U));
}
TWK_FN twk_u16 twk_pack_e4m3(float low, float high) {
    return (twk_u16)(twk_f32_to_e4m3(low) | twk_f32_to_e4m3(high) << 8);
}
TWK_FN twk_u16 twk_pack_e5m2(float low, float high) {
    return (twk_u16)(twk_f32_to_e5m2(low) | twk_f32_to_e5m2(high) << 8);
}
#endif

/* FNUZ 8-bit floats, whose NaN has the bits of -0 */

/* An NVIDIA GPU multiplies subnormals at full speed, so there one product corrects the exponent of every value. */
TWK_FN float twk_fnuz_to_f32(twk_u32 bits, twk_u32 mantissa, twk_u32 bias) {
#if defined(TWK_CUDA)
    const twk_u32 placed = (twk_u32)(twk_i8)bits << (23 - mantissa) & (0x80000000U | 0x7fU << (23 - mantissa));
    const float x = twk_f32_from_bits(placed) * twk_f32_from_bits((254 - bias) << 23);
#else
    const float x = twk_with_sign(twk_widen(bits & 0x7fU, mantissa, bias), bits >> 7);
#endif
    return bits == 0x80U ? (float)twk_nan() : x;
}

TWK_FN twk_u8 twk_f32_to_fnuz(float x, twk_u32 mantissa, twk_u32 bias) {
    const twk_u32 magnitude = twk_narrow(x, mantissa, bias, 0x7fU);
    const twk_u32 sign = magnitude ? twk_f32_bits(x) >> 24 & 0x80U : 0;
    return (twk_u8)(x != x ? 0x80U : magnitude | sign);
}

#if defined(TWK_AMD) && defined(__gfx942__)
TWK_FN float twk_e4m3fnuz_to_f32(twk_u8 bits) { return __builtin_amdgcn_cvt_f32_fp8(bits, 0); }
TWK_FN float twk_e5m2fnuz_to_f32(twk_u8 bits) { return __builtin_amdgcn_cvt_f32_bf8(bits, 0); }
TWK_FN twk_u8 twk_f32_to_e4m3fnuz(float x) {
    return (twk_u8)__builtin_amdgcn_cvt_pk_fp8_f32(twk_clamp_f32(x, -240, 240), 0, 0, false);
}
TWK_FN twk_u8 twk_f32_to_e5m2fnuz(float x) {
    return (twk_u8)__builtin_amdgcn_cvt_pk_bf8_f32(twk_clamp_f32(x, -57344, 57344), 0, 0, false);
}
#else
TWK_FN float twk_e4m3fnuz_to_f32(twk_u8 bits) { return twk_fnuz_to_f32(bits, 3, 8); }
TWK_FN float twk_e5m2fnuz_to_f32(twk_u8 bits) { return twk_fnuz_to_f32(bits, 2, 16); }
TWK_FN twk_u8 twk_f32_to_e4m3fnuz(float x) { return twk_f32_to_fnuz(x, 3, 8); }
TWK_FN twk_u8 twk_f32_to_e5m2fnuz(float x) { return twk_f32_to_fnuz(x, 2, 16); }
#endif

/* Integers */

TWK_FN twk_i8 twk_i32_to_i8(twk_i32 x) { return (twk_i8)twk_min_i32(twk_max_i32(x, -128), 127); }

/* An infinity has no low bits, and becomes the limit on its side. */
TWK_FN twk_i32 twk_f64_to_i32(double x) {
    const double whole = twk_rint_f64(x), low = whole - 0x1p32 * twk_floor_f64(whole * 0x1p-32);
    return (twk_i32)(twk_u32)(low == low ? low : x > 0 ? 0x1p31 - 1 : x < 0 ? 0x1p31 : 0);
}

TWK_FN twk_i64 twk_f64_to_i64(double x) {
    const double whole = twk_rint_f64(x), low = whole - 0x1p64 * twk_rint_f64(whole * 0x1p-64);
    if (low < 0x1p63) return (twk_i64)low;
    return (twk_i64)(x == x ? (1ULL << 63) - (low != low && x > 0) : 0);
}

TWK_FN twk_i32 twk_f32_to_i32(float x) {
    const float whole = twk_rint_f32(twk_fabs_f32(x)), low = whole - 0x1p32F * twk_floor_f32(whole * 0x1p-32F);
    const twk_u32 magnitude = low == low ? (twk_u32)low : x == x ? 0x7fffffffU + (x < 0) : 0;
    return (twk_i32)(x < 0 ? 0 - magnitude : magnitude);
}

#ifdef TWK_CUDA
TWK_FN twk_i8 twk_f32_to_i8(float x) { return twk_i32_to_i8(__float2int_rn(x)); }
#else
TWK_FN twk_i8 twk_f32_to_i8(float x) { return (twk_i8)(twk_i32)twk_rint_f32(twk_clamp_f32(x == x ? x : 0, -128, 127)); }
#endif

/* Rounds to odd, so that a second rounding, to a type narrower than f32, gives what a single one would. */
TWK_FN float twk_f64_to_odd_f32(double x) {
    const float nearest = (float)x;
    const twk_u32 toward_zero = twk_f32_bits(nearest) - (twk_fabs_f64(nearest) > twk_fabs_f64(x));
    return twk_f32_from_bits(toward_zero | ((double)nearest != x));
}

#endif
