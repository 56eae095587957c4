/* The PTX instructions of sm_80 and later that move tiles: cp.async and ldmatrix. Pointers named `shared` point there.
 */
#ifndef TWK_MMA_SYNC_PTX_H
#define TWK_MMA_SYNC_PTX_H

#include "common/stream.h"

#define TWK_NOINLINE_FN static __device__ __noinline__

TWK_FN twk_u32 twk_shared_address(const void *shared) { return (twk_u32)__cvta_generic_to_shared(shared); }

/* x, which the compiler must keep in a register and not work out again inside a loop. */
TWK_FN twk_u32 twk_keep(twk_u32 x) {
    asm volatile("" : "+r"(x));
    return x;
}

/* If `wanted`, starts a copy of `width` bytes, a constant 4, 8 or 16, or of as many zeros. Only 16-byte copies can
 * avoid the L1 cache, which they do unless `reused`. With `reads_on`, the L2 cache also fetches the neighbouring line.
 */
TWK_FN void twk_copy_async_if(bool wanted, void *shared, const void *global, int width, bool zeros, bool reused,
                              bool reads_on) {
#define TWK_COPY(cache, fetch, size)                                                                    \
    asm volatile("{.reg .pred wanted, zeros; setp.ne.u32 wanted, %0, 0; setp.ne.u32 zeros, %3, 0;"      \
                 "@wanted cp.async." cache ".shared.global.L2::" fetch " [%1], [%2], " size ", zeros;}" \
                 :                                                                                      \
                 : "r"((twk_u32)wanted), "r"(twk_shared_address(shared)), "l"(global), "r"((twk_u32)zeros))
    if (width == 4) TWK_COPY("ca", "128B", "4");
    else if (width == 8) TWK_COPY("ca", "128B", "8");
    else if (reused) TWK_COPY("ca", "128B", "16");
    else if (reads_on) TWK_COPY("cg", "256B", "16");
    else TWK_COPY("cg", "128B", "16");
#undef TWK_COPY
}

/* Starts a copy of `width` bytes, a constant 4 or 8, of which the first `bytes` are read and the rest are zeros. */
TWK_FN void twk_copy_part_async(void *shared, const void *global, int width, twk_u32 bytes) {
#define TWK_COPY(size)                                                          \
    asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], " size ", %2;" \
                 :                                                              \
                 : "r"(twk_shared_address(shared)), "l"(global), "r"(bytes))
    if (width == 4) TWK_COPY("4");
    else TWK_COPY("8");
#undef TWK_COPY
}

/* Closes a group of this thread's copies, and waits until at most `pending` groups are unfinished. */
TWK_FN void twk_commit_copies(void) { asm volatile("cp.async.commit_group;" ::: "memory"); }
#define TWK_WAIT_FOR_COPIES(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

/* Loads four 8 x 8 matrices of 16-bit elements. Lane 8 q + r gives the address of row r of matrix q. */
TWK_FN void twk_load_matrices(twk_u32 *words, const void *shared, bool transposed) {
#define TWK_LOAD(transposition)                                                                      \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" transposition ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])                    \
                 : "r"(twk_shared_address(shared)))
    if (transposed) TWK_LOAD(".trans");
    else TWK_LOAD("");
#undef TWK_LOAD
}

/* An aligned vector if `wanted`, and otherwise zeros. The L2 cache also fetches the rest of its line. */
TWK_FN twk_u32x4 twk_load_global_if(bool wanted, const void *global) {
    twk_u32x4 v = {};
    asm volatile(
        "{.reg .pred wanted; setp.ne.u32 wanted, %4, 0; @wanted ld.global.L2::128B.v4.u32 {%0, %1, %2, %3}, [%5];}"
        : "+r"(v[0]), "+r"(v[1]), "+r"(v[2]), "+r"(v[3])
        : "r"((twk_u32)wanted), "l"(global));
    return v;
}

/* If `wanted`, stores the first `width` bytes of a vector, a constant 2, 4, 8 or 16. An `if` would branch. */
TWK_FN void twk_store_global_if(bool wanted, void *global, const twk_u32x4 &v, int width) {
#define TWK_STORE(form)                                                                       \
    asm volatile("{.reg .pred wanted; setp.ne.u32 wanted, %4, 0; @wanted st.global" form ";}" \
                 :                                                                            \
                 : "r"(v[0]), "r"(v[1]), "r"(v[2]), "r"(v[3]), "r"((twk_u32)wanted), "l"(global))
    if (width == 16) TWK_STORE(".v4.u32 [%5], {%0, %1, %2, %3}");
    else if (width == 8) TWK_STORE(".v2.u32 [%5], {%0, %1}");
    else if (width == 4) TWK_STORE(".u32 [%5], %0");
    else TWK_STORE(".u16 [%5], %0");
#undef TWK_STORE
}

#endif
