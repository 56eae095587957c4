/* The wgmma family's way from registers to E. Each warp works alone: it writes a chunk to one of its strips in shared
 * memory, and sends that on by TMA if the strip is a box of E's tensor map, or else by the widest stores that fit. */
#ifndef TWK_WGMMA_STORE_H
#define TWK_WGMMA_STORE_H

#include "common/lanes.h"
#include "wgmma/tile_ops.h"

enum { STRIP_WORDS = CHUNK_VALUES < 16 ? CHUNK_VALUES : 16 }; /* of one lane, in a strip of 4-byte elements */

/* Every strip makes one group, even an empty one, so that groups and strips stay in step. */
TWK_FN void twk_close_strip(const twk_wgmma_args *args, twk_consumer *consumer) {
    twk_tma_commit();
    consumer->strip ^= args->strips - 1;
}

TWK_FN void twk_send_box(const twk_wgmma_args *args, const twk_u8 *strip, twk_u32 x, twk_u32 y, twk_i64 offset) {
    twk_fence_async_proxy();
    __syncwarp();
    if (twk_elect()) twk_tma_store(&args->e_map, x, y, (twk_u32)(offset >> 4), twk_shared_address(strip));
}

TWK_FN twk_u32 twk_pack_halves(float low, float high, const int dtype) {
    return dtype == TWK_F16 ? twk_pack_f16(low, high) : twk_pack_bf16(low, high);
}

/* A lane's part of 16 rows by 16 columns, as stmatrix takes it. */
TWK_FN void twk_pack_group(const float x[8], const int dtype, twk_u32 pairs[4]) {
    TWK_UNROLL
    for (int i = 0; i < 4; i++) pairs[i] = twk_pack_halves(x[2 * i], x[2 * i + 1], dtype);
}

TWK_FN void twk_write_halves(twk_u8 *strip, const float *x, const int values, const int dtype) {
    TWK_UNROLL
    for (int j = 0; j < values / 8; j++) {
        twk_u32 pairs[4];
        twk_pack_group(&x[8 * j], dtype, pairs);
        twk_store_matrices(twk_matrix_row(strip, j), pairs);
    }
}

TWK_FN twk_u8 *twk_pair_address(twk_u8 *strip, const int pair, const int element_bytes) {
    const twk_shared first =
        twk_shared_address(strip) + twk_swizzled(twk_lane() / 4, twk_lane() % 4 * 2 * element_bytes);
    return (twk_u8 *)__cvta_shared_to_generic(first ^ pair / 2 * 8 * element_bytes) +
           pair % 2 * 8 * TWK_WGMMA_LINE_BYTES;
}

TWK_FN void twk_write_bytes(twk_u8 *strip, const float x[CHUNK_VALUES], const int dtype) {
    TWK_UNROLL
    for (int pair = 0; pair < CHUNK_VALUES / 2; pair++) {
        const float low = x[2 * pair], high = x[2 * pair + 1];
        twk_u16 *to = (twk_u16 *)twk_pair_address(strip, pair, 1);
        if (dtype == TWK_E4M3) *to = twk_pack_e4m3(low, high);
        else if (dtype == TWK_E5M2) *to = twk_pack_e5m2(low, high);
        else *to = (twk_u16)(twk_encode(low, TWK_I8) | twk_encode(high, TWK_I8) << 8);
    }
}

TWK_FN void twk_write_words(twk_u8 *strip, const float x[STRIP_WORDS]) {
    TWK_UNROLL
    for (int pair = 0; pair < STRIP_WORDS / 2; pair++) {
        const twk_f32x2 both = {{x[2 * pair], x[2 * pair + 1]}};
        *(twk_f32x2 *)twk_pair_address(strip, pair, 4) = both;
    }
}

/* A strip holds half a chunk of 4-byte elements. The second half moves down to take the place of the first. */
TWK_FN void twk_write_next_words(twk_u8 *strip, float x[CHUNK_VALUES]) {
    twk_write_words(strip, x);
    TWK_UNROLL
    for (int v = STRIP_WORDS; v < CHUNK_VALUES; v++) x[v - STRIP_WORDS] = x[v];
}

