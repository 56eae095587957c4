/* Copies from device memory to shared memory, of a constant size. NVIDIA's finish later, and need no registers. */
#ifndef TWK_SMALL_PRODUCT_COPY_H
#define TWK_SMALL_PRODUCT_COPY_H

#include "common/lanes.h"

/* An address in device memory. A compiler that did not know that would use slower instructions. */
TWK_FN twk_u8 *twk_device_pointer(twk_u64 address) {
#if defined(TWK_CUDA)
    return (twk_u8 *)__cvta_global_to_generic(address);
#elif defined(TWK_AMD)
    return (twk_u8 *)(__attribute__((address_space(1))) twk_u8 *)address;
#else
    return (twk_u8 *)address;
#endif
}

/* An address in shared memory, which the compiler must keep in a register and not work out again inside a loop. */
TWK_FN twk_u8 *twk_kept_pointer(twk_u8 *shared) {
#ifdef TWK_CUDA
    twk_u32 address = (twk_u32)__cvta_generic_to_shared(shared);
    asm volatile("" : "+r"(address));
    return (twk_u8 *)__cvta_shared_to_generic(address);
#else
    return shared;
#endif
}

TWK_FN constexpr bool twk_copies_ahead(int bytes) {
#ifdef TWK_CUDA
    return bytes >= 4;
#else
    return (void)bytes, false;
#endif
}

/* A thread can start several copies, and then give each one's result to twk_end_copy. */
template <int BYTES> TWK_FN twk_u32x4 twk_start_copy(bool wanted, void *shared, const void *from) {
#ifdef TWK_CUDA
#define TWK_COPY(cache)                                                                                      \
    asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p cp.async." cache ".shared.global [%1], [%2], %3;}" \
                 :                                                                                           \
                 : "r"((twk_u32)wanted), "r"((twk_u32)__cvta_generic_to_shared(shared)), "l"(from), "n"(BYTES))
    if constexpr (BYTES == 16) TWK_COPY("cg");
    else if constexpr (twk_copies_ahead(BYTES)) TWK_COPY("ca");
#undef TWK_COPY
#endif
    (void)shared;
    return wanted && !twk_copies_ahead(BYTES) ? twk_load_lanes(from, BYTES) : twk_word(0);
}

template <int BYTES> TWK_FN void twk_end_copy(bool wanted, void *shared, twk_u32x4 started) {
    if (wanted && !twk_copies_ahead(BYTES)) twk_store_lanes(shared, BYTES, started);
}

/* Closes a group of this thread's copies. */
TWK_FN void twk_close_copies(void) {
#ifdef TWK_CUDA
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* Waits for all its groups, or for all but the last. */
TWK_FN void twk_await_copies(bool but_last) {
#ifdef TWK_CUDA
    if (but_last) asm volatile("cp.async.wait_group 1;" ::: "memory");
    else asm volatile("cp.async.wait_group 0;" ::: "memory");
#else
    (void)but_last;
#endif
}

#endif
