/* One spelling for what differs between C11, HIP and CUDA. The emulator compiles HIP sources for the host. */
#ifndef TWK_COMMON_PORTABLE_H
#define TWK_COMMON_PORTABLE_H

#include "common/abi/types.h"

#if defined(__CUDACC__)
#define TWK_CUDA 1
#define TWK_FN static __device__ __forceinline__
#elif defined(__HIP__) && !defined(TWK_EMULATOR)
#define TWK_AMD 1 /* real AMD code: not defined in the emulator */
#define TWK_FN static inline __attribute__((device, always_inline, unused))
#else
#define TWK_FN static inline __attribute__((always_inline, unused))
#endif

#define TWK_RESTRICT __restrict__
#define TWK_ALIGNED(bytes) __attribute__((aligned(bytes)))

/* Before a loop: unroll it fully, or not at all. */
#if defined(TWK_EMULATOR)
#define TWK_UNROLL
#define TWK_ROLLED
#elif defined(TWK_CUDA) || defined(__clang__)
#define TWK_UNROLL _Pragma("unroll")
#define TWK_ROLLED _Pragma("unroll 1")
#else
#define TWK_UNROLL _Pragma("GCC unroll 64")
#define TWK_ROLLED _Pragma("GCC unroll 1")
#endif

#ifdef TWK_CUDA
TWK_FN twk_u32 twk_f32_bits(float x) { return __float_as_uint(x); }
TWK_FN float twk_f32_from_bits(twk_u32 bits) { return __uint_as_float(bits); }
TWK_FN twk_u64 twk_f64_bits(double x) { return (twk_u64)__double_as_longlong(x); }
TWK_FN double twk_f64_from_bits(twk_u64 bits) { return __longlong_as_double((twk_i64)bits); }
#else
#define TWK_BIT_CAST(name, From, To) \
    TWK_FN To name(From x) {         \
        const union {                \
            From from;               \
            To to;                   \
        } both = {x};                \
        return both.to;              \
    }
TWK_BIT_CAST(twk_f32_bits, float, twk_u32)
TWK_BIT_CAST(twk_f32_from_bits, twk_u32, float)
TWK_BIT_CAST(twk_f64_bits, double, twk_u64)
TWK_BIT_CAST(twk_f64_from_bits, twk_u64, double)
#undef TWK_BIT_CAST
#endif

TWK_FN twk_i32 twk_min_i32(twk_i32 a, twk_i32 b) { return a < b ? a : b; }
TWK_FN twk_i32 twk_max_i32(twk_i32 a, twk_i32 b) { return a > b ? a : b; }
TWK_FN twk_u32 twk_min_u32(twk_u32 a, twk_u32 b) { return a < b ? a : b; }
TWK_FN twk_i64 twk_min_i64(twk_i64 a, twk_i64 b) { return a < b ? a : b; }
TWK_FN twk_i64 twk_max_i64(twk_i64 a, twk_i64 b) { return a > b ? a : b; }

/* For reading or writing the bits of any 4-byte type. */
typedef twk_u32 __attribute__((may_alias)) twk_any_u32;

/* Aligned like their parts. */
typedef struct twk_c64 {
    float re, im;
} twk_c64;

typedef struct twk_c128 {
    double re, im;
} twk_c128;

TWK_FN twk_c64 twk_make_c64(float re, float im) {
    const twk_c64 z = {re, im};
    return z;
}

TWK_FN twk_c128 twk_make_c128(double re, double im) {
    const twk_c128 z = {re, im};
    return z;
}

#endif
