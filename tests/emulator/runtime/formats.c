#include "formats.h"

#include <float.h>
#include <math.h>

#include "wave.h"

typedef union word {
    uint32_t bits;
    float value;
} word;

int twe_format_bytes(twe_format format) {
    switch (format) {
    case TWE_F64: return 8;
    case TWE_F32:
    case TWE_XF32:
    case TWE_I32: return 4;
    case TWE_F16:
    case TWE_BF16: return 2;
    default: return 1;
    }
}

static double float8_value(unsigned bits, int mantissa_bits, bool fnuz) {
    const unsigned magnitude = bits & 0x7f, mantissa = magnitude & ((1U << mantissa_bits) - 1);
    const int exponent = (int)(magnitude >> mantissa_bits), bias = (1 << (6 - mantissa_bits)) - !fnuz;
    const double sign = bits & 0x80 ? -1 : 1;
    if (fnuz ? bits == 0x80 : magnitude == 0x7f) return NAN;
    if (!fnuz && mantissa_bits == 2 && exponent == 31) return mantissa ? NAN : sign * INFINITY;
    if (exponent == 0) return sign * ldexp(mantissa, 1 - bias - mantissa_bits);
    return sign * ldexp(mantissa + (1U << mantissa_bits), exponent - bias - mantissa_bits);
}

static const double *float8_table(twe_format format) {
    static double tables[2][2][256];
    const bool fnuz = twe_now.launch->arch->family == TWE_CDNA3;
    double *table = tables[fnuz][format == TWE_FP8];
    if (table[1] == 0)
        for (unsigned bits = 0; bits < 256; bits++) table[bits] = float8_value(bits, format == TWE_FP8 ? 3 : 2, fnuz);
    return table;
}

#define DECODE(type, expression)                          \
    for (int i = 0; i < count; i++) {                     \
        const type element = ((const type *)elements)[i]; \
        values[i] = (expression);                         \
    }                                                     \
    return

void twe_decode(twe_format format, const void *elements, int count, double *values) {
    const double *table = format == TWE_FP8 || format == TWE_BF8 ? float8_table(format) : NULL;
    switch (format) {
    case TWE_F64: DECODE(double, element);
    case TWE_F32: DECODE(float, element);
    case TWE_XF32: DECODE(uint32_t, (word){element >> 13 << 13}.value);
    case TWE_F16: DECODE(_Float16, (float)element);
    case TWE_BF16: DECODE(uint16_t, (word){(uint32_t)element << 16}.value);
    case TWE_FP8:
    case TWE_BF8: DECODE(uint8_t, table[element]);
    case TWE_I8: DECODE(int8_t, element);
    case TWE_U8: DECODE(uint8_t, element);
    case TWE_I32: DECODE(int32_t, element);
    }
}

#define ENCODE(type, through)                                                         \
    for (int i = 0; i < count; i++) ((type *)elements)[i] = (type)(through)values[i]; \
    return

void twe_encode(twe_format format, const double *values, int count, void *elements) {
    switch (format) {
    case TWE_F64: ENCODE(double, double);
    case TWE_F32: ENCODE(float, float);
    case TWE_F16: ENCODE(_Float16, float);
    case TWE_BF16: ENCODE(__bf16, float);
    case TWE_I32: ENCODE(uint32_t, int64_t);
    default: twe_fault("no instruction accumulates in format %d", format);
    }
}

void twe_flush_denormals(twe_format format, double *values, int count) {
    const double smallest = format == TWE_F16 ? 0x1p-14 : FLT_MIN;
    for (int i = 0; i < count; i++) values[i] = fabs(values[i]) < smallest ? copysign(0, values[i]) : values[i];
}
