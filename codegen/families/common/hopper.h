/* Hopper's PTX instructions as functions. A twk_shared is an address in shared memory. */
#ifndef TWK_COMMON_HOPPER_H
#define TWK_COMMON_HOPPER_H

#include "common/stream.h"

typedef twk_u32 twk_shared;

TWK_FN twk_shared twk_shared_address(const void *pointer) { return (twk_shared)__cvta_generic_to_shared(pointer); }
TWK_FN twk_u32 twk_lane(void) { return twk_thread() % 32; }

/* True in one lane of a whole warp, and always the same one. */
TWK_FN bool twk_elect(void) {
    twk_u32 elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
    return elected;
}

/* Where byte `byte` of line `line` lies under the 128-byte swizzle, from a base that is aligned to 1024. */
TWK_FN twk_u32 twk_swizzled(twk_u32 line, twk_u32 byte) { return line * 128 + (byte ^ line % 8 * 16); }

/* Clusters. Every thread of the cluster arrives, which orders no memory, and later waits for the others. */

TWK_FN void twk_cluster_arrive(void) { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
TWK_FN void twk_cluster_wait(void) { asm volatile("barrier.cluster.wait;" ::: "memory"); }

TWK_FN twk_shared twk_in_block(twk_shared address, twk_u32 rank) {
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
    return address;
}

/* Writes to another block, and counts the bytes on its barrier. */
TWK_FN void twk_store_async(twk_shared to, twk_u32x4 x, twk_shared barrier) {
    asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1, %2, %3, %4}, [%5];" ::"r"(to),
                 "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(barrier)
                 : "memory");
}

/* mbarriers. */

TWK_FN void twk_mbarrier_init(twk_shared barrier, twk_u32 arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

TWK_FN void twk_fence_mbarrier_init(void) { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

/* The barrier may be another block's. */
TWK_FN void twk_mbarrier_arrive(twk_shared barrier) {
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(barrier) : "memory");
}

TWK_FN void twk_mbarrier_arrive_expect_tx(twk_shared barrier, twk_u32 bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

/* Waits until the phase of this parity is over. On a new barrier, parity 1 is. */
TWK_FN void twk_mbarrier_wait(twk_shared barrier, twk_u32 parity) {
    asm volatile(
        "{ .reg .pred over; again: mbarrier.try_wait.parity.shared.b64 over, [%0], %1; @!over bra again; }" ::"r"(
            barrier),
        "r"(parity)
        : "memory");
}

/* Orders ordinary accesses to shared memory before those of TMA and wgmma. */
TWK_FN void twk_fence_async_proxy(void) { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

/* TMA, on tensor maps of three dimensions. */

TWK_FN void twk_prefetch_map(const void *map) { asm volatile("prefetch.tensormap [%0];" ::"l"(map)); }

TWK_FN void twk_tma_load(twk_shared to, const void *map, twk_u32 x, twk_u32 y, twk_u32 z, twk_shared barrier) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(to),
                 "l"(map), "r"(x), "r"(y), "r"(z), "r"(barrier)
                 : "memory");
}

/* Writes the same address, and signals the same barrier, in each block whose bit is set. */
TWK_FN void twk_tma_multicast(twk_shared to, const void *map, twk_u32 x, twk_u32 y, twk_u32 z, twk_shared barrier,
                              twk_u16 blocks) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                 " [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
                 "l"(map), "r"(x), "r"(y), "r"(z), "r"(barrier), "h"(blocks)
                 : "memory");
}

TWK_FN void twk_tma_store(const void *map, twk_u32 x, twk_u32 y, twk_u32 z, twk_shared from) {
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(map), "r"(x),
                 "r"(y), "r"(z), "r"(from)
                 : "memory");
}