TWK_FN void twk_write_strip(twk_u8 *strip, float x[CHUNK_VALUES], int dtype) {
    if (dtype == TWK_BF16) twk_write_halves(strip, x, CHUNK_VALUES, TWK_BF16);
    else if (dtype == TWK_F16) twk_write_halves(strip, x, CHUNK_VALUES, TWK_F16);
    else if (dtype == TWK_F32 || dtype == TWK_I32) twk_write_next_words(strip, x);
    else if (dtype == TWK_E4M3) twk_write_bytes(strip, x, TWK_E4M3);
    else if (dtype == TWK_E5M2) twk_write_bytes(strip, x, TWK_E5M2);
    else twk_write_bytes(strip, x, TWK_I8);
}

/* A box lies within the first mode of the rows and of the columns, and TMA clips it to them. It will do if what is left
 * is just what must be written. The other modes move the box along a third dimension, in steps of 16 bytes. */
TWK_FN bool twk_send_by_tma(const twk_wgmma_args *args, const twk_chunk *part, twk_u32 strip_columns, twk_u8 *strip) {
    const twk_wgmma_output *output = &args->output;
    if (!output->by_tma) return false;
    twk_u32 outer_row = part->row, outer_column = part->column;
    const twk_u32 y = twk_take_digit(&outer_row, output->rows.length[0]);
    const twk_u32 x = twk_take_digit(&outer_column, output->columns.length[0]);
    if (part->rows != twk_min_u32(TWK_WGMMA_WARP_ROWS, output->rows.length[0].value - y) ||
        part->columns != twk_min_u32(strip_columns, output->columns.length[0].value - x))
        return false;
    twk_i64 offset = part->e_offset;
    if (outer_row) offset += twk_offset(&output->rows, output->e.row, part->row - y);
    if (outer_column) offset += twk_offset(&output->columns, output->e.column, part->column - x);
    twk_send_box(args, strip, x, y, offset);
    return true;
}

TWK_FN void twk_store_piece(twk_u8 *to, twk_u32x4 piece, const twk_u32 bytes) {
    if (bytes == 16) __stwb((uint4 *)to, make_uint4(piece[0], piece[1], piece[2], piece[3]));
    else if (bytes == 8) __stwb((uint2 *)to, make_uint2(piece[0], piece[1]));
    else if (bytes == 4) __stwb((twk_u32 *)to, piece[0]);
    else if (bytes == 2) __stwb((twk_u16 *)to, (twk_u16)piece[0]);
    else __stwb(to, (twk_u8)piece[0]);
}

/* Neighbouring lanes take neighbouring pieces of a row, and each has a few loads in flight. */
TWK_FN void twk_send_pieces(const twk_wgmma_output *output, const twk_chunk *part, const twk_u8 *strip,
                            twk_u8 *const *row_address, twk_u32 log2_bytes, const twk_u32 piece_bytes) {
    const twk_u32 row_lanes = piece_bytes > 4 ? TWK_WGMMA_LINE_BYTES / piece_bytes : 32;
    const twk_u32 pass_rows = 32 / row_lanes, passes = piece_bytes == 16 ? 2 : 4;
    TWK_ROLLED
    for (twk_u32 byte = twk_lane() % row_lanes * piece_bytes; byte < part->columns << log2_bytes;
         byte += row_lanes * piece_bytes) {
        const twk_i64 offset = twk_offset(&output->columns, output->e.column, part->column + (byte >> log2_bytes));
        TWK_ROLLED
        for (twk_u32 row = twk_lane() / row_lanes; row < part->rows; row += passes * pass_rows) {
            twk_u32x4 piece[4];
            twk_u8 *to[4];
            TWK_UNROLL
            for (twk_u32 i = 0; i < passes; i++) {
                piece[i] = twk_load_lanes(strip + twk_swizzled(row + i * pass_rows, byte), piece_bytes);
                to[i] = row_address[row + i * pass_rows] + offset;
            }
            TWK_UNROLL
            for (twk_u32 i = 0; i < passes; i++)
                if (row + i * pass_rows < part->rows) twk_store_piece(to[i], piece[i], piece_bytes);
        }
    }
}

