/* Facts about element types. */
#ifndef TWI_BASE_DTYPE_H
#define TWI_BASE_DTYPE_H

#include <tilewright/base.h>

static inline bool twi_is_complex(tw_dtype dtype) { return dtype == TW_C64 || dtype == TW_C128; }
static inline bool twi_is_integer(tw_dtype dtype) { return dtype == TW_I8 || dtype == TW_I32; }

/* Whether it has values that f32, or a pair of them, cannot hold. */
static inline bool twi_needs_f64(tw_dtype dtype) { return dtype == TW_F64 || dtype == TW_C128 || dtype == TW_I32; }

/* How a compute type is kept in memory. */
static inline tw_dtype twi_storage(tw_dtype compute) { return compute == TW_TF32 ? TW_F32 : compute; }

/* The type of a complex type's parts; any other type itself. */
tw_dtype twi_real_part(tw_dtype dtype);

/* What products of this type are summed in: f32, f64, i32, c64 or c128. */
tw_dtype twi_accumulator(tw_dtype dtype);

/* A type that holds every value of both. */
tw_dtype twi_common_dtype(tw_dtype a, tw_dtype b);

/* The alignment that any pointer to this type has: its size, or that of a complex type's parts. */
size_t twi_natural_alignment(tw_dtype dtype);

#endif
