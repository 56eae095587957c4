/* The wgmma family's two ways to add up the parts of a split K. Both add in a fixed order. */
#ifndef TWK_WGMMA_SPLIT_H
#define TWK_WGMMA_SPLIT_H

#include "wgmma/store.h"

enum { SHARE_VECTORS = SLABS * SLAB_SUMS / 4, VECTOR_PITCH = 32 * 16, SHARE_BYTES = SHARE_VECTORS * VECTOR_PITCH };

TWK_FN void twk_add_vector(twk_sum sums[4], twk_u32x4 bits) {
    TWK_UNROLL
    for (int i = 0; i < 4; i++)
        sums[i] =
            SUMS_ARE_INTEGERS ? (twk_sum)((twk_u32)sums[i] + bits[i]) : (twk_sum)(sums[i] + twk_f32_from_bits(bits[i]));
}

TWK_FN twk_u32x4 twk_vector_bits(const twk_sum sums[4]) {
    const twk_u32x4 bits = {
        {twk_sum_bits(sums[0]), twk_sum_bits(sums[1]), twk_sum_bits(sums[2]), twk_sum_bits(sums[3])}};
    return bits;
}

TWK_FN twk_sum *twk_sum_vector(twk_sum sums[SLABS][SLAB_SUMS], const int vector) {
    return &sums[4 * vector / SLAB_SUMS][4 * vector % SLAB_SUMS];
}

/* Adds the other senders' slots to the first. A loop that added to the sums would make the compiler spill them all. */
TWK_FN void twk_merge_slots(twk_u8 *slot, twk_u32 senders) {
    enum { IN_FLIGHT = SHARE_VECTORS % 4 == 0 ? 4 : 2 };
    TWK_ROLLED
    for (twk_u32 first = 0; first < SHARE_VECTORS && senders > 1;
         first += IN_FLIGHT, slot += IN_FLIGHT * VECTOR_PITCH) {
        twk_sum total[IN_FLIGHT][4] = {{0}};
        TWK_ROLLED
        for (twk_u32 sender = 0; sender < senders; sender++) {
            TWK_UNROLL
            for (int i = 0; i < IN_FLIGHT; i++)
                twk_add_vector(total[i], *(const twk_u32x4 *)(slot + sender * SHARE_BYTES + i * VECTOR_PITCH));
        }
        TWK_UNROLL
        for (int i = 0; i < IN_FLIGHT; i++) *(twk_u32x4 *)(slot + i * VECTOR_PITCH) = twk_vector_bits(total[i]);
    }
}

/* Within a cluster, the warps' shares of the one tile are dealt out among the blocks. A warp sends its sums to the
 * inbox of its share's owner, or is the owner and adds the others' to its own. Returns whether it is. */
TWK_FN bool twk_add_in_cluster(const twk_wgmma_args *args, twk_u32 warp, twk_sum sums[SLABS][SLAB_SUMS]) {
    const twk_u32 rank = twk_find_place(&args->walk).k, senders = args->walk.cluster_k.value - 1;
    twk_u32 round = warp;
    const twk_u32 owner = twk_take_digit(&round, args->walk.cluster_k);
    twk_u8 *slot = twk_shared_memory + args->inbox_offset + round * senders * SHARE_BYTES + twk_lane() * 16;
    if (rank != owner) {
        const twk_shared to = twk_in_block(twk_shared_address(slot) + (rank - (rank > owner)) * SHARE_BYTES, owner);
        const twk_shared delivered = twk_in_block(twk_delivered(warp), owner);
        TWK_UNROLL
        for (int vector = 0; vector < SHARE_VECTORS; vector++)
            twk_cluster_send(to + vector * VECTOR_PITCH, twk_vector_bits(twk_sum_vector(sums, vector)), delivered);
        return false;
    }
    if (twk_elect()) twk_mbarrier_arrive_expecting(twk_delivered(warp), senders * SHARE_BYTES);
    twk_mbarrier_wait(twk_delivered(warp), 0);
    twk_merge_slots(slot, senders);
    TWK_UNROLL
    for (int vector = 0; vector < SHARE_VECTORS; vector++)
        twk_add_vector(twk_sum_vector(sums, vector), *(const twk_u32x4 *)(slot + vector * VECTOR_PITCH));
    return true;
}

