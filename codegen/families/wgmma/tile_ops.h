/* The wgmma family's element operations on a warp's whole share of a tile, in place. A load takes a thousand cycles
 * while TMA is busy, so each D is fetched in as few round trips as the free registers allow. */
#ifndef TWK_WGMMA_TILE_OPS_H
#define TWK_WGMMA_TILE_OPS_H

#include "wgmma/epilogue.h"

/* Where a warp's share starts. Its other slabs follow 64 rows apart. */
typedef struct twk_share {
    twk_u32 row, column, batch;
    twk_u32 columns; /* that lie inside both the tile and E */
    twk_i64 e_offset;
} twk_share;

/* What a step adds to each sum, or multiplies it by, for one element of D. */
TWK_FN float twk_step_operand(const twk_ops *ops, twk_u32 i, twk_u32 bits) {
    return twk_step_factor(ops, i) * twk_decode_d(bits, ops->dtype[TWK_D0 + i]);
}

TWK_FN void twk_combine_columns(const twk_u8 *strip, float x[SLABS][SLAB_SUMS], const int step) {
    TWK_UNROLL
    for (int j = 0; j < SLAB_SUMS / 8; j++) {
        const twk_f32x4 four = ((const twk_f32x4 *)strip)[4 * j + twk_lane() % 4];
        TWK_UNROLL
        for (int v = 0; v < 8 * SLABS; v++) {
            float *value = &x[v / 8][8 * j + v % 8];
            *value = twk_step_f32(step, *value, four[v / 4 % 2 * 2 + v % 2], 1);
        }
    }
}

/* The row of D passes through a strip, in an order that lets a lane read four of its columns at once. */
TWK_FN void twk_apply_per_column(const twk_wgmma_output *output, twk_u32 i, const twk_share *share, twk_u8 *strip,
                                 float x[SLABS][SLAB_SUMS]) {
    enum { LOADS = (TILE_N + 31) / 32 };
    const twk_wgmma_tensor *d = &output->d[i];
    const twk_u8 *first = d->base + twk_offset(&output->batch, d->batch, share->batch) + share->column * d->column[0];
    const twk_u32 lane = twk_lane(), own_column = (lane & 17) | (lane & 2) << 2 | (lane & 12) >> 1;
    twk_u32 bits[LOADS];
    TWK_UNROLL
    for (int j = 0; j < LOADS; j++) {
        const twk_u32 column = twk_min_u32(32 * j + own_column, share->columns - 1);
        bits[j] = twk_load_d_bits(first + column * d->column[0], output->ops.dtype[TWK_D0 + i]);
    }
    TWK_UNROLL
    for (int j = 0; j < LOADS; j++)
        ((twk_any_u32 *)strip)[32 * j + lane] = twk_f32_bits(twk_step_operand(&output->ops, i, bits[j]));
    __syncwarp();
    if (output->ops.step[i] == TWK_STEP_MULTIPLY) twk_combine_columns(strip, x, TWK_STEP_MULTIPLY);
    else twk_combine_columns(strip, x, TWK_STEP_ADD);
    __syncwarp();
}

TWK_FN void twk_apply_per_row(const twk_wgmma_output *output, twk_u32 i, const twk_share *share,
                              float x[SLABS][SLAB_SUMS]) {
    twk_u32 bits[(SLABS + 1) / 2];
    TWK_UNROLL
    for (int j = 0; j < (SLABS + 1) / 2; j++) {
        const twk_u32 row =
            twk_min_u32(share->row + (2 * j + twk_lane() / 16) * SLAB_ROWS + twk_lane() % 16, output->m - 1);
        bits[j] =
            twk_load_d_bits(twk_d_address(output, &output->d[i], share->batch, row, 0), output->ops.dtype[TWK_D0 + i]);
    }
    TWK_UNROLL
    for (int part = 0; part < 2 * SLABS; part++) {
        const twk_u32 own = __shfl_sync(0xffffffffU, bits[part / 4], part % 4 * 8 + twk_lane() / 4);
        const float operand = twk_step_operand(&output->ops, i, own);
        const bool multiplies = output->ops.step[i] == TWK_STEP_MULTIPLY;
        const float scale = multiplies ? operand : 1, shift = multiplies ? -0.0F : operand;
        TWK_UNROLL
        for (int v = 0; v < SLAB_SUMS / 2; v++) {
            float *value = &x[part / 2][twk_value_index(part % 2, v)];
            *value = twk_mad_f32(*value, scale, shift);
        }
    }
}

/* Each lane takes 16 bytes from every fourth row, and the warp reads whole lines. */
TWK_FN void twk_fetch_matrix_chunk(const twk_wgmma_output *output, const twk_share *share, const twk_u8 *first,
                                   twk_i64 row_stride, const int index, twk_u32x4 pieces[4]) {
    const int column = index % SLAB_CHUNKS * TWK_WGMMA_CHUNK_COLUMNS;
    const twk_i32 rows = (twk_i32)(output->m - share->row - twk_lane() / 8);
    TWK_UNROLL
    for (int j = 0; j < 4; j++) {
        const int row = index / SLAB_CHUNKS * SLAB_ROWS + 4 * j;
        const twk_u32x4 none = {{0}};
        const bool exists = row < rows && column + twk_lane() % 8 * 8 < share->columns;
        pieces[j] = exists ? twk_load_global(first + row * row_stride + 2 * column) : none;
    }
}

