/* The version, errors, element types and limits. */
#ifndef TILEWRIGHT_BASE_H
#define TILEWRIGHT_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TW_VERSION_MAJOR 0
#define TW_VERSION_MINOR 1
#define TW_VERSION_PATCH 0

#if defined(__GNUC__)
#define TW_VISIBLE __attribute__((visibility("default")))
#else
#define TW_VISIBLE
#endif
#ifdef __cplusplus
#define TW_API extern "C" TW_VISIBLE
#else
#define TW_API extern TW_VISIBLE
#endif

#define TW_MAX_RANK 32  /* modes in one tensor */
#define TW_MAX_MODES 52 /* distinct modes in one problem */
#define TW_MAX_D 4      /* D tensors in one contraction */

typedef enum tw_status {
    TW_OK = 0,
    TW_ERROR_ARGUMENT = 1,    /* a null, misaligned or overlapping pointer, or a value out of range */
    TW_ERROR_PROBLEM = 2,     /* the description or text is not a valid problem */
    TW_ERROR_NOT_FOUND = 3,   /* nothing has that name */
    TW_ERROR_UNSUPPORTED = 4, /* a valid request that this instance, device or build cannot serve */
    TW_ERROR_NO_DEVICE = 5,   /* the device or its driver is missing */
    TW_ERROR_DRIVER = 6,      /* a call to the GPU's driver failed */
    TW_ERROR_MEMORY = 7,      /* host or device memory ran out */
    TW_ERROR_IO = 8,          /* a file could not be read or written */
    TW_ERROR_CANCELLED = 9,   /* the progress callback asked to stop */
    TW_ERROR_WRONG_RESULT = 10
} tw_status;

typedef enum tw_dtype {
    TW_DTYPE_DEFAULT = 0,
    TW_F64 = 1,
    TW_F32 = 2,
    TW_F16 = 3,
    TW_BF16 = 4,
    TW_I8 = 5,
    TW_I32 = 6,
    TW_C64 = 7,  /* two f32: real, then imaginary */
    TW_C128 = 8, /* two f64 */
    TW_E4M3 = 9, /* OCP 8-bit floats */
    TW_E5M2 = 10,
    TW_E4M3FNUZ = 11, /* gfx942's 8-bit floats */
    TW_E5M2FNUZ = 12,
    TW_TF32 = 13, /* a compute type only: f32 whose inputs may be cut to 10 mantissa bits (TF32, XF32) */
    TW_I64 = 14,
    /* Only for a quantised tensor, or its scales or zero points. Of two 4-bit codes, the first is the low half. */
    TW_U8 = 15,
    TW_U4 = 16,
    TW_E2M1 = 17, /* OCP's 4-bit float */
    TW_E8M0 = 18  /* a scale: 2^(code - 127), or NaN for 255 */
} tw_dtype;

typedef enum tw_op { TW_OP_DEFAULT = 0, TW_CONTRACTION = 1, TW_TRANSPOSE = 2, TW_ELEMENTWISE = 3, TW_REDUCE = 4 } tw_op;

/* The version of the library that is loaded, such as "0.1.0". */
TW_API const char *tw_version(void);

/* The cause of this thread's latest failure, as a sentence. It is valid until this thread's next call. */
TW_API const char *tw_last_error(void);

/* The enumerator's name, such as "TW_ERROR_PROBLEM". */
TW_API const char *tw_status_name(tw_status status);

/* The name used in text, such as "bf16", or null for a value that is no type. */
TW_API const char *tw_dtype_name(tw_dtype dtype);

/* Bytes in one element, rounded up, or 0 for a value that is no type. */
TW_API size_t tw_dtype_size(tw_dtype dtype);

/* Reads a type's name in any letter case. Aliases such as "half", "float16", "fp8" and "xf32" are accepted. */
TW_API tw_status tw_dtype_parse(const char *name, tw_dtype *dtype);

/* "contraction", "transpose", "elementwise" or "reduce", or null for a value that is no operation. */
TW_API const char *tw_op_name(tw_op op);
TW_API tw_status tw_op_parse(const char *name, tw_op *op);

#endif
