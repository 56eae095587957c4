/* Barriers on AMD GPUs, for the instruction scheduler, a block and a wave. */
#ifndef TWK_AMD_GEMM_BARRIER_H
#define TWK_AMD_GEMM_BARRIER_H

#include "common/gpu.h"

/* Keeps the compiler from moving instructions across this point. */
TWK_FN void twk_sched_barrier(void) {
#if defined(TWK_AMD) && __has_builtin(__builtin_amdgcn_sched_barrier)
    __builtin_amdgcn_sched_barrier(0);
#endif
}

/* Like twk_barrier, but for LDS alone, so that on RDNA it does not wait for the loads in flight. */
TWK_FN void twk_lds_barrier(void) {
#if __clang_major__ >= 19
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
#else
    twk_barrier();
#endif
}

/* Orders the LDS accesses of one wave's lanes. */
TWK_FN void twk_wave_barrier(void) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

#endif
