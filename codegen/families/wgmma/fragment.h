/* Which elements of E a consumer warp holds, and its staging buffers in shared memory.
 *
 * A thread's accumulators are an array [ATOMS][VALUES]. An atom is one wgmma's 64 rows, of which the warp has 16, by
 * the tile's 2 * VALUES columns. Value 4j + 2h + c of a lane is at row lane / 4 + 8h and column 8j + 2 (lane % 4) + c.
 * A fragment is 8 values, or 16 columns, and a subtile is four fragments. */
#ifndef TWK_WGMMA_FRAGMENT_H
#define TWK_WGMMA_FRAGMENT_H

#include "common/lanes.h"
#include "wgmma/pipeline.h"
#include "wgmma/scheduler.h"

enum {
    TWK_FRAGMENT_VALUES = 8,
    TWK_SUBTILE_VALUES = TWK_WGMMA_SUBTILE_COLUMNS / 2,
    TWK_SUBTILE_FRAGMENTS = TWK_SUBTILE_VALUES / TWK_FRAGMENT_VALUES
};

template <int VALUES> constexpr int TWK_ATOM_SUBTILES = (VALUES + TWK_SUBTILE_VALUES - 1) / TWK_SUBTILE_VALUES;

/* Of the values in one of a lane's two rows: the index of number `i`, and its distance from the lane's first column. */
TWK_FN int twk_value_index(const int half, const int i) { return i / 2 * 4 + half * 2 + i % 2; }
TWK_FN int twk_value_column(const int i) { return i / 2 * 8 + i % 2; }

/* Functions that loop over them take them by value. nvcc keeps an array in memory until every loop over it is unrolled,
 * and one that is there throughout the kernel takes it quadratic time. The copies cost no instruction. */
template <typename Value, int ATOMS, int VALUES> struct twk_accumulators {
    Value atom[ATOMS][VALUES];
    __device__ __forceinline__ Value *operator[](int i) { return atom[i]; }
};

/* Where a warp's part of a tile, or a subtile of that, starts. */
typedef struct twk_warp_tile {
    twk_u32 row, column, batch;
    twk_u32 columns;  /* that lie inside both the tile and E */
    twk_i64 e_offset; /* of the batch and the slice */
} twk_warp_tile;

/* For warp 0 to 3 of a warpgroup. */
TWK_FN twk_warp_tile twk_warp_tile_of(const twk_wgmma_epilogue *epilogue, const twk_tile_shape shape,
                                      const twk_tile *tile, twk_u32 first_atom, twk_u32 warp) {
    const twk_u32 row = tile->row + first_atom * TWK_WGMMA_ATOM_ROWS + warp * TWK_WGMMA_WARP_ROWS;
    const bool exists = row < epilogue->m && tile->column < epilogue->n;
    return {row, tile->column, tile->batch, exists ? twk_min_u32(shape.n, epilogue->n - tile->column) : 0,
            twk_offset(&epilogue->batch, TWK_E, tile->batch) + tile->slice * epilogue->slice_stride};
}

TWK_FN twk_u8 *twk_e_address(const twk_wgmma_epilogue *epilogue, const twk_warp_tile *tile) {
    return (twk_u8 *)epilogue->tensor[TWK_E] + tile->e_offset;
}

TWK_FN twk_u32 twk_d_count(const twk_wgmma_epilogue *epilogue) {
    return epilogue->tile_d_count + epilogue->subtile_d_count;
}

TWK_FN const twk_u8 *twk_d_matrix(const twk_wgmma_epilogue *epilogue, twk_u32 i, twk_u32 batch) {
    return (const twk_u8 *)epilogue->tensor[TWK_D0 + i] + twk_offset(&epilogue->batch, TWK_D0 + i, batch);
}

TWK_FN const twk_u8 *twk_d_address(const twk_wgmma_epilogue *epilogue, twk_u32 i, twk_u32 batch, twk_u32 row,
                                   twk_u32 column) {
    return twk_d_matrix(epilogue, i, batch) + twk_offset(&epilogue->rows, TWK_D0 + i, row) +
           column * epilogue->columns.stride[TWK_D0 + i][0];
}

/* A D is f32, f16 or bf16. */
TWK_FN twk_u32 twk_load_d_bits(const twk_u8 *from, int dtype) {
    return dtype == TWK_F32 ? *(const twk_any_u32 *)from : *(const twk_u16 *)from;
}

TWK_FN float twk_decode_d(twk_u32 bits, int dtype) {
    return dtype == TWK_F16 ? twk_f16_to_f32((twk_u16)bits) : twk_f32_from_bits(dtype == TWK_F32 ? bits : bits << 16);
}

TWK_FN twk_u32 twk_pack_halves(float low, float high, const int dtype) {
    return dtype == TWK_F16 ? twk_pack_f16(low, high) : twk_pack_bf16(low, high);
}

/* As stmatrix takes it. */
TWK_FN twk_u32x4 twk_pack_fragment(const float x[TWK_FRAGMENT_VALUES], const int dtype) {
    return {{twk_pack_halves(x[0], x[1], dtype), twk_pack_halves(x[2], x[3], dtype), twk_pack_halves(x[4], x[5], dtype),
             twk_pack_halves(x[6], x[7], dtype)}};
}

/* A warp fills its staging buffers in turn. */
typedef struct twk_staging {
    twk_u32 warp; /* among all the consumers */
    twk_u32 next;
} twk_staging;

/* Waits until TMA has read the next one, and returns it. */
TWK_FN twk_u8 *twk_staging_acquire(const twk_wgmma_args *args, const twk_staging *staging) {
    twk_tma_store_wait(args->staging_buffers - 1);
    __syncwarp();
    return twk_staging_buffer(args, staging->warp, staging->next);
}

/* Every buffer makes one group of stores, even an empty one, so that groups and buffers stay in step. */
TWK_FN void twk_staging_commit(const twk_wgmma_args *args, twk_staging *staging) {
    twk_tma_store_commit();
    staging->next ^= args->staging_buffers - 1;
}

/* This lane's address for stmatrix or ldmatrix on a buffer's fragment number `j`. */
TWK_FN twk_shared twk_fragment_address(const twk_u8 *buffer, const int j) {
    return (twk_shared_address(buffer) + twk_swizzled(twk_lane() % 16, twk_lane() / 16 * 16)) ^ 32 * j;
}

#endif