TWK_FN void twk_add_partials(const twk_wgmma_reduce_args *args, twk_u32 vector, twk_sum sums[4]) {
    enum { IN_FLIGHT = 8 };
    const twk_u32x4 *from = (const twk_u32x4 *)args->partials + vector;
    const twk_u32x4 none = {{0}};
    TWK_ROLLED
    for (twk_u32 split = 0; split < args->splits; split += IN_FLIGHT) {
        twk_u32x4 bits[IN_FLIGHT];
        TWK_UNROLL
        for (twk_u32 i = 0; i < IN_FLIGHT; i++, from += args->split_vectors)
            bits[i] = split + i < args->splits ? twk_load_global(from) : none;
        TWK_UNROLL
        for (int i = 0; i < IN_FLIGHT; i++) twk_add_vector(sums, bits[i]);
    }
}

TWK_FN void twk_finish_element(const twk_wgmma_output *output, twk_u32 batch, twk_u32 row, twk_u32 column, twk_u8 *to,
                               twk_sum sum) {
    const twk_ops *ops = &output->ops;
    float d[4] = {0};
    TWK_UNROLL
    for (int i = 0; i < 4; i++) {
        if (i >= output->tile_d_count + output->chunk_d_count || ops->step[i] == TWK_STEP_SKIP) continue;
        const int dtype = ops->dtype[TWK_D0 + i];
        d[i] = twk_decode_d(twk_load_d_bits(twk_d_address(output, &output->d[i], batch, row, column), dtype), dtype);
    }
    if (ops->dtype[TWK_E] == TWK_I32) *(twk_u32 *)to = twk_sum_bits(sum);
    else twk_store_f32(to, 0, ops->dtype[TWK_E], twk_epilogue_f32(ops, (float)sum, d));
}

/* Through the workspace: one thread of the second kernel finishes four elements of a row. */
TWK_FN void twk_reduce(const twk_wgmma_reduce_args *args) {
    const twk_wgmma_output *output = &args->output;
    const twk_u32 vector = twk_block_x() * TWK_WGMMA_REDUCE_THREADS + twk_thread();
    twk_u32 batch = vector;
    const twk_u32 column = 4 * twk_take_digit(&batch, args->pitch);
    const twk_u32 row = twk_take_digit(&batch, args->m);
    twk_u8 *to = output->e.base + twk_offset(&output->batch, output->e.batch, batch) +
                 twk_offset(&output->rows, output->e.row, row);
    const bool is_plain = output->e_kind == TWK_E_PLAIN_HALVES && !twk_has_ds(output) &&
                          output->ops.e_op < TWK_YAML_OP && output->ops.activation == TWK_NO_ACTIVATION &&
                          output->ops.f32.alpha[0] == 1;
    twk_grid_dependency_wait();
    twk_launch_dependent_grids();
    if (vector >= args->split_vectors) return;
    twk_sum sums[4] = {0};
    twk_add_partials(args, vector, sums);
    if (is_plain) {
        const twk_u32x4 pairs = {
            {twk_pack_halves(sums[0], sums[1], PLAIN_DTYPE), twk_pack_halves(sums[2], sums[3], PLAIN_DTYPE)}};
        twk_store_piece(to + 2ULL * column, pairs, 8);
        return;
    }
    TWK_ROLLED
    for (twk_u32 each = column; each < twk_min_u32(column + 4, output->n); each++) {
        twk_finish_element(output, batch, row, each, to + twk_offset(&output->columns, output->e.column, each),
                           sums[0]);
        TWK_UNROLL
        for (int i = 0; i < 3; i++) sums[i] = sums[i + 1];
    }
}

#endif
