/* The number formats of the matrix instructions. A double holds any of their values exactly. */
#ifndef TWE_FORMATS_H
#define TWE_FORMATS_H

/* TWE_FP8 and TWE_BF8 are FNUZ on CDNA3, and OCP elsewhere. */
typedef enum twe_format {
    TWE_F64,
    TWE_F32,
    TWE_XF32,
    TWE_F16,
    TWE_BF16,
    TWE_FP8,
    TWE_BF8,
    TWE_I8,
    TWE_U8,
    TWE_I32
} twe_format;

int twe_format_bytes(twe_format format);
void twe_decode(twe_format format, const void *elements, int count, double *values);

/* For the formats of accumulators. Floats round to nearest even, and integers wrap. */
void twe_encode(twe_format format, const double *values, int count, void *elements);

/* Zeroes the values that are denormal in `format`. */
void twe_flush_denormals(twe_format format, double *values, int count);

#endif