TWK_FN void twk_tma_store_commit(void) { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

/* Waits until this thread's groups of stores have read their sources, but for the last `pending`, which is 0 or 1. */
TWK_FN void twk_tma_store_wait(twk_u32 pending) {
    if (pending) asm volatile("cp.async.bulk.wait_group.read 1;" ::: "memory");
    else asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

/* cp.async, on pieces of 4 or 8 bytes. The functions that take `wanted` are predicated, where an `if` would branch. */

TWK_FN void twk_cp_async_if(bool wanted, twk_shared to, const void *from, bool zeros, const twk_u32 piece_bytes) {
#define TWK_COPY(size)                                                                         \
    asm volatile("{ .reg .pred p, z; setp.ne.u32 p, %2, 0; setp.ne.u32 z, %3, 0;"              \
                 "@p cp.async.ca.shared.global.L2::256B [%0], [%1], " size ", z; }" ::"r"(to), \
                 "l"(from), "r"((twk_u32)wanted), "r"((twk_u32)zeros)                          \
                 : "memory")
    if (piece_bytes == 8) TWK_COPY("8");
    else TWK_COPY("4");
#undef TWK_COPY
}

/* Reads the first `bytes`, and fills the rest with zeros. It takes twice the instructions. */
TWK_FN void twk_cp_async_partial(twk_shared to, const void *from, twk_u32 bytes, const twk_u32 piece_bytes) {
    if (piece_bytes == 8)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(to), "l"(from), "r"(bytes) : "memory");
    else asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(to), "l"(from), "r"(bytes) : "memory");
}

TWK_FN void twk_cp_async_arrive(twk_shared barrier) {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(barrier) : "memory");
}

TWK_FN void twk_cp_async_wait_all(void) { asm volatile("cp.async.wait_all;" ::: "memory"); }

TWK_FN twk_u32x4 twk_load_shared(twk_shared from) {
    twk_u32x4 x;
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                 : "r"(from)
                 : "memory");
    return x;
}

TWK_FN void twk_store_shared_if(bool wanted, twk_shared to, twk_u32x4 x) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %5, 0; @p st.shared.v4.u32 [%0], {%1, %2, %3, %4}; }" ::"r"(to),
                 "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"((twk_u32)wanted)
                 : "memory");
}

/* Bypasses L1. */
TWK_FN twk_u32x4 twk_load_global(const void *address) {
    const uint4 x = __ldcg((const uint4 *)address);
    const twk_u32x4 vector = {{x.x, x.y, x.z, x.w}};
    return vector;
}

/* The first `bytes` of x. */
TWK_FN void twk_store_global(twk_u8 *to, twk_u32x4 x, const twk_u32 bytes) {
    if (bytes == 16) __stwb((uint4 *)to, make_uint4(x[0], x[1], x[2], x[3]));
    else if (bytes == 8) __stwb((uint2 *)to, make_uint2(x[0], x[1]));
    else if (bytes == 4) __stwb((twk_u32 *)to, x[0]);
    else if (bytes == 2) __stwb((twk_u16 *)to, (twk_u16)x[0]);
    else __stwb(to, (twk_u8)x[0]);
}

/* The address and the size are multiples of 16. */
TWK_FN void twk_prefetch_l2_range(const void *address, twk_u32 bytes) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address), "r"(bytes));
}

/* Four 8x8 matrices of 16-bit elements. Each lane gives the address of one row. */
TWK_FN void twk_stmatrix(twk_shared row, twk_u32x4 pairs) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(pairs[0]),
                 "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
                 : "memory");
}

/* The same, with each matrix transposed. */
TWK_FN void twk_stmatrix_transposed(twk_shared row, twk_u32x4 pairs) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(pairs[0]),
                 "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
                 : "memory");
}

TWK_FN twk_u32x4 twk_ldmatrix(twk_shared row) {
    twk_u32x4 pairs;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                 : "r"(row)
                 : "memory");
    return pairs;
}

/* wgmma. */

TWK_FN void twk_wgmma_fence(void) { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
TWK_FN void twk_wgmma_commit(void) { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/* Waits for all but the last PENDING groups. */
template <int PENDING> TWK_FN void twk_wgmma_wait(void) {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

TWK_FN void twk_fence_operand(float &x) { asm volatile("" : "+f"(x)::"memory"); }
TWK_FN void twk_fence_operand(twk_i32 &x) { asm volatile("" : "+r"(x)::"memory"); }

/* The low word of a matrix descriptor, to which a sixteenth of an offset may be added. `box_bytes` separates the groups
 * of 64 rows of an operand that is not K-major. */
TWK_FN twk_u32 twk_descriptor_start(twk_shared address, twk_u32 box_bytes) {
    return (address & 0x3ffff) >> 4 | box_bytes >> 4 << 16;
}

/* The high word says: the 128-byte swizzle, and 1024 bytes between groups of eight lines. */
TWK_FN twk_u64 twk_descriptor(twk_u32 start) { return 1ULL << 62 | (1024ULL >> 4) << 32 | start; }

#endif
