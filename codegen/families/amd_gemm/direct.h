/* CDNA 4's loads straight into LDS, the waits for them, and its transposing LDS reads. */
#ifndef TWK_AMD_GEMM_DIRECT_H
#define TWK_AMD_GEMM_DIRECT_H

#include "common/gpu.h"

#ifdef TWK_AMD
#define TWK_LDS __attribute__((address_space(3)))
/* The builtin came later than the intrinsic, in clang 21. */
__attribute__((device)) void twk_raw_buffer_load_lds(__amdgpu_buffer_rsrc_t buffer, TWK_LDS void *to, int bytes,
                                                     int offset, int wave_offset, int immediate,
                                                     int policy) __asm("llvm.amdgcn.raw.ptr.buffer.load.lds");
#else
#define TWK_LDS
#define twk_raw_buffer_load_lds __builtin_amdgcn_raw_ptr_buffer_load_lds
#endif

/* Like twk_buffer_load, but lane l's 16 bytes go to `to` + 16 l, at some time before a wait covers them. `to` is the
 * same in the whole wave. */
TWK_FN void twk_buffer_fetch(char *to, twk_u64 address, int bytes, int flags, twk_u32 offset) {
    const __amdgpu_buffer_rsrc_t buffer = __builtin_amdgcn_make_buffer_rsrc((void *)address, 0, bytes, flags);
    twk_raw_buffer_load_lds(buffer, (TWK_LDS void *)to, 16, (int)offset, 0, 0, 0);
}

/* Makes the compiler work out a wave's scalar at this point, and not among the instructions that use it. */
template <typename Scalar> TWK_FN Scalar twk_here(Scalar value) {
#ifdef TWK_AMD
    __asm volatile("" : "+s"(value));
#endif
    return value;
}

/* An LDS barrier that also covers the wave's fetches, but for the last IN_FLIGHT. It has a wait in place of the release
 * fence, which would wait for them all. */
template <int IN_FLIGHT> TWK_FN void twk_fetch_barrier(void) {
    static_assert(IN_FLIGHT < 64, "vmcnt has six bits");
    enum { ANY_EXPORTS = 7 << 4, NO_LDS_ACCESSES = 0 << 8 };
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_s_waitcnt(IN_FLIGHT % 16 | IN_FLIGHT / 16 << 14 | ANY_EXPORTS | NO_LDS_ACCESSES);
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}

/* Before a read of LDS that has no alias scope, the compiler waits for every fetch. __restrict gives these reads one.
 */
TWK_FN twk_u32x4 twk_read_fetched(const char *__restrict from) { return *(const twk_u32x4 *)from; }

/* Each 16 lanes read a matrix of 16 columns, eight bytes each in row-major order, and lane l gets column l % 16. */
template <int ELEMENT> TWK_FN twk_u32x2 twk_read_transposed(const char *__restrict from) {
    typedef short i16x4 __attribute__((ext_vector_type(4)));
    typedef int i32x2 __attribute__((ext_vector_type(2)));
    if (ELEMENT == 2) return (twk_u32x2)__builtin_amdgcn_ds_read_tr16_b64_v4i16((TWK_LDS i16x4 *)from);
    return (twk_u32x2)__builtin_amdgcn_ds_read_tr8_b64_v2i32((TWK_LDS i32x2 *)from);
}

#endif
