#include "families/small_product/layout.h"

#include <string.h>

#include "base/arith.h"

enum { CHUNK = TWK_SMALL_CHUNK_BYTES, BANKS = 32, BANK_BYTES = 4, LANES = 32, WIDEST_PAD = 64 };
enum { SHORTEST_RUN = 6 }; /* elements, for chunks to be worth their overhang */

/* How many of the tensor's first modes are contiguous in the box, and their bytes. */
static int contiguous_modes(const twi_small_box *box, int tensor, int64_t *bytes) {
    const twi_small_order *order = &box->order[tensor];
    int64_t run = 1;
    int count = 0;
    for (bool whole = true; whole && count < order->count; count++) {
        const int mode = order->mode[count];
        if (twi_small_stride(box, mode, tensor) != run) break;
        run *= box->extent[mode];
        whole = box->extent[mode] == twi_small_length(box, mode);
    }
    *bytes = run * box->element_bytes[tensor];
    return count;
}

static bool is_aligned(const twi_small_box *box, int tensor, int run_modes) {
    const twi_small_order *order = &box->order[tensor];
    int64_t elements = 0;
    for (int i = 0; i < order->count; i++) {
        const int mode = order->mode[i];
        if (i >= run_modes) elements |= twi_small_stride(box, mode, tensor);
        else if (box->extent[mode] < twi_small_length(box, mode))
            elements |= twi_small_stride(box, mode, tensor) * box->extent[mode];
    }
    return box->folded->alignment[twi_small_operand(tensor)] >= CHUNK &&
           elements % CHUNK * box->element_bytes[tensor] % CHUNK == 0;
}

bool twi_small_suits_chunks(const twi_small_box *box, int tensor) {
    int64_t run_bytes;
    const int run_modes = contiguous_modes(box, tensor, &run_bytes), bytes = box->element_bytes[tensor];
    return box->folded->alignment[twi_small_operand(tensor)] >= bytes &&
           (run_bytes >= (int64_t)SHORTEST_RUN * bytes ||
            (run_bytes % CHUNK == 0 && is_aligned(box, tensor, run_modes)));
}

/* The offsets that the threads of one pass through the banks use. Those that share an element count once. */
typedef struct lane_offsets {
    int count;
    uint32_t offset[2 * LANES];
} lane_offsets;

static int passes_of(const lane_offsets *lanes, int64_t copies, int64_t stride, int bytes) {
    if (lanes->count == 1 && stride <= twi_max(bytes, BANK_BYTES)) return 1;
    const int log2_width = __builtin_ctz((unsigned)twi_max(bytes, BANK_BYTES));
    const uint32_t last_bank = (BANKS * BANK_BYTES >> log2_width) - 1;
    uint8_t uses[BANKS] = {0};
    uint32_t latest[BANKS];
    int most = 0;
    for (int64_t copy = 0; copy < copies; copy++) {
        for (int i = 0; i < lanes->count; i++) {
            const uint32_t word = (uint32_t)(lanes->offset[i] + copy * stride) >> log2_width, bank = word & last_bank;
            if (uses[bank] && latest[bank] == word) continue;
            latest[bank] = word;
            most = (int)twi_max(most, ++uses[bank]);
        }
    }
    return most;
}

static void repeat_lanes(lane_offsets *lanes, int64_t copies, int64_t stride) {
    const int count = lanes->count;
    for (int64_t copy = 1; copy < copies; copy++)
        for (int i = 0; i < count; i++) lanes->offset[lanes->count++] = (uint32_t)(lanes->offset[i] + copy * stride);
}

/* Along each mode, how many tiles the first so many threads have between them. Tiles are numbered in E's order. */
static void count_lane_tiles(const twi_small_box *box, int64_t lanes, int tiles[TWI_MAX_FOLDED_MODES]) {
    for (int mode = 0; mode < twi_mode_count(box->folded); mode++) tiles[mode] = 1;
    for (int i = 0; i < box->order[TWK_SMALL_E].count && lanes > 1; i++) {
        const int mode = box->order[TWK_SMALL_E].mode[i];
        tiles[mode] = (int)twi_min(twi_small_tiles(box, mode), lanes);
        lanes = twi_ceil_div(lanes, tiles[mode]);
    }
}

/* Ends the run before the tensor's mode at `index`. Returns the room that it takes, with any overhang of its chunks. */
static int64_t end_run(twi_small_layout *layout, int index, int64_t bytes, int element_bytes) {
    layout->run_modes = index;
    layout->run_bytes = bytes;
    return layout->aligned ? twi_round_up(bytes, CHUNK) : bytes + CHUNK - element_bytes;
}

void twi_small_lay_out(const twi_small_box *box, int tensor, bool may_use_chunks, twi_small_layout *layout) {
    const twi_small_order *order = &box->order[tensor];
    const int bytes = box->element_bytes[tensor], width = (int)twi_max(bytes, BANK_BYTES);
    const int run_modes = contiguous_modes(box, tensor, &layout->contiguous);
    memset(layout->stride, 0, (size_t)twi_mode_count(box->folded) * sizeof *layout->stride);
    layout->in_chunks = may_use_chunks && twi_small_suits_chunks(box, tensor);
    layout->aligned = layout->in_chunks && is_aligned(box, tensor, run_modes);
    layout->run_modes = 0;
    layout->run_bytes = 0;

    int lane_tiles[TWI_MAX_FOLDED_MODES], passes = 1;
    count_lane_tiles(box, LANES * BANK_BYTES / width, lane_tiles);
    lane_offsets lanes = {.count = 1};
    int64_t size = bytes, dense = bytes;
    bool in_run = layout->in_chunks;
    for (int i = 0; i < order->count; i++) {
        const int mode = order->mode[i];
        if (in_run && i == run_modes) {
            size = end_run(layout, i, size, bytes);
            in_run = false;
        }
        if (box->extent[mode] == 1) continue;
        if (layout->in_chunks) size += (twi_small_stride(box, mode, tensor) * bytes - size) & (CHUNK - 1);

        int64_t pad = 0;
        const int copies = (int)twi_min(lane_tiles[mode], 2 * LANES / lanes.count);
        if (copies > 1) {
            const bool may_pad = !in_run || (layout->aligned && size % CHUNK == 0);
            passes = passes_of(&lanes, copies, size, bytes);
            for (int64_t tried = layout->in_chunks ? CHUNK : width;
                 may_pad && passes > 1 && tried <= WIDEST_PAD && 2 * (size + tried) <= 3 * twi_max(dense, size * 7 / 8);
                 tried *= 2) {
                const int fewer = passes_of(&lanes, copies, size + tried, bytes);
                if (fewer >= passes) continue;
                passes = fewer;
                pad = tried;
            }
            repeat_lanes(&lanes, copies, size + pad);
        }
        if (in_run && pad) {
            end_run(layout, i, size, bytes);
            in_run = false;
        }
        layout->stride[mode] = size + pad;
        size = layout->stride[mode] * box->extent[mode];
        dense *= box->extent[mode];
    }
    if (in_run) size = end_run(layout, order->count, size, bytes);
    layout->bytes = twi_round_up(size, CHUNK) + (layout->in_chunks && !layout->aligned ? CHUNK : 0);
    layout->passes = passes * width / BANK_BYTES;
}
