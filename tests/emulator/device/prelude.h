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

/* These steer the compiler's or the hardware's scheduler, and change no result. */
#define __builtin_amdgcn_sched_barrier(mask) ((void)0)
#define __builtin_amdgcn_sched_group_barrier(mask, size, id) ((void)0)
#define __builtin_amdgcn_iglp_opt(strategy) ((void)0)
#define __builtin_amdgcn_s_setprio(priority) ((void)0)

#endif
