/* In place of store_general.h, for a kernel that swaps A and B and has one mode each way. Such an E is usually
 * contiguous down a tile's columns, as eight lanes' values are, so they are stored straight from the registers. */
#ifndef TWK_WGMMA_STORE_DIRECT_H
#define TWK_WGMMA_STORE_DIRECT_H

#include "common/epilogue.h"
#include "wgmma/fragment.h"

TWK_FN void twk_store_subtile(const twk_wgmma_args *args, const twk_staging *, twk_warp_tile subtile,
                              float x[TWK_SUBTILE_VALUES]) {
    const twk_wgmma_epilogue *epilogue = &args->epilogue;
    const twk_i64 row_stride = epilogue->rows.stride[TWK_E][0], column_stride = epilogue->columns.stride[TWK_E][0];
    const twk_u32 row = subtile.row + twk_lane() / 4, column = twk_lane() % 4 * 2;
    const twk_i32 rows = (twk_i32)(epilogue->m - row), columns = (twk_i32)(subtile.columns - column);
    twk_u8 *first = twk_e_address(epilogue, &subtile) + row * row_stride + (subtile.column + column) * column_stride;
    const auto store_as = [=](const int dtype) {
        return [=](int v, float value) {
            const int down = v / 2 % 2 * 8, across = v / 4 * 8 + v % 2;
            if (down < rows && across < columns)
                twk_store(first + down * row_stride + across * column_stride, 0, dtype, value);
            return value;
        };
    };
    const int dtype = epilogue->ops.dtype[TWK_E];
    if (dtype == TWK_F32) twk_transform<TWK_SUBTILE_VALUES, TWK_LOOP_UNROLLED>(x, store_as(TWK_F32));
    else if (dtype == TWK_BF16) twk_transform<TWK_SUBTILE_VALUES, TWK_LOOP_UNROLLED>(x, store_as(TWK_BF16));
    else if (dtype == TWK_F16) twk_transform<TWK_SUBTILE_VALUES, TWK_LOOP_UNROLLED>(x, store_as(TWK_F16));
    else twk_transform<TWK_SUBTILE_VALUES, TWK_LOOP_ROLLED>(x, store_as(dtype));
}

#endif
