/* The store of one subtile to an E of any type and strides. It is written to a staging buffer, and sent on by TMA if
 * that is a box of E's tensor map, or else by the widest stores that fit. */
#ifndef TWK_WGMMA_STORE_GENERAL_H
#define TWK_WGMMA_STORE_GENERAL_H

#include "wgmma/store.h"

template <int DTYPE> TWK_FN void twk_stage_bytes(twk_u8 *buffer, const float x[TWK_SUBTILE_VALUES]) {
    TWK_UNROLL
    for (int pair = 0; pair < TWK_SUBTILE_VALUES / 2; pair++) {
        float low = x[2 * pair], high = x[2 * pair + 1];
        if constexpr (DTYPE == TWK_E5M2) /* or its tests for infinity would be hoisted into every type's path */
            asm volatile("" : "+f"(low), "+f"(high));
        twk_u16 *to = (twk_u16 *)twk_pair_address(buffer, pair, 1);
        if constexpr (DTYPE == TWK_E4M3) *to = twk_pack_e4m3(low, high);
        else if constexpr (DTYPE == TWK_E5M2) *to = twk_pack_e5m2(low, high);
        else *to = (twk_u16)((twk_u8)twk_f32_to_i8(low) | (twk_u8)twk_f32_to_i8(high) << 8);
    }
}

/* A buffer holds half a subtile of 4-byte elements. The second half then moves down to take the place of the first. */
TWK_FN void twk_stage_subtile(twk_u8 *buffer, float x[TWK_SUBTILE_VALUES], int dtype) {
    if (dtype == TWK_BF16) {
        twk_stage_halves(buffer, x, TWK_SUBTILE_VALUES, TWK_BF16);
    } else if (dtype == TWK_F16) {
        twk_stage_halves(buffer, x, TWK_SUBTILE_VALUES, TWK_F16);
    } else if (dtype == TWK_F32 || dtype == TWK_I32) {
        twk_stage_words(buffer, x, TWK_SUBTILE_VALUES);
        TWK_UNROLL
        for (int v = 0; v < TWK_STAGED_WORDS; v++) x[v] = x[TWK_STAGED_WORDS + v];
    } else if (dtype == TWK_E4M3) {
        twk_stage_bytes<TWK_E4M3>(buffer, x);
    } else if (dtype == TWK_E5M2) {
        twk_stage_bytes<TWK_E5M2>(buffer, x);
    } else {
        twk_stage_bytes<TWK_I8>(buffer, x);
    }
}

/* A box lies within the first mode of the rows and of the columns, and TMA clips it to them. It will do if what is left
 * is just what must be written. */
TWK_FN bool twk_try_send_box(const twk_wgmma_args *args, const twk_warp_tile *part, twk_u32 rows, twk_u32 box_columns,
                             const twk_u8 *buffer) {
    const twk_wgmma_epilogue *epilogue = &args->epilogue;
    if (!epilogue->has_map) return false;
    twk_u32 outer_row = part->row, outer_column = part->column;
    const twk_u32 y = twk_take_digit(&outer_row, epilogue->rows.length[0]);
    const twk_u32 x = twk_take_digit(&outer_column, epilogue->columns.length[0]);
    if (rows != twk_min_u32(TWK_WGMMA_WARP_ROWS, epilogue->rows.length[0].value - y) ||
        part->columns != twk_min_u32(box_columns, epilogue->columns.length[0].value - x))
        return false;
    twk_i64 offset = part->e_offset;
    if (outer_row) offset += twk_offset(&epilogue->rows, TWK_E, part->row - y);
    if (outer_column) offset += twk_offset(&epilogue->columns, TWK_E, part->column - x);
    twk_send_box(args, buffer, x, y, offset);
    return true;
}

/* Neighbouring lanes take neighbouring vectors of a row, and each has a few loads in flight. */
template <int BYTES>
TWK_FN void twk_send_vectors(const twk_wgmma_epilogue *epilogue, const twk_warp_tile *part, twk_u32 rows,
                             const twk_u8 *buffer, twk_u8 *const *row_address, twk_u32 log2_bytes) {
    constexpr twk_u32 ROW_LANES = BYTES > 4 ? TWK_WGMMA_LINE_BYTES / BYTES : 32, PASS_ROWS = 32 / ROW_LANES;
    constexpr int IN_FLIGHT = BYTES == 16 ? 2 : 4;
    TWK_ROLLED
    for (twk_u32 byte = twk_lane() % ROW_LANES * BYTES; byte < part->columns << log2_bytes; byte += ROW_LANES * BYTES) {
        const twk_i64 offset = twk_offset(&epilogue->columns, TWK_E, part->column + (byte >> log2_bytes));
        TWK_ROLLED
        for (twk_u32 row = twk_lane() / ROW_LANES; row < rows; row += IN_FLIGHT * PASS_ROWS) {
            twk_u32x4 vector[IN_FLIGHT];
            twk_u8 *to[IN_FLIGHT];
            TWK_UNROLL
            for (int i = 0; i < IN_FLIGHT; i++) {
                vector[i] = twk_load_lanes(buffer + twk_swizzled(row + i * PASS_ROWS, byte), BYTES);
                to[i] = row_address[row + i * PASS_ROWS] + offset;
            }
            TWK_UNROLL
            for (int i = 0; i < IN_FLIGHT; i++)
                if (i == 0 || row + i * PASS_ROWS < rows) twk_store_global(to[i], vector[i], BYTES);
        }
    }
}

