/* Comes before a kernel's source, which it turns into host C++. */
#ifndef TWE_PRELUDE_H
#define TWE_PRELUDE_H

#include "builtins.h"

#define __global__
#define __device__

/* Blocks run one at a time, so a static variable serves as shared memory. Kernels have no other writable statics. */
#define __shared__ static

/* Kernels are not optimised, so inlining would only multiply the code to compile. */
#define always_inline unused

#define __builtin_amdgcn_fence(order, scope, ...) twe_fence(order, scope, #__VA_ARGS__)

/* Given two constant scales of 0, the compiler emits the instruction that has no scales. At run time 0 is 2^-127. */
#define TWE_IS_ZERO(x) (__builtin_constant_p(x) && (x) == 0)
#define TWE_MFMA_SCALE(size, result, a, b, c, a_format, b_format, a_byte, a_scales, b_byte, b_scales) \
    ({                                                                                                \
        result twe_sum = (c);                                                                         \
        twe_mfma_scale(size, {a, a_format, a_byte, a_scales}, {b, b_format, b_byte, b_scales},        \
                       TWE_IS_ZERO(a_scales) && TWE_IS_ZERO(b_scales), &twe_sum);                     \
        twe_sum;                                                                                      \
    })
#define __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(...) TWE_MFMA_SCALE(16, twe_f32x4, __VA_ARGS__)
#define __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4(...) TWE_MFMA_SCALE(32, twe_f32x16, __VA_ARGS__)

/* These steer the compiler's or the hardware's scheduler, and change no result. */
#define __builtin_amdgcn_sched_barrier(mask) ((void)0)
#define __builtin_amdgcn_sched_group_barrier(mask, size, id) ((void)0)
#define __builtin_amdgcn_iglp_opt(strategy) ((void)0)
#define __builtin_amdgcn_s_setprio(priority) ((void)0)

#endif
