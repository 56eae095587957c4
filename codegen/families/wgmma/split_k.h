/* The two ways to add up the slices of a split K: within a cluster, and through the workspace. Both keep one order. */
#ifndef TWK_WGMMA_SPLIT_K_H
#define TWK_WGMMA_SPLIT_K_H

#include "common/epilogue.h"
#include "common/split_k.h"
#include "wgmma/fragment.h"
#include "wgmma/scheduler.h"

enum { TWK_VECTOR_PITCH = 32 * 16 }; /* between one lane's vectors in the reduction buffer */

TWK_FN twk_u32 twk_to_bits(float x) { return twk_f32_bits(x); }
TWK_FN twk_u32 twk_to_bits(twk_i32 x) { return (twk_u32)x; }
TWK_FN float twk_add_bits(float x, twk_u32 bits) { return x + twk_f32_from_bits(bits); }
TWK_FN twk_i32 twk_add_bits(twk_i32 x, twk_u32 bits) { return twk_add(x, (twk_i32)bits); }

template <typename Accumulator> TWK_FN twk_u32x4 twk_vector_bits(const Accumulator *acc) {
    return {{twk_to_bits(acc[0]), twk_to_bits(acc[1]), twk_to_bits(acc[2]), twk_to_bits(acc[3])}};
}

template <typename Accumulator> TWK_FN void twk_add_vector(Accumulator *acc, const twk_u8 *from) {
    const twk_u32x4 bits = *(const twk_u32x4 *)from;
    TWK_UNROLL
    for (int i = 0; i < 4; i++) acc[i] = twk_add_bits(acc[i], bits[i]);
}

/* Adds the other senders' slots to the first. A loop that added to the accumulators would spill them all. */
template <typename Accumulator, int VECTORS> TWK_FN void twk_merge_slots(twk_u8 *slot, twk_u32 senders) {
    enum { IN_FLIGHT = VECTORS % 4 == 0 ? 4 : 2 };
    TWK_ROLLED
    for (twk_u32 first = 0; first < VECTORS && senders > 1; first += IN_FLIGHT, slot += IN_FLIGHT * TWK_VECTOR_PITCH) {
        Accumulator total[IN_FLIGHT][4] = {};
        TWK_ROLLED
        for (twk_u32 sender = 0; sender < senders; sender++) {
            TWK_UNROLL
            for (int i = 0; i < IN_FLIGHT; i++)
                twk_add_vector(total[i], slot + (sender * VECTORS + i) * TWK_VECTOR_PITCH);
        }
        TWK_UNROLL
        for (int i = 0; i < IN_FLIGHT; i++) *(twk_u32x4 *)(slot + i * TWK_VECTOR_PITCH) = twk_vector_bits(total[i]);
    }
}

/* The warps' parts of the cluster's one tile are dealt out among its blocks. The owner of a part has a slot in its
 * reduction buffer for each other block, and adds what lands there to its own accumulators. */
typedef struct twk_cluster_reduction {
    twk_u32 rank, owner, senders;
    twk_u32 first_slot;
    twk_shared landed;
} twk_cluster_reduction;

TWK_FN twk_cluster_reduction twk_cluster_reduction_of(const twk_wgmma_scheduler *scheduler, twk_u32 warp) {
    twk_u32 round = warp;
    const twk_u32 owner = twk_take_digit(&round, scheduler->cluster_k), senders = scheduler->cluster_k.value - 1;
    return {twk_block_coord_of(scheduler).k, owner, senders, round * senders,
            twk_barrier_at(twk_header()->reduction, warp)};
}

TWK_FN twk_u8 *twk_slot_address(const twk_wgmma_args *args, twk_u32 slot, const int vectors) {
    return twk_shared_memory + args->reduction_offset + slot * vectors * TWK_VECTOR_PITCH + twk_lane() * 16;
}

template <typename Accumulator, int ATOMS, int VALUES>
TWK_FN void twk_send_to_owner(const twk_wgmma_args *args, twk_cluster_reduction reduction,
                              twk_accumulators<Accumulator, ATOMS, VALUES> acc) {
    enum { VECTORS = ATOMS * VALUES / 4 };
    const twk_u32 slot = reduction.first_slot + reduction.rank - (reduction.rank > reduction.owner);
    const twk_shared to = twk_in_block(twk_shared_address(twk_slot_address(args, slot, VECTORS)), reduction.owner);
    const twk_shared landed = twk_in_block(reduction.landed, reduction.owner);
    TWK_UNROLL
    for (int i = 0; i < VECTORS; i++)
        twk_store_async(to + i * TWK_VECTOR_PITCH, twk_vector_bits(&acc[4 * i / VALUES][4 * i % VALUES]), landed);
}

