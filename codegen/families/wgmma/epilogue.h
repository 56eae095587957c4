/* The wgmma family's element operations, on one chunk: a warp's 16 rows by up to 64 columns, still in registers.
 *
 * Value 4j + 2h + c of a lane is at row lane / 4 + 8h and column 8j + 2 (lane % 4) + c. Types and operations are chosen
 * once for each chunk, at run time. */
#ifndef TWK_WGMMA_EPILOGUE_H
#define TWK_WGMMA_EPILOGUE_H

#include "common/ops.h"
#include "wgmma/multiply.h"

enum {
    CHUNK_VALUES = SLAB_SUMS < TWK_WGMMA_CHUNK_COLUMNS / 2 ? SLAB_SUMS : TWK_WGMMA_CHUNK_COLUMNS / 2,
    ROW_VALUES = CHUNK_VALUES / 2,
    SLAB_CHUNKS = (SLAB_SUMS + CHUNK_VALUES - 1) / CHUNK_VALUES,
    CHUNKS = SLABS * SLAB_CHUNKS
};

/* A macro, since nvcc unrolls a function before it sees its constant arguments, and a switch for each value is slow to
 * compile. */
#define TWK_MAP(x, count, function)                                       \
    do {                                                                  \
        TWK_UNROLL                                                        \
        for (int v_ = 0; v_ < (count); v_++) (x)[v_] = function((x)[v_]); \
    } while (0)

typedef struct twk_chunk {
    twk_u32 row, column, batch;
    twk_u32 rows, columns; /* that lie inside both the tile and E */
    twk_i64 e_offset;      /* of the batch and the split */
} twk_chunk;

/* Of the values in one of a lane's two rows: the index of number `i`, and how far it is from the lane's first column.
 */
TWK_FN int twk_value_index(const int half, const int i) { return i / 2 * 4 + half * 2 + i % 2; }
TWK_FN int twk_value_column(const int i) { return i / 2 * 8 + i % 2; }

TWK_FN twk_u8 *twk_strip(const twk_wgmma_args *args, twk_u32 warp, twk_u32 strip) {
    return twk_shared_memory + TWK_WGMMA_HEADER_BYTES + args->stages.value * args->stage_bytes +
           (warp * args->strips + strip) * TWK_WGMMA_STRIP_BYTES;
}

/* Waits until TMA has read the warp's next strip, and returns it. */
TWK_FN twk_u8 *twk_await_strip(const twk_wgmma_args *args, const twk_consumer *consumer) {
    twk_tma_await_reads(args->strips - 1);
    __syncwarp();
    return twk_strip(args, consumer->warp, consumer->strip);
}

/* This lane's address for stmatrix or ldmatrix on a strip's columns from 16j on. */
TWK_FN twk_shared twk_matrix_row(const twk_u8 *strip, const int j) {
    return (twk_shared_address(strip) + twk_swizzled(twk_lane() % 16, twk_lane() / 16 * 16)) ^ 32 * j;
}

TWK_FN twk_i32 twk_lane_columns(const twk_chunk *chunk) { return (twk_i32)(chunk->columns - twk_lane() % 4 * 2); }

/* The lane's first element in one of its rows. A row past the end repeats the last. */
TWK_FN const twk_u8 *twk_lane_d_address(const twk_wgmma_output *output, twk_u32 i, const twk_chunk *chunk, int half) {
    const twk_u32 row = chunk->row + twk_min_u32(twk_lane() / 4 + 8 * half, chunk->rows - 1);
    return twk_d_address(output, &output->d[i], chunk->batch, row, chunk->column + twk_lane() % 4 * 2);
}

/* What a step multiplies D by before it adds it. */
TWK_FN float twk_step_factor(const twk_ops *ops, twk_u32 i) {
    return ops->step[i] == TWK_STEP_ADD_BETA ? ops->f32.beta[0] : 1;
}

TWK_FN twk_u32 twk_load_d_bits(const twk_u8 *from, int dtype) {
    return dtype == TWK_F32 ? *(const twk_any_u32 *)from : *(const twk_u16 *)from;
}

TWK_FN float twk_decode_d(twk_u32 bits, int dtype) {
    return dtype == TWK_F16 ? twk_decode(bits, TWK_F16) : twk_f32_from_bits(dtype == TWK_F32 ? bits : bits << 16);
}

