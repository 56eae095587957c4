#include "reference/numbers.h"

#include <math.h>

#include "base/dtype.h"

typedef struct small_float {
    int bits, mantissa_bits, bias;
    unsigned largest; /* the code of the largest finite value */
    unsigned nan;
    bool has_infinity; /* at the code after the largest */
} small_float;

static const small_float formats[] = {
    [TW_F16] = {16, 10, 15, 0x7bff, 0x7e00, true}, [TW_BF16] = {16, 7, 127, 0x7f7f, 0x7fc0, true},
    [TW_E4M3] = {8, 3, 7, 0x7e, 0x7f, false},      [TW_E5M2] = {8, 2, 15, 0x7b, 0x7f, true},
    [TW_E4M3FNUZ] = {8, 3, 8, 0x7f, 0x80, false},  [TW_E5M2FNUZ] = {8, 2, 16, 0x7f, 0x80, false},
    [TW_E2M1] = {4, 1, 1, 7, 0x10, false}, /* which has no NaN, and stores one as 0 */
};

static double decode(const small_float *format, unsigned code) {
    const unsigned sign = 1U << (format->bits - 1), magnitude = code & (sign - 1), hidden = 1U << format->mantissa_bits;
    if (code == format->nan || magnitude > format->largest + format->has_infinity) return NAN;
    const int exponent = (int)(magnitude >> format->mantissa_bits);
    const double value = magnitude > format->largest
                             ? INFINITY
                             : ldexp(magnitude % hidden + (exponent ? hidden : 0),
                                     (exponent ? exponent : 1) - format->bias - format->mantissa_bits);
    return code & sign ? -value : value;
}

static unsigned encode(const small_float *format, double value) {
    if (isnan(value)) return format->nan;
    const unsigned sign = 1U << (format->bits - 1), overflow = format->largest + (format->bits == 16);
    unsigned magnitude = format->largest + format->has_infinity;
    if (!isinf(value)) {
        const int exponent = fabs(value) < ldexp(1, 1 - format->bias) ? 1 - format->bias : ilogb(value);
        const double code = ldexp(exponent + format->bias - 1, format->mantissa_bits) +
                            nearbyint(ldexp(fabs(value), format->mantissa_bits - exponent));
        magnitude = code < overflow ? (unsigned)code : overflow;
    }
    const bool negative = signbit(value) && !(magnitude == 0 && format->nan == sign);
    return magnitude | (negative ? sign : 0);
}

static double load_real(tw_dtype dtype, const void *element) {
    switch (dtype) {
    case TW_F64: return *(const double *)element;
    case TW_F32: return *(const float *)element;
    case TW_I8: return *(const int8_t *)element;
    case TW_U8: return *(const uint8_t *)element;
    case TW_U4: return *(const uint8_t *)element & 15;
    case TW_E2M1: return decode(&formats[dtype], *(const uint8_t *)element & 15U);
    case TW_E8M0: return *(const uint8_t *)element == UINT8_MAX ? NAN : ldexp(1, *(const uint8_t *)element - 127);
    case TW_I32: return *(const int32_t *)element;
    case TW_I64: return (double)*(const int64_t *)element;
    case TW_F16:
    case TW_BF16: return decode(&formats[dtype], *(const uint16_t *)element);
    default: return decode(&formats[dtype], *(const uint8_t *)element);
    }
}

static double saturate(double value, double low, double high) {
    return isnan(value) ? 0 : fmin(fmax(nearbyint(value), low), high);
}

static int32_t wrap(double value) {
    if (!isfinite(value)) return (int32_t)saturate(value, INT32_MIN, INT32_MAX);
    return (int32_t)(uint32_t)(int64_t)fmod(nearbyint(value), 0x1p32);
}

static int64_t wrap_64(double value) {
    if (!isfinite(value)) return isnan(value) ? 0 : value > 0 ? INT64_MAX : INT64_MIN;
    return (int64_t)(uint64_t)(__int128_t)fmod(nearbyint(value), 0x1p64);
}

static void store_real(tw_dtype dtype, double value, void *element) {
    switch (dtype) {
    case TW_F64: *(double *)element = value; break;
    case TW_F32: *(float *)element = (float)value; break;
    case TW_I8: *(int8_t *)element = (int8_t)saturate(value, INT8_MIN, INT8_MAX); break;
    case TW_U8:
    case TW_U4: *(uint8_t *)element = (uint8_t)saturate(value, 0, twi_dtypes[dtype].largest); break;
    case TW_E2M1: *(uint8_t *)element = encode(&formats[dtype], value) & 15; break;
    case TW_E8M0: *(uint8_t *)element = isnan(value) ? UINT8_MAX : (uint8_t)saturate(log2(value) + 127, 0, 254); break;
    case TW_I32: *(int32_t *)element = wrap(value); break;
    case TW_I64: *(int64_t *)element = wrap_64(value); break;
    case TW_F16:
    case TW_BF16: *(uint16_t *)element = (uint16_t)encode(&formats[dtype], value); break;
    default: *(uint8_t *)element = (uint8_t)encode(&formats[dtype], value); break;
    }
}

tw_scalar twi_load_number(tw_dtype dtype, const void *element) {
    if (!twi_is_complex(dtype)) return (tw_scalar){load_real(dtype, element), 0};
    const tw_dtype part = twi_real_part(dtype);
    return (tw_scalar){load_real(part, element), load_real(part, (const char *)element + tw_dtype_size(part))};
}

void twi_store_number(tw_dtype dtype, tw_scalar value, void *element) {
    const tw_dtype part = twi_real_part(dtype);
    store_real(part, value.real, element);
    if (twi_is_complex(dtype)) store_real(part, value.imag, (char *)element + tw_dtype_size(part));
}

tw_scalar twi_load_at(tw_dtype dtype, const void *base, int64_t offset) {
    if (twi_dtypes[dtype].bits >= 8) return twi_load_number(dtype, (const char *)base + twi_bytes_of(dtype, offset));
    const unsigned code = ((const uint8_t *)base)[offset / 2] >> offset % 2 * 4 & 15U;
    return (tw_scalar){dtype == TW_U4 ? code : decode(&formats[dtype], code), 0};
}

void twi_store_at(tw_dtype dtype, tw_scalar value, void *base, int64_t offset) {
    if (twi_dtypes[dtype].bits >= 8) {
        twi_store_number(dtype, value, (char *)base + twi_bytes_of(dtype, offset));
        return;
    }
    _Alignas(double) uint8_t code[sizeof(tw_scalar)];
    uint8_t *byte = (uint8_t *)base + offset / 2;
    twi_store_number(dtype, value, code);
    *byte = (uint8_t)(offset % 2 ? (*byte & 15) | *code << 4 : (*byte & 0xf0) | *code);
}

tw_scalar twi_round_number(tw_dtype dtype, tw_scalar value) {
    union {
        double f64[2];
        float f32[2];
        int64_t i64;
        int32_t i32;
        uint16_t u16;
    } element = {0};
    twi_store_number(dtype, value, &element);
    return twi_load_number(dtype, &element);
}

double twi_unit_roundoff(tw_dtype dtype) {
    if (twi_is_integer(dtype)) return 0;
    return ldexp(dtype == TW_TF32 ? 2 : 1, -twi_dtypes[dtype].digits); /* tf32 may be cut, not rounded */
}