/* For contiguous rows of halves that start anywhere. A row is written as the aligned vectors that lie within it, each
 * shifted out of two of the strip's, and then the few elements at its ends. */
TWK_FN void twk_send_shifted(const twk_chunk *part, const twk_u8 *strip, twk_u8 *const *row_address) {
    const twk_u32 own_byte = twk_lane() % 8 * 16, row_bytes = 2 * part->columns;
    TWK_UNROLL
    for (twk_u32 pass = 0; pass < TWK_WGMMA_WARP_ROWS / 4; pass++) {
        const twk_u32 row = 4 * pass + twk_lane() / 8, length = row < part->rows ? row_bytes : 0;
        twk_u8 *to = row_address[row] + 2ULL * part->column;
        const twk_u32 head = (0 - (twk_u32)(twk_u64)to) % 16, body = head < length ? (length - head) / 16 * 16 : 0;
        const twk_u32 first_end = own_byte / 8 + (own_byte / 8 < head ? 0 : body),
                      second_end = own_byte / 8 + body + 16;
        const twk_u32x4 low = twk_load_lanes(strip + twk_swizzled(row, own_byte), 16);
        const twk_u32x4 high = twk_load_lanes(strip + twk_swizzled(row, (own_byte + 16) % TWK_WGMMA_LINE_BYTES), 16);
        const twk_u32x4 end = twk_load_lanes(strip + twk_swizzled(row, first_end % TWK_WGMMA_LINE_BYTES), 2);
        if (own_byte < body) twk_store_piece(to + head + own_byte, twk_shift_lanes(low, high, 16, head), 16);
        if (first_end < length) twk_store_piece(to + first_end, end, 2);
        if (second_end < length)
            twk_store_piece(to + second_end, twk_load_lanes(strip + twk_swizzled(row, second_end), 2), 2);
    }
}

TWK_FN void twk_send_by_stores(const twk_wgmma_output *output, const twk_chunk *part, const twk_u8 *strip, twk_u32 warp,
                               twk_u32 log2_bytes) {
    twk_u8 **row_address = twk_header()->row_address[warp];
    if (twk_lane() < TWK_WGMMA_WARP_ROWS)
        row_address[twk_lane()] =
            output->e.base + part->e_offset + twk_offset(&output->rows, output->e.row, part->row + twk_lane());
    __syncwarp();
    if (output->shifts) twk_send_shifted(part, strip, row_address);
    else if (output->store_bytes == 16) twk_send_pieces(output, part, strip, row_address, log2_bytes, 16);
    else if (output->store_bytes == 8) twk_send_pieces(output, part, strip, row_address, log2_bytes, 8);
    else if (output->store_bytes == 4) twk_send_pieces(output, part, strip, row_address, log2_bytes, 4);
    else if (output->store_bytes == 2) twk_send_pieces(output, part, strip, row_address, log2_bytes, 2);
    else twk_send_pieces(output, part, strip, row_address, log2_bytes, 1);
}

TWK_FN void twk_store_chunk(const twk_wgmma_args *args, twk_consumer *consumer, twk_chunk chunk,
                            float x[CHUNK_VALUES]) {
    const int dtype = args->output.ops.dtype[TWK_E];
    const twk_u32 log2_bytes = twk_dtype_log2_bytes(dtype);
    const twk_u32 strip_columns = log2_bytes == 2 ? TWK_WGMMA_CHUNK_COLUMNS / 2 : TWK_WGMMA_CHUNK_COLUMNS;
    twk_u32 columns_left = chunk.columns;
    TWK_ROLLED
    do {
        chunk.columns = twk_min_u32(columns_left, strip_columns);
        twk_u8 *strip = twk_await_strip(args, consumer);
        twk_write_strip(strip, x, dtype);
        if (!twk_send_by_tma(args, &chunk, strip_columns, strip))
            twk_send_by_stores(&args->output, &chunk, strip, consumer->warp, log2_bytes);
        __syncwarp();
        twk_close_strip(args, consumer);
        chunk.column += chunk.columns;
        columns_left -= chunk.columns;
    } while (columns_left > 0);
}