template <typename Accumulator, int ATOMS, int VALUES>
TWK_FN auto twk_add_from_senders(const twk_wgmma_args *args, twk_cluster_reduction reduction,
                                 twk_accumulators<Accumulator, ATOMS, VALUES> acc) {
    enum { VECTORS = ATOMS * VALUES / 4 };
    twk_u8 *slot = twk_slot_address(args, reduction.first_slot, VECTORS);
    if (twk_elect()) twk_mbarrier_arrive_expect_tx(reduction.landed, reduction.senders * VECTORS * TWK_VECTOR_PITCH);
    twk_mbarrier_wait(reduction.landed, 0);
    twk_merge_slots<Accumulator, VECTORS>(slot, reduction.senders);
    TWK_UNROLL
    for (int i = 0; i < VECTORS; i++) twk_add_vector(&acc[4 * i / VALUES][4 * i % VALUES], slot + i * TWK_VECTOR_PITCH);
    return acc;
}

/* The second kernel. A thread finishes four elements of a row. */
template <typename Accumulator, int HALF_DTYPE> TWK_FN void twk_reduce_workspace(const twk_wgmma_reduce_args *args) {
    enum { IN_FLIGHT = 8 };
    const twk_wgmma_epilogue *epilogue = &args->epilogue;
    const twk_u32 vector = twk_block_x() * TWK_WGMMA_REDUCE_THREADS + twk_thread();
    twk_u32 batch = vector;
    const twk_u32 column = 4 * twk_take_digit(&batch, args->pitch);
    const twk_u32 row = twk_take_digit(&batch, args->m);
    twk_u8 *to = (twk_u8 *)epilogue->tensor[TWK_E] + twk_offset(&epilogue->batch, TWK_E, batch) +
                 twk_offset(&epilogue->rows, TWK_E, row);
    const bool only_rounds = epilogue->store == TWK_STORE_TMA_16BIT && twk_d_count(epilogue) == 0 &&
                             epilogue->ops.e_op < TWK_YAML_OP && epilogue->ops.activation == TWK_NO_ACTIVATION &&
                             epilogue->ops.f32.alpha[0] == 1;
    twk_grid_dependency_wait();
    twk_launch_dependent_grids();
    if (vector >= args->slice_vectors) return;
    Accumulator total[4] = {};
    twk_reduce_partials<IN_FLIGHT, 4>(total, (const Accumulator *)args->partials + 4ULL * vector,
                                      4ULL * args->slice_vectors, args->slices);
    if (only_rounds) {
        const twk_u32x4 pairs = {
            {twk_pack_halves(total[0], total[1], HALF_DTYPE), twk_pack_halves(total[2], total[3], HALF_DTYPE)}};
        twk_store_global(to + 2ULL * column, pairs, 8);
        return;
    }
    const twk_ops *ops = &epilogue->ops;
    const twk_u32 columns = twk_min_u32(4, epilogue->n - column);
    float x[4];
    TWK_UNROLL
    for (int v = 0; v < 4; v++) x[v] = (float)total[v];
    twk_apply_epilogue<4, TWK_LOOP_ROLLED>(ops, twk_d_count(epilogue), x, [&](int tensor, float *d) {
        const twk_u8 *from = twk_d_address(epilogue, tensor - TWK_D0, batch, row, column);
        twk_u32 bits[4];
        TWK_UNROLL
        for (twk_u32 v = 0; v < 4; v++)
            bits[v] = twk_load_d_bits(from + twk_min_u32(v, columns - 1) * epilogue->columns.stride[tensor][0],
                                      ops->dtype[tensor]);
        TWK_UNROLL
        for (int v = 0; v < 4; v++) d[v] = twk_decode_d(bits[v], ops->dtype[tensor]);
    });
    TWK_ROLLED
    for (twk_u32 each = 0; each < columns; each++) {
        twk_u8 *element = to + twk_offset(&epilogue->columns, TWK_E, column + each);
        if (ops->dtype[TWK_E] == TWK_I32) *(twk_u32 *)element = twk_to_bits(total[0]);
        else twk_store(element, 0, ops->dtype[TWK_E], x[0]);
        TWK_UNROLL
        for (int v = 0; v < 3; v++) {
            total[v] = total[v + 1];
            x[v] = x[v + 1];
        }
    }
}

#endif