TWK_FN void twk_combine_matrix_chunk(const twk_ops *ops, twk_u32 i, const twk_u8 *strip, const int first,
                                     float x[SLAB_SUMS], const int step) {
    const float factor = twk_step_factor(ops, i);
    TWK_UNROLL
    for (int j = 0; j < CHUNK_VALUES / 8; j++) {
        if (first + 8 * j >= SLAB_SUMS) continue;
        twk_u32 pairs[4];
        twk_load_matrices(twk_matrix_row(strip, j), pairs);
        TWK_UNROLL
        for (int v = 0; v < 8; v++) {
            const twk_u32 pair = pairs[v / 2];
            const float high =
                PLAIN_DTYPE == TWK_BF16 ? twk_f32_from_bits(pair & 0xffff0000U) : twk_decode(pair >> 16, PLAIN_DTYPE);
            float *value = &x[first + 8 * j + v];
            *value = twk_step_f32(step, *value, v % 2 ? high : twk_decode(pair, PLAIN_DTYPE), factor);
        }
    }
}

/* The chunks pass through a strip, which turns whole lines into the layout of the sums. */
TWK_FN void twk_apply_matrix(const twk_wgmma_output *output, twk_u32 i, const twk_share *share, twk_u8 *strip,
                             float x[SLABS][SLAB_SUMS]) {
    enum { SUMS = SLABS * SLAB_SUMS, AHEAD = SUMS > 160 ? 1 : SUMS > 128 || SUMS <= 64 ? 2 : 4 };
    const twk_wgmma_tensor *d = &output->d[i];
    const twk_u8 *first = d->base + twk_offset(&output->batch, d->batch, share->batch) +
                          (share->row + twk_lane() / 8) * d->row[0] + (share->column + twk_lane() % 8 * 8) * 2ULL;
    twk_u32x4 pieces[AHEAD][4];
    TWK_UNROLL
    for (int index = 0; index < AHEAD; index++)
        if (index < CHUNKS) twk_fetch_matrix_chunk(output, share, first, d->row[0], index, pieces[index]);
    TWK_UNROLL
    for (int index = 0; index < CHUNKS; index++) {
        TWK_UNROLL
        for (int j = 0; j < 4; j++)
            *(twk_u32x4 *)(strip + twk_swizzled(4 * j + twk_lane() / 8, twk_lane() % 8 * 16)) =
                pieces[index % AHEAD][j];
        if (index + AHEAD < CHUNKS)
            twk_fetch_matrix_chunk(output, share, first, d->row[0], index + AHEAD, pieces[index % AHEAD]);
        __syncwarp();
        const int start = index % SLAB_CHUNKS * CHUNK_VALUES;
        if (output->ops.step[i] == TWK_STEP_MULTIPLY)
            twk_combine_matrix_chunk(&output->ops, i, strip, start, x[index / SLAB_CHUNKS], TWK_STEP_MULTIPLY);
        else twk_combine_matrix_chunk(&output->ops, i, strip, start, x[index / SLAB_CHUNKS], TWK_STEP_ADD_BETA);
        __syncwarp();
    }
}

TWK_FN void twk_apply_tile_ds(const twk_wgmma_args *args, const twk_consumer *consumer, const twk_share *share,
                              float x[SLABS][SLAB_SUMS]) {
#ifndef TWK_HAS_YAML_OPS
    const twk_wgmma_output *output = &args->output;
    TWK_ROLLED
    for (twk_u32 i = 0; i < output->tile_d_count; i++) {
        if (output->ops.step[i] == TWK_STEP_SKIP) continue;
        twk_u8 *strip = twk_await_strip(args, consumer);
        if (output->d_kind[i] == TWK_D_PER_COLUMN) twk_apply_per_column(output, i, share, strip, x);
        else if (output->d_kind[i] == TWK_D_PER_ROW) twk_apply_per_row(output, i, share, x);
        else twk_apply_matrix(output, i, share, strip, x);
    }
#endif
}

/* Returns whether the epilogue is now done. Unrolling pays for ReLU, for GELU where ping-pong can then hide it, and in
 * the smallest tiles, whose kernels are over too soon to fetch the general epilogue's scattered code. */
TWK_FN bool twk_try_to_activate(const twk_wgmma_output *output, float x[SLABS][SLAB_SUMS]) {
    const int activation = output->ops.activation;
    const bool is_small = CHUNKS == 1;
    if (output->chunk_d_count > 0 || output->ops.e_op >= TWK_YAML_OP) return false;
    if (activation == TWK_NO_ACTIVATION) return true;
    if (activation == TWK_RELU) TWK_MAP(&x[0][0], SLABS * SLAB_SUMS, twk_relu_f32);
    else if (activation == TWK_GELU && (TEAMS > 1 || is_small)) TWK_MAP(&x[0][0], SLABS * SLAB_SUMS, twk_gelu_f32);
    else if (activation == TWK_SILU && is_small) TWK_MAP(&x[0][0], SLABS * SLAB_SUMS, twk_silu_f32);
    else return false;
    return true;
}

/* Integer sums on their way to an i32 E keep their bits. A branch for that would make the compiler spill them all. */
TWK_FN void twk_scale_sums(const twk_ops *ops, twk_sum sums[SLABS][SLAB_SUMS], float x[SLABS][SLAB_SUMS]) {
    const bool converts = SUMS_ARE_INTEGERS && ops->dtype[TWK_E] != TWK_I32;
    TWK_UNROLL
    for (int v = 0; v < SLABS * SLAB_SUMS; v++) {
        const twk_sum sum = sums[v / SLAB_SUMS][v % SLAB_SUMS];
        x[v / SLAB_SUMS][v % SLAB_SUMS] =
            converts ? ops->f32.alpha[0] * (float)sum : twk_f32_from_bits(twk_sum_bits(sum));
    }
    if (!SUMS_ARE_INTEGERS && ops->f32.alpha[0] != 1) {
        TWK_UNROLL
        for (int v = 0; v < SLABS * SLAB_SUMS; v++) x[v / SLAB_SUMS][v % SLAB_SUMS] *= ops->f32.alpha[0];
    }
}

#endif
