/* Raw buffer loads on AMD GPUs, which give zeros for an offset past the buffer's end without touching memory. */
#ifndef TWK_AMD_GEMM_BUFFER_H
#define TWK_AMD_GEMM_BUFFER_H

#include "common/gpu.h"

/* Offsets from here up lie outside every buffer. The hardware checks each dword alone and drops one that does not fit
 * whole, so a buffer's end cannot guard the end of a tensor of 1- or 2-byte elements: mask whole lanes instead. */
#define TWK_BUFFER_MASKED 0x80000000U

/* `flags` is the descriptor's last dword, which differs between generations. Chips disagree on whether `wave_offset`
 * counts in the range check, so the outcome must not depend on it. */
#if defined(TWK_EMULATOR) || __has_builtin(__builtin_amdgcn_raw_buffer_load_b128)

TWK_FN twk_u32x4 twk_buffer_load(twk_u64 address, int bytes, int flags, twk_u32 offset, twk_u32 wave_offset) {
    const __amdgpu_buffer_rsrc_t buffer = __builtin_amdgcn_make_buffer_rsrc((void *)address, 0, bytes, flags);
    return __builtin_amdgcn_raw_buffer_load_b128(buffer, (int)offset, (int)wave_offset, 0);
}

#else /* before clang 19 */

__attribute__((device)) twk_u32x4 twk_raw_buffer_load(twk_u32x4 descriptor, twk_u32 offset, twk_u32 wave_offset,
                                                      int policy) __asm("llvm.amdgcn.raw.buffer.load.v4i32");

TWK_FN twk_u32x4 twk_buffer_load(twk_u64 address, int bytes, int flags, twk_u32 offset, twk_u32 wave_offset) {
    const twk_u32x4 descriptor = {(twk_u32)address, (twk_u32)(address >> 32) & 0xffffU, twk_uniform((twk_u32)bytes),
                                  (twk_u32)flags};
    return twk_raw_buffer_load(descriptor, offset, wave_offset, 0);
}

#endif

#endif