TWK_FN void twk_store_box(const twk_wgmma_args *args, twk_consumer *consumer, twk_u32 row, twk_u32 column,
                          twk_i64 e_offset, const float *x, const int e_kind) {
    twk_u8 *strip = twk_await_strip(args, consumer);
    if (e_kind == TWK_E_PLAIN_WORDS) twk_write_words(strip, x);
    else twk_write_halves(strip, x, CHUNK_VALUES, PLAIN_DTYPE);
    twk_send_box(args, strip, column, row, e_offset);
    twk_close_strip(args, consumer);
}

/* The commonest case, unrolled: a plain E and nothing left to apply. Where the tile's width is no multiple of a box's,
 * the last box overlaps the one before. */
TWK_FN void twk_store_plainly(const twk_wgmma_args *args, twk_consumer *consumer, const twk_share *share,
                              float x[SLABS][SLAB_SUMS], const int e_kind) {
    const int values = e_kind == TWK_E_PLAIN_WORDS ? STRIP_WORDS : CHUNK_VALUES;
    const int slab_boxes = (SLAB_SUMS + values - 1) / values;
    TWK_UNROLL
    for (int box = 0; box < SLABS * slab_boxes; box++) {
        const int slab = box / slab_boxes, first = twk_min_i32(box % slab_boxes * values, SLAB_SUMS - values);
        const twk_u32 row = share->row + slab * SLAB_ROWS;
        if (2 * first < share->columns && row < args->output.m)
            twk_store_box(args, consumer, row, share->column + 2 * first, share->e_offset, &x[slab][first], e_kind);
    }
}

/* Likewise for an E whose rows or columns have several modes, by 16-byte stores. Each lane works out the offset of one
 * row and of one piece of the tile's width, in sixteens of bytes, and the others fetch them by shuffles. */
TWK_FN void twk_scatter_halves(const twk_wgmma_args *args, const twk_consumer *consumer, const twk_share *share,
                               float x[SLABS][SLAB_SUMS]) {
    const twk_wgmma_output *output = &args->output;
    const twk_u32 lane = twk_lane(), piece = lane % 8;
    const twk_i32 own_piece = (twk_i32)(twk_offset(&output->columns, output->e.column, share->column + 8 * lane) >> 4);
    twk_u8 *strip = twk_await_strip(args, consumer), *first = output->e.base + share->e_offset;
    TWK_UNROLL
    for (int slab = 0; slab < SLABS; slab++) {
        const twk_u32 row = share->row + slab * SLAB_ROWS;
        if (row >= output->m) return;
        const twk_i32 own_row = (twk_i32)(twk_offset(&output->rows, output->e.row, row + lane) >> 4);
        twk_i32 row_offset[4];
        TWK_UNROLL
        for (int j = 0; j < 4; j++) row_offset[j] = __shfl_sync(0xffffffffU, own_row, 4 * j + lane / 8);
        TWK_UNROLL
        for (int chunk = 0; chunk < SLAB_CHUNKS; chunk++) {
            const twk_i32 column_offset = __shfl_sync(0xffffffffU, own_piece, 8 * chunk + piece);
            const twk_i32 rows = 8 * (8 * chunk + piece) < share->columns ? output->m - row - lane / 8 : 0;
            twk_write_halves(strip, &x[slab][chunk * CHUNK_VALUES],
                             twk_min_i32(CHUNK_VALUES, SLAB_SUMS - chunk * CHUNK_VALUES), PLAIN_DTYPE);
            __syncwarp();
            twk_u32x4 data[4];
            TWK_UNROLL
            for (int j = 0; j < 4; j++)
                data[j] = twk_load_lanes(strip + twk_swizzled(4 * j + lane / 8, 16 * piece), 16);
            __syncwarp();
            TWK_UNROLL
            for (int j = 0; j < 4; j++)
                if (4 * j < rows) twk_store_piece(first + 16LL * (row_offset[j] + column_offset), data[j], 16);
        }
    }
}

#endif
