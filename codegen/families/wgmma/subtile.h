/* The general epilogue: a rolled loop over a warp's subtiles, so that its many branches are compiled once. */
#ifndef TWK_WGMMA_SUBTILE_H
#define TWK_WGMMA_SUBTILE_H

#include "common/epilogue.h"
#include "wgmma/fragment.h"

enum { TWK_ROW_VALUES = TWK_SUBTILE_VALUES / 2 }; /* in one of a lane's two rows */

/* Registers cannot be indexed, so each subtile from FIRST on has a branch that copies it. */
template <int FIRST, int ATOMS, int VALUES>
TWK_FN void twk_copy_subtile(const twk_accumulators<float, ATOMS, VALUES> &x, twk_u32 index,
                             float subtile[TWK_SUBTILE_VALUES]) {
    enum { ACROSS = TWK_ATOM_SUBTILES<VALUES>, START = FIRST % ACROSS * TWK_SUBTILE_VALUES };
    if constexpr (FIRST + 1 < ATOMS * ACROSS)
        if (index != FIRST) return twk_copy_subtile<FIRST + 1>(x, index, subtile);
    constexpr int COUNT = START + TWK_SUBTILE_VALUES < VALUES ? TWK_SUBTILE_VALUES : VALUES - START;
    __builtin_memcpy(subtile, &x.atom[FIRST / ACROSS][START], COUNT * sizeof(float));
    TWK_UNROLL
    for (int v = 0; v < TWK_SUBTILE_VALUES; v++) {
        if (v >= COUNT) subtile[v] = 0;
        if (FIRST > 0) asm volatile("" : "+f"(subtile[v])); /* keeps it a branch, and not a select among them all */
    }
}

/* Calls body(subtile, values) for each subtile that has elements of E. */
template <int ATOMS, int VALUES, typename Body>
TWK_FN void twk_for_each_subtile(const twk_wgmma_epilogue *epilogue, const twk_warp_tile *tile,
                                 const twk_accumulators<float, ATOMS, VALUES> &x, Body body) {
    enum { ACROSS = TWK_ATOM_SUBTILES<VALUES>, SUBTILES = ATOMS * ACROSS };
    float values[TWK_SUBTILE_VALUES];
    twk_copy_subtile<0>(x, 0, values);
    TWK_ROLLED
    for (twk_u32 index = 0;;) {
        const twk_u32 row = tile->row + index / ACROSS * TWK_WGMMA_ATOM_ROWS;
        const twk_u32 skipped = index % ACROSS * TWK_WGMMA_SUBTILE_COLUMNS;
        if (row >= epilogue->m) return;
        if (skipped < tile->columns)
            body({row, tile->column + skipped, tile->batch,
                  twk_min_u32(TWK_WGMMA_SUBTILE_COLUMNS, tile->columns - skipped), tile->e_offset},
                 values);
        if (++index == SUBTILES) return;
        if constexpr (SUBTILES > 1) twk_copy_subtile<1>(x, index, values);
    }
}

/* One of the lane's rows of a D of any stride. A row past the end repeats the last. */
TWK_FN void twk_load_d_row(const twk_wgmma_epilogue *epilogue, twk_u32 i, const twk_warp_tile *subtile, const int half,
                           float d[TWK_ROW_VALUES]) {
    const twk_u32 row = twk_min_u32(subtile->row + twk_lane() / 4 + 8 * half, epilogue->m - 1);
    const twk_u8 *from = twk_d_address(epilogue, i, subtile->batch, row, subtile->column + twk_lane() % 4 * 2);
    const twk_i64 stride = epilogue->columns.stride[TWK_D0 + i][0];
    const twk_i32 columns = (twk_i32)(subtile->columns - twk_lane() % 4 * 2);
    const int dtype = epilogue->ops.dtype[TWK_D0 + i];
    if (dtype == TWK_F32) {
        TWK_UNROLL
        for (int v = 0; v < TWK_ROW_VALUES; v++) {
            d[v] = twk_value_column(v) < columns ? *(const float *)from : 0;
            from += v % 2 ? 7 * stride : stride;
        }
        return;
    }
    twk_u16 bits[TWK_ROW_VALUES];
    TWK_UNROLL
    for (int v = 0; v < TWK_ROW_VALUES; v++) {
        bits[v] = twk_value_column(v) < columns ? *(const twk_u16 *)from : 0;
        from += v % 2 ? 7 * stride : stride;
    }
    TWK_UNROLL
    for (int v = 0; v < TWK_ROW_VALUES; v++)
        d[v] = dtype == TWK_F16 ? twk_f16_to_f32(bits[v]) : twk_bf16_to_f32(bits[v]);
}

/* Calls body(half, values) on each of the lane's two rows, which takes half the registers for a D. */
template <typename Body> TWK_FN void twk_for_each_row(float x[TWK_SUBTILE_VALUES], Body body) {
    TWK_UNROLL
    for (int half = 0; half < 2; half++) {
        float row[TWK_ROW_VALUES];
        TWK_UNROLL
        for (int v = 0; v < TWK_ROW_VALUES; v++) row[v] = x[twk_value_index(half, v)];
        body(half, row);
        TWK_UNROLL
        for (int v = 0; v < TWK_ROW_VALUES; v++) x[twk_value_index(half, v)] = row[v];
    }
}

/* All that follows alpha and the Ds that the whole tile has had. */
TWK_FN void twk_apply_subtile_ops(const twk_wgmma_epilogue *epilogue, const twk_warp_tile *subtile,
                                  float x[TWK_SUBTILE_VALUES]) {
    const twk_ops *ops = &epilogue->ops;
#ifdef TWK_HAS_YAML_OPS
    twk_for_each_row(x, [&](int half, float *row) {
        twk_apply_yaml_op<TWK_ROW_VALUES>(ops, epilogue->subtile_d_count, 1.0F, row, [&](int tensor, float *d) {
            twk_load_d_row(epilogue, tensor - TWK_D0, subtile, half, d);
        });
    });
#else
    const auto step = [&](int i) {
        twk_for_each_row(x, [&](int half, float *row) {
            float d[TWK_ROW_VALUES];
            twk_load_d_row(epilogue, i, subtile, half, d);
            twk_apply_step<TWK_ROW_VALUES>(ops, i, row, d);
        });
    };
    twk_walk_epilogue(ops, epilogue->subtile_d_count, step,
                      [&] { twk_apply_activation<TWK_SUBTILE_VALUES, TWK_LOOP_UNROLLED>(ops->activation, x); });
#endif
}

#endif
