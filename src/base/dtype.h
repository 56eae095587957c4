/* Facts about element types. */
#ifndef TWI_BASE_DTYPE_H
#define TWI_BASE_DTYPE_H

#include <tilewright/base.h>

#include "common/abi/dtypes.h"

#define TWI_BIGINT ((tw_dtype)TWK_BIGINT) /* the arithmetic of integers that outgrow i32 and f64 */

typedef struct twi_dtype_row {
    int bits;
    enum { TWI_FLOAT = 1, TWI_INTEGER, TWI_COMPLEX } kind;
    int digits;     /* of its significand, in binary */
    double largest; /* finite value */
    int accumulator, real_part;
    const char *names[5]; /* its own, then aliases */
} twi_dtype_row;

/* By type. The row of 0, an absent tensor's type, is empty. */
extern const twi_dtype_row twi_dtypes[TWK_DTYPES];

static inline bool twi_is_complex(tw_dtype dtype) { return twi_dtypes[dtype].kind == TWI_COMPLEX; }
static inline bool twi_is_integer(tw_dtype dtype) { return twi_dtypes[dtype].kind == TWI_INTEGER; }
static inline bool twi_is_byte_float(tw_dtype dtype) { return twi_dtypes[dtype].bits == 8 && !twi_is_integer(dtype); }

/* Whether only a quantised tensor, or its scales or zero points, can have it. */
static inline bool twi_is_only_quantized(tw_dtype dtype) { return dtype >= TW_U8 && dtype <= TW_E8M0; }

/* Whether it has values that f32, or a pair of them, cannot hold. */
static inline bool twi_needs_f64(tw_dtype dtype) { return twi_dtypes[dtype].digits > twi_dtypes[TW_F32].digits; }

/* How a compute type is kept in memory. */
static inline tw_dtype twi_storage(tw_dtype compute) { return compute == TW_TF32 ? TW_F32 : compute; }

/* The type of a complex type's parts; any other type itself. */
static inline tw_dtype twi_real_part(tw_dtype dtype) { return (tw_dtype)twi_dtypes[dtype].real_part; }

/* What products of this type are summed in: f32, f64, i32, c64 or c128. */
static inline tw_dtype twi_accumulator(tw_dtype dtype) { return (tw_dtype)twi_dtypes[dtype].accumulator; }

/* The whole bytes that this many elements take. */
static inline int64_t twi_bytes_of(tw_dtype dtype, int64_t elements) {
    const int bits = twi_dtypes[dtype].bits;
    return bits >= 8 ? elements * (bits / 8) : (elements * bits + 7) / 8;
}

/* The alignment that any pointer to this type has: its size, or that of a complex type's parts. */
static inline size_t twi_natural_alignment(tw_dtype dtype) { return (size_t)twi_bytes_of(twi_real_part(dtype), 1); }

/* A type that holds every value of both. */
tw_dtype twi_common_dtype(tw_dtype a, tw_dtype b);

#endif