/* One of the lane's rows of a D of any stride, as f16, bf16 or f32. */
TWK_FN void twk_load_d_row(const twk_wgmma_output *output, twk_u32 i, const twk_chunk *chunk, const int half,
                           float d[ROW_VALUES]) {
    const twk_u8 *from = twk_lane_d_address(output, i, chunk, half);
    const twk_i64 stride = output->d[i].column[0];
    const twk_i32 columns = twk_lane_columns(chunk);
    const int dtype = output->ops.dtype[TWK_D0 + i];
    if (dtype == TWK_F32) {
        TWK_UNROLL
        for (int v = 0; v < ROW_VALUES; from += v % 2 ? 7 * stride : stride, v++)
            d[v] = twk_value_column(v) < columns ? *(const float *)from : 0;
        return;
    }
    twk_u16 bits[ROW_VALUES];
    TWK_UNROLL
    for (int v = 0; v < ROW_VALUES; from += v % 2 ? 7 * stride : stride, v++)
        bits[v] = twk_value_column(v) < columns ? *(const twk_u16 *)from : 0;
    TWK_UNROLL
    for (int v = 0; v < ROW_VALUES; v++) d[v] = dtype == TWK_F16 ? twk_f16_to_f32(bits[v]) : twk_bf16_to_f32(bits[v]);
}

#ifdef TWK_HAS_YAML_OPS

TWK_FN void twk_apply_epilogue(const twk_wgmma_output *output, const twk_chunk *chunk, float x[CHUNK_VALUES]) {
    if (output->ops.e_op < TWK_YAML_OP) return; /* these are partial sums */
    TWK_UNROLL
    for (int half = 0; half < 2; half++) {
        float d[4][ROW_VALUES] = {{0}};
        TWK_UNROLL
        for (int i = 0; i < 4; i++) /* the compiler drops the loads that the op has no use for */
            if (i < output->chunk_d_count) twk_load_d_row(output, i, chunk, half, d[i]);
        TWK_UNROLL
        for (int v = 0; v < ROW_VALUES; v++) {
            float *value = &x[twk_value_index(half, v)];
            const float inputs[5] = {*value, d[0][v], d[1][v], d[2][v], d[3][v]};
            *value = twk_yaml_op_f32(TWK_YAML_KEY(TWK_E, output->ops.e_op), inputs, output->ops.f32.e_yaml);
        }
    }
}

#else

TWK_FN void twk_apply_strided_d(const twk_wgmma_output *output, twk_u32 i, const twk_chunk *chunk,
                                float x[CHUNK_VALUES]) {
    const float factor = twk_step_factor(&output->ops, i);
    const bool multiplies = output->ops.step[i] == TWK_STEP_MULTIPLY;
    TWK_UNROLL
    for (int half = 0; half < 2; half++) {
        float d[ROW_VALUES];
        twk_load_d_row(output, i, chunk, half, d);
        TWK_UNROLL
        for (int v = 0; v < ROW_VALUES; v++) {
            float *value = &x[twk_value_index(half, v)];
            *value = multiplies ? *value * d[v] : twk_mad_f32(factor, d[v], *value);
        }
    }
}

TWK_FN void twk_apply_epilogue(const twk_wgmma_output *output, const twk_chunk *chunk, float x[CHUNK_VALUES]) {
    TWK_ROLLED
    for (twk_u32 i = 0; i < output->chunk_d_count; i++)
        if (output->ops.step[i] != TWK_STEP_SKIP) twk_apply_strided_d(output, i, chunk, x);
    const int activation = output->ops.activation;
    if (activation == TWK_NO_ACTIVATION) return;
    if (activation == TWK_RELU) TWK_MAP(x, CHUNK_VALUES, twk_relu_f32);
    else if (activation == TWK_GELU) TWK_MAP(x, CHUNK_VALUES, twk_gelu_f32);
    else if (activation == TWK_FAST_GELU) TWK_MAP(x, CHUNK_VALUES, twk_fast_gelu_f32);
    else TWK_MAP(x, CHUNK_VALUES, twk_silu_f32);
}

#endif
#endif