/* For contiguous rows of halves that start anywhere. A row is written as the aligned vectors that lie within it, each
 * shifted out of two of the buffer's, and then the few elements at its ends. */
TWK_FN void twk_send_shifted(const twk_warp_tile *part, twk_u32 rows, const twk_u8 *buffer,
                             twk_u8 *const *row_address) {
    const twk_u32 own_byte = twk_lane() % 8 * 16, row_bytes = 2 * part->columns;
    TWK_UNROLL
    for (int pass = 0; pass < TWK_WGMMA_WARP_ROWS / 4; pass++) {
        const twk_u32 row = 4 * pass + twk_lane() / 8, length = row < rows ? row_bytes : 0;
        twk_u8 *to = row_address[row] + 2ULL * part->column;
        const twk_u32 head = (0 - (twk_u32)(twk_u64)to) % 16, body = head < length ? (length - head) / 16 * 16 : 0;
        const twk_u32 first_end = own_byte / 8 + (own_byte / 8 < head ? 0 : body),
                      second_end = own_byte / 8 + body + 16;
        const twk_u32x4 low = twk_load_lanes(buffer + twk_swizzled(row, own_byte), 16);
        const twk_u32x4 high = twk_load_lanes(buffer + twk_swizzled(row, (own_byte + 16) % TWK_WGMMA_LINE_BYTES), 16);
        const twk_u32x4 end = twk_load_lanes(buffer + twk_swizzled(row, first_end % TWK_WGMMA_LINE_BYTES), 2);
        if (own_byte < body) twk_store_global(to + head + own_byte, twk_shift_lanes(low, high, 16, head), 16);
        if (first_end < length) twk_store_global(to + first_end, end, 2);
        if (second_end < length)
            twk_store_global(to + second_end, twk_load_lanes(buffer + twk_swizzled(row, second_end), 2), 2);
    }
}

TWK_FN void twk_send_by_stores(const twk_wgmma_epilogue *epilogue, const twk_warp_tile *part, twk_u32 rows,
                               const twk_u8 *buffer, twk_u32 warp, twk_u32 log2_bytes) {
    twk_u8 **row_address = twk_header()->row_address[warp];
    if (twk_lane() < TWK_WGMMA_WARP_ROWS)
        row_address[twk_lane()] =
            twk_e_address(epilogue, part) + twk_offset(&epilogue->rows, TWK_E, part->row + twk_lane());
    __syncwarp();
    if (epilogue->shifts) twk_send_shifted(part, rows, buffer, row_address);
    else if (epilogue->store_bytes == 16) twk_send_vectors<16>(epilogue, part, rows, buffer, row_address, log2_bytes);
    else if (epilogue->store_bytes == 8) twk_send_vectors<8>(epilogue, part, rows, buffer, row_address, log2_bytes);
    else if (epilogue->store_bytes == 4) twk_send_vectors<4>(epilogue, part, rows, buffer, row_address, log2_bytes);
    else if (epilogue->store_bytes == 2) twk_send_vectors<2>(epilogue, part, rows, buffer, row_address, log2_bytes);
    else twk_send_vectors<1>(epilogue, part, rows, buffer, row_address, log2_bytes);
}

TWK_FN void twk_store_subtile(const twk_wgmma_args *args, twk_staging *staging, twk_warp_tile part,
                              float x[TWK_SUBTILE_VALUES]) {
    const int dtype = args->epilogue.ops.dtype[TWK_E];
    const twk_u32 log2_bytes = twk_dtype_log2_bytes(dtype);
    const twk_u32 box_columns = log2_bytes == 2 ? TWK_WGMMA_SUBTILE_COLUMNS / 2 : TWK_WGMMA_SUBTILE_COLUMNS;
    const twk_u32 rows = twk_min_u32(TWK_WGMMA_WARP_ROWS, args->epilogue.m - part.row);
    twk_u32 columns_left = part.columns;
    TWK_ROLLED
    do {
        part.columns = twk_min_u32(columns_left, box_columns);
        twk_u8 *buffer = twk_staging_acquire(args, staging);
        twk_stage_subtile(buffer, x, dtype);
        if (!twk_try_send_box(args, &part, rows, box_columns, buffer))
            twk_send_by_stores(&args->epilogue, &part, rows, buffer, staging->warp, log2_bytes);
        __syncwarp();
        twk_staging_commit(args, staging);
        part.column += part.columns;
        columns_left -= part.columns;
    } while (columns_left > 0);
}

#endif
