/* Loads, stores and rounding for a type that is known at run time; a constant `dtype` compiles to just its own case.
 * An index counts elements. Each value is rounded once. common/formats.h has the conversions for each type. */
#ifndef TWK_COMMON_CONVERT_H
#define TWK_COMMON_CONVERT_H

#include "common/formats.h"

TWK_FN int twk_dtype_log2_bits(int dtype) { return (int)(TWK_DTYPE_SIZES >> 3 * dtype & 7); }
TWK_FN int twk_dtype_log2_bytes(int dtype) { return twk_dtype_log2_bits(dtype) - 3; }
TWK_FN int twk_dtype_bytes(int dtype) { return 1 << twk_dtype_log2_bytes(dtype); }
TWK_FN int twk_is_complex(int dtype) { return dtype == TWK_C64 || dtype == TWK_C128; }

/* The value in the low bits of `bits`, for a type of at most 4 bytes. Higher bits are ignored. */
TWK_FN float twk_decode(twk_u32 bits, int dtype) {
    switch (dtype) {
    case TWK_F16: return twk_f16_to_f32((twk_u16)bits);
    case TWK_BF16: return twk_bf16_to_f32((twk_u16)bits);
    case TWK_I8: return (float)(twk_i8)bits;
    case TWK_I32: return (float)(twk_i32)bits;
    case TWK_E4M3: return twk_e4m3_to_f32((twk_u8)bits);
    case TWK_E5M2: return twk_e5m2_to_f32((twk_u8)bits);
    case TWK_E4M3FNUZ: return twk_e4m3fnuz_to_f32((twk_u8)bits);
    case TWK_E5M2FNUZ: return twk_e5m2fnuz_to_f32((twk_u8)bits);
    default: return twk_f32_from_bits(bits);
    }
}

/* The bits of x as a type of at most 4 bytes. Higher bits are zero. */
TWK_FN twk_u32 twk_encode(float x, int dtype) {
    switch (dtype) {
    case TWK_F16: return twk_f32_to_f16(x);
    case TWK_BF16: return twk_f32_to_bf16(x);
    case TWK_I8: return (twk_u8)twk_f32_to_i8(x);
    case TWK_I32: return (twk_u32)twk_f32_to_i32(x);
    case TWK_E4M3: return twk_f32_to_e4m3(x);
    case TWK_E5M2: return twk_f32_to_e5m2(x);
    case TWK_E4M3FNUZ: return twk_f32_to_e4m3fnuz(x);
    case TWK_E5M2FNUZ: return twk_f32_to_e5m2fnuz(x);
    default: return twk_f32_bits(x);
    }
}

TWK_FN double twk_decode_f64(twk_u32 bits, int dtype) {
    return dtype == TWK_I32 ? (double)(twk_i32)bits : (double)twk_decode(bits, dtype);
}

TWK_FN twk_u32 twk_encode_f64(double x, int dtype) {
    if (dtype == TWK_I32) return (twk_u32)twk_f64_to_i32(x);
    return twk_encode(twk_dtype_bytes(dtype) < 4 ? twk_f64_to_odd_f32(x) : (float)x, dtype);
}

/* x as the nearest value of `dtype`, or of its parts. TF32 counts as f32. */
TWK_FN float twk_round_f32(float x, int dtype) { return twk_decode(twk_encode(x, dtype), dtype); }

TWK_FN double twk_round_f64(double x, int dtype) {
    return dtype == TWK_F64 || dtype == TWK_C128 ? x : twk_decode_f64(twk_encode_f64(x, dtype), dtype);
}

/* For a type of at most 4 bytes. */
TWK_FN twk_u32 twk_load_bits(const void *base, twk_i64 index, int dtype) {
    if (twk_dtype_bytes(dtype) == 1) return ((const twk_u8 *)base)[index];
    if (twk_dtype_bytes(dtype) == 2) return ((const twk_u16 *)base)[index];
    return ((const twk_any_u32 *)base)[index];
}

