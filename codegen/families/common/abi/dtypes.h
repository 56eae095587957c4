/* The element types, for the host and for kernels. Generated from codegen/hardware/dtypes.py. */
#ifndef TWK_COMMON_ABI_DTYPES_H
#define TWK_COMMON_ABI_DTYPES_H

/* clang-format off */
enum {
    TWK_F64 = 1,
    TWK_F32 = 2,
    TWK_F16 = 3,
    TWK_BF16 = 4,
    TWK_I8 = 5,
    TWK_I32 = 6,
    TWK_C64 = 7,
    TWK_C128 = 8,
    TWK_E4M3 = 9,
    TWK_E5M2 = 10,
    TWK_E4M3FNUZ = 11,
    TWK_E5M2FNUZ = 12,
    TWK_TF32 = 13,
    TWK_I64 = 14,
    TWK_U8 = 15,
    TWK_U4 = 16,
    TWK_E2M1 = 17,
    TWK_E8M0 = 18,
    TWK_BIGINT = 19,
    TWK_DTYPES
};

/* The log2 of each one's bits, as the octal digit at the place of its code. */
#define TWK_DTYPE_SIZES 073223653333765344563ULL

/* X(NAME), for each that is a tw_dtype. */
#define TWK_PUBLIC_DTYPES(X) X(F64) X(F32) X(F16) X(BF16) X(I8) X(I32) X(C64) X(C128) X(E4M3) X(E5M2) X(E4M3FNUZ) X(E5M2FNUZ) X(TF32) X(I64) X(U8) X(U4) X(E2M1) X(E8M0)

/* X(NAME, bits, KIND, digits, largest, ACCUMULATOR, REAL_PART, names...) */
#define TWK_DTYPE_ROWS(X) \
    X(F64, 64, FLOAT, 53, 1.7976931348623157e+308, F64, F64, "f64", "fp64", "float64", "double") \
    X(F32, 32, FLOAT, 24, 3.4028234663852886e+38, F32, F32, "f32", "fp32", "float32", "float", "single") \
    X(F16, 16, FLOAT, 11, 65504, F32, F16, "f16", "fp16", "float16", "half") \
    X(BF16, 16, FLOAT, 8, 3.3895313892515355e+38, F32, BF16, "bf16", "bfloat16") \
    X(I8, 8, INTEGER, 7, 127, I32, I8, "i8", "int8") \
    X(I32, 32, INTEGER, 31, 2147483647, I32, I32, "i32", "int32") \
    X(C64, 64, COMPLEX, 24, 3.4028234663852886e+38, C64, F32, "c64", "complex64") \
    X(C128, 128, COMPLEX, 53, 1.7976931348623157e+308, C128, F64, "c128", "complex128") \
    X(E4M3, 8, FLOAT, 4, 448, F32, E4M3, "e4m3", "fp8") \
    X(E5M2, 8, FLOAT, 3, 57344, F32, E5M2, "e5m2", "bf8") \
    X(E4M3FNUZ, 8, FLOAT, 4, 240, F32, E4M3FNUZ, "e4m3fnuz") \
    X(E5M2FNUZ, 8, FLOAT, 3, 57344, F32, E5M2FNUZ, "e5m2fnuz") \
    X(TF32, 32, FLOAT, 11, 3.4028234663852886e+38, F32, TF32, "tf32", "xf32") \
    X(I64, 64, INTEGER, 63, 9.223372036854776e+18, BIGINT, I64, "i64", "int64") \
    X(U8, 8, INTEGER, 8, 255, I32, U8, "u8", "uint8") \
    X(U4, 4, INTEGER, 4, 15, I32, U4, "u4", "uint4") \
    X(E2M1, 4, FLOAT, 2, 6, F32, E2M1, "e2m1", "fp4") \
    X(E8M0, 8, FLOAT, 1, 1.7014118346046923e+38, F32, E8M0, "e8m0") \
    X(BIGINT, 128, INTEGER, 64, 1.7976931348623157e+308, BIGINT, BIGINT, "bigint")
/* clang-format on */

#endif