TWK_FN void twk_store_bits(void *base, twk_i64 index, int dtype, twk_u32 bits) {
    if (twk_dtype_bytes(dtype) == 1) ((twk_u8 *)base)[index] = (twk_u8)bits;
    else if (twk_dtype_bytes(dtype) == 2) ((twk_u16 *)base)[index] = (twk_u16)bits;
    else ((twk_any_u32 *)base)[index] = bits;
}

/* The f32 and f64 forms take any real type. */

TWK_FN float twk_load_f32(const void *base, twk_i64 index, int dtype) {
    if (dtype == TWK_F64) return (float)((const double *)base)[index];
    if (dtype == TWK_I64) return (float)((const twk_i64 *)base)[index];
    return twk_decode(twk_load_bits(base, index, dtype), dtype);
}

TWK_FN double twk_load_f64(const void *base, twk_i64 index, int dtype) {
    if (dtype == TWK_F64) return ((const double *)base)[index];
    if (dtype == TWK_I64) return (double)((const twk_i64 *)base)[index];
    return twk_decode_f64(twk_load_bits(base, index, dtype), dtype);
}

TWK_FN void twk_store_f32(void *base, twk_i64 index, int dtype, float x) {
    if (dtype == TWK_F64) ((double *)base)[index] = x;
    else if (dtype == TWK_I64) ((twk_i64 *)base)[index] = twk_f64_to_i64(x);
    else twk_store_bits(base, index, dtype, twk_encode(x, dtype));
}

TWK_FN void twk_store_f64(void *base, twk_i64 index, int dtype, double x) {
    if (dtype == TWK_F64) ((double *)base)[index] = x;
    else if (dtype == TWK_I64) ((twk_i64 *)base)[index] = twk_f64_to_i64(x);
    else twk_store_bits(base, index, dtype, twk_encode_f64(x, dtype));
}

/* For i8 or i32. */
TWK_FN twk_i32 twk_load_i32(const void *base, twk_i64 index, int dtype) {
    return dtype == TWK_I8 ? ((const twk_i8 *)base)[index] : ((const twk_i32 *)base)[index];
}

/* To any real type. */
TWK_FN void twk_store_i32(void *base, twk_i64 index, int dtype, twk_i32 x) {
    if (dtype == TWK_I32) ((twk_i32 *)base)[index] = x;
    else if (dtype == TWK_I8) ((twk_i8 *)base)[index] = twk_i32_to_i8(x);
    else twk_store_f64(base, index, dtype, x);
}

/* The complex forms take any type. A real one holds the real part. */

TWK_FN twk_c128 twk_load_c128(const void *base, twk_i64 index, int dtype) {
    if (dtype == TWK_C128) return ((const twk_c128 *)base)[index];
    if (dtype != TWK_C64) return twk_make_c128(twk_load_f64(base, index, dtype), 0);
    return twk_make_c128(((const float *)base)[2 * index], ((const float *)base)[2 * index + 1]);
}

TWK_FN twk_c64 twk_load_c64(const void *base, twk_i64 index, int dtype) {
    if (dtype == TWK_C64) return ((const twk_c64 *)base)[index];
    if (dtype != TWK_C128) return twk_make_c64(twk_load_f32(base, index, dtype), 0);
    return twk_make_c64((float)((const double *)base)[2 * index], (float)((const double *)base)[2 * index + 1]);
}

TWK_FN void twk_store_c128(void *base, twk_i64 index, int dtype, twk_c128 z) {
    if (dtype == TWK_C128) ((twk_c128 *)base)[index] = z;
    else if (dtype == TWK_C64) ((twk_c64 *)base)[index] = twk_make_c64((float)z.re, (float)z.im);
    else twk_store_f64(base, index, dtype, z.re);
}

TWK_FN void twk_store_c64(void *base, twk_i64 index, int dtype, twk_c64 z) {
    if (dtype == TWK_C64) ((twk_c64 *)base)[index] = z;
    else if (dtype == TWK_C128) ((twk_c128 *)base)[index] = twk_make_c128(z.re, z.im);
    else twk_store_f32(base, index, dtype, z.re);
}

#endif
