#include "families/small_product/launch.h"

#include <string.h>

#include "base/dtype.h"
#include "families/common/modes.h"
#include "families/small_product/walk.h"

enum { E = TWK_SMALL_E, CHUNK = TWK_SMALL_CHUNK_BYTES, MAX_BLOCKS = 1 << 23, MAX_BOXES = 1 << 30 };
enum { MOST_ROUNDS = 24, FEW_ROUNDS = 4 }; /* the boxes of one block */
enum { MAX_INPUT_BUFFER = 1 << 16, MAX_EDGE_BITS = 32 };
enum {
    RESERVED_SHARED_BYTES = 1024
}; /* what NVIDIA's driver keeps for each block, beyond the most that one can have */

static bool needs_whole_epilogue(const twk_small_product_needs *needs, const twi_folded *folded) {
    return folded->d_count || folded->e_op || folded->activation ||
           (folded->scaled && twi_is_integer(folded->compute)) || !(needs->e_dtypes >> folded->dtype[TWK_E] & 1);
}

void twi_small_start_launch(twi_small_launch *launch, const twi_folded *folded, twk_small_product_args *args) {
    launch->args = args;
    launch->bytes = twi_folded_bytes(folded);
    for (int t = 0; t < TWK_SMALL_STAGED; t++) launch->tensor_bytes[t] = twi_tensor_bytes(folded, twi_small_operand(t));
    twi_small_start_box(&launch->box, folded);
}

static int64_t stride_bytes(const twi_small_box *box, int mode, int tensor) {
    return twi_small_stride(box, mode, tensor) * (int64_t)tw_dtype_size(box->folded->dtype[twi_small_operand(tensor)]);
}

/* Boxes follow E's order, but those that read the same part of a large input come together. */
static int list_grid_modes(const twi_small_box *box, int modes[TWI_MAX_FOLDED_MODES]) {
    const twi_folded *folded = box->folded;
    const int larger = folded->group[TWI_M].size >= folded->group[TWI_N].size ? TWK_A : TWK_B;
    const bool shares = folded->group[TWI_K].size * 8 > folded->group[twi_free_group(!larger)].size;
    int count = 0;
    for (int early = 1; early >= 0; early--) {
        for (int i = 0; i < box->order[E].count; i++) {
            const int mode = box->order[E].mode[i];
            if (box->extent[mode] < twi_small_length(box, mode) &&
                early == (shares && !twi_small_stride(box, mode, larger)))
                modes[count++] = mode;
        }
    }
    return count;
}

/* Also gives each mode that is cut unevenly a field of the edge word, whose unit goes in `edge`. */
static bool write_grid(twi_small_launch *launch, uint32_t edge[TWI_MAX_FOLDED_MODES]) {
    const twi_small_box *box = &launch->box;
    twk_small_product_args *args = launch->args;
    int modes[TWI_MAX_FOLDED_MODES];
    args->grid_modes = list_grid_modes(box, modes);
    if (args->grid_modes > TWK_SMALL_GRID_MODES) return false;
    launch->boxes = 1;
    uint32_t used_bits = 0;
    for (int i = 0; i < args->grid_modes; i++) {
        const int mode = modes[i];
        const int64_t extent = box->extent[mode], boxes = twi_ceil_div(twi_small_length(box, mode), extent);
        if ((launch->boxes *= boxes) > MAX_BOXES) return false;
        args->boxes[i] = twi_divisor(boxes);
        for (int t = 0; t < TWK_SMALL_STAGED + args->d_count; t++)
            args->grid_stride[i][twi_small_slot(launch, t)] = stride_bytes(box, mode, t) * extent;

        const int64_t last = twi_small_length(box, mode) - (boxes - 1) * extent;
        if (last == extent) continue;
        const uint32_t bits = twk_ceil_log2((twk_u64)extent);
        if (used_bits + bits >= MAX_EDGE_BITS) return false;
        edge[mode] = 1U << used_bits;
        args->edge_guards |= edge[mode] << bits;
        args->last_bias[i] = ((1U << bits) - (uint32_t)last) * edge[mode];
        used_bits += bits + 1;
        for (int t = 0; t < TWK_SMALL_STAGED; t++) {
            const twi_small_layout *layout = &launch->layout[t];
            if (layout->run_modes == 0 || box->order[t].mode[layout->run_modes - 1] != mode) continue;
            args->staging[twi_small_slot(launch, t)].run_mode = i;
            args->staging[twi_small_slot(launch, t)].last_run_bytes = (twk_u32)(layout->run_bytes / extent * last);
        }
    }
    return true;
}

/* The chunks of a box reach less than one chunk beyond its elements. */
static void start_staging(const twi_small_launch *launch, int tensor, twk_small_staging *staging) {
    const twi_small_box *box = &launch->box;
    const twi_small_layout *layout = &launch->layout[tensor];
    const int64_t overhang = CHUNK - box->element_bytes[tensor];
    staging->run_bytes = (twk_u32)layout->run_bytes;
    staging->run_mode = -1;
    staging->lowest = layout->aligned ? 0 : overhang;
    staging->highest = -overhang;
    for (int i = 0; i < box->order[tensor].count; i++) {
        const int mode = box->order[tensor].mode[i];
        const int64_t reach = stride_bytes(box, mode, tensor) * (twi_small_length(box, mode) - box->extent[mode]);
        *(reach < 0 ? &staging->lowest : &staging->highest) += reach;
    }
}

static bool write_tensor_walk(const twi_small_launch *launch, int tensor, const uint32_t *edge, int threads) {
    const twi_small_box *box = &launch->box;
    const twi_small_layout *layout = &launch->layout[tensor];
    twi_small_digits digits;
    digits.count = 0;
    if (layout->in_chunks) {
        const int64_t covered = layout->run_bytes + (layout->aligned ? 0 : CHUNK - box->element_bytes[tensor]);
        twi_small_add_digit(&digits, &(twi_small_digit){.extent = twi_ceil_div(covered, CHUNK),
                                                        .term = {CHUNK, CHUNK | 1U << TWK_SMALL_OFFSET_BITS, 0}});
    }
    for (int i = layout->run_modes; i < box->order[tensor].count; i++) {
        const int mode = box->order[tensor].mode[i];
        twi_small_digit digit = {.extent = box->extent[mode],
                                 .term = {stride_bytes(box, mode, tensor), (twk_u32)layout->stride[mode], edge[mode]}};
        for (int d = 0; tensor == E && d < launch->args->d_count; d++)
            digit.d_stride[d] = stride_bytes(box, mode, TWK_SMALL_STAGED + d);
        twi_small_add_digit(&digits, &digit);
    }
    return twi_small_write_walk(&digits, threads, &launch->args->walk[twi_small_slot(launch, tensor)],
                                tensor == E ? launch->args->d_stride : NULL);
}

static bool write_tile_walk(const twi_small_launch *launch, int threads) {
    const twi_small_box *box = &launch->box;
    const twi_small_layout *rows = &launch->layout[launch->swap], *columns = &launch->layout[!launch->swap];
    twi_small_digits digits;
    digits.count = 0;
    for (int i = 0; i < box->order[E].count; i++) {
        const int mode = box->order[E].mode[i];
        const int64_t tiles = twi_small_tiles(box, mode),
                      whole = box->extent[mode] - (box->tile_extent[mode] - 1) * tiles;
        twi_small_digit digit = {
            .extent = tiles,
            .term = {columns->stride[mode] << 32 | rows->stride[mode], (twk_u32)launch->layout[E].stride[mode]}};
        if (whole < tiles) {
            const bool is_column = twi_small_stride(box, mode, !launch->swap) != 0;
            digit.term.edge = is_column ? TWK_SMALL_COLUMN_GUARD / TWK_SMALL_ROW_GUARD : 1;
            launch->args->tile_bias += (twk_u32)(TWK_SMALL_ROW_GUARD - whole) * digit.term.edge;
        }
        twi_small_add_digit(&digits, &digit);
    }
    return twi_small_write_walk(&digits, threads, &launch->args->walk[TWK_SMALL_TILES], NULL);
}

bool twi_small_plan_boxes(twi_small_launch *launch, const tw_instance *instance, int64_t box_bytes) {
    const twk_small_product_needs *needs = instance->needs;
    twi_small_box *box = &launch->box;
    const twi_folded *folded = box->folded;
    twk_small_product_args *args = memset(launch->args, 0, sizeof *args);
    for (args->finishes = needs_whole_epilogue(needs, folded);; args->finishes = true) {
        args->staged_dtype = (twk_i32)(args->finishes ? twi_accumulator(folded->compute) : folded->dtype[TWK_E]);
        twi_small_shape_box(box, box_bytes, (tw_dtype)args->staged_dtype);
        if (args->finishes || twi_small_suits_chunks(box, E)) break;
    }
    twi_small_choose_tile(box, instance);
    launch->swap = box->tile[TWK_B] > box->tile[TWK_A];
    args->rows = (twk_u32)box->tile[launch->swap];
    args->columns = (twk_u32)box->tile[!launch->swap];
    args->k = (twk_u32)folded->group[TWI_K].size;
    args->d_count = folded->d_count;
    args->scaled = folded->scaled && !args->finishes;

    for (int t = 0; t < TWK_SMALL_STAGED; t++) {
        twi_small_lay_out(box, t, t != E || !args->finishes, &launch->layout[t]);
        if (t != E && launch->layout[t].bytes > MAX_INPUT_BUFFER) return false;
        start_staging(launch, t, &args->staging[twi_small_slot(launch, t)]);
    }
    uint32_t edge[TWI_MAX_FOLDED_MODES] = {0};
    if (!write_grid(launch, edge)) return false;
    for (int t = 0; t < TWK_SMALL_STAGED; t++)
        if (!write_tensor_walk(launch, t, edge, needs->threads)) return false;
    return write_tile_walk(launch, needs->threads);
}

static twk_u32 allot(twi_small_launch *launch, int64_t bytes) {
    const int64_t start = launch->shared_bytes;
    launch->shared_bytes += twi_round_up(bytes, CHUNK);
    return (twk_u32)start;
}

/* Persistent blocks come in whole waves. Each block has nearly as many boxes as any other. */
bool twi_small_plan_blocks(twi_small_launch *launch, const tw_instance *instance, const twi_target *target, int stages,
                           bool persistent) {
    const twk_small_product_needs *needs = instance->needs;
    twk_small_product_args *args = launch->args;
    const int most_rounds = persistent ? MOST_ROUNDS : FEW_ROUNDS;
    launch->shared_bytes = 0;
    args->stages = (twk_u32)stages;
    for (int t = 0; t < TWK_SMALL_STAGED; t++) {
        twk_small_staging *staging = &args->staging[twi_small_slot(launch, t)];
        staging->stage_bytes = t == E || launch->box.resident[t] ? 0 : (twk_u32)launch->layout[t].bytes;
        staging->buffer = allot(launch, launch->layout[t].bytes + (int64_t)(stages - 1) * staging->stage_bytes);
    }
    for (twk_small_walk *walk = args->walk; walk < args->walk + TWK_SMALL_WALKS; walk++)
        walk->table = allot(launch, walk->steps * (int64_t)sizeof(twk_small_term));
    args->d_tables =
        allot(launch, (int64_t)args->d_count * (needs->threads + args->walk[E].steps) * (int64_t)sizeof(twk_i64));
    args->places =
        allot(launch, (int64_t)most_rounds * (TWK_SMALL_STAGED + args->d_count) * (int64_t)sizeof(twk_small_place));
    if (launch->shared_bytes > target->shared_bytes) return false;

    const int64_t reserved = instance->arch->backend == TWI_CUDA ? RESERVED_SHARED_BYTES : 0;
    launch->resident_blocks =
        (int)twi_min(needs->resident_blocks, (target->shared_bytes + reserved) / (launch->shared_bytes + reserved));
    const int64_t wave = persistent ? (int64_t)target->units * launch->resident_blocks : 1;
    const int64_t blocks = twi_min(launch->boxes, twi_round_up(twi_ceil_div(launch->boxes, most_rounds), wave));
    args->blocks = (twk_u32)blocks;
    args->rounds = (twk_u32)twi_ceil_div(launch->boxes, blocks);
    args->full_blocks = (twk_u32)(launch->boxes - (args->rounds - 1) * blocks);
    return blocks <= MAX_BLOCKS;
}

/* Where the line of this number is, in a tensor's buffer, if lines count through the group's modes. */
static twk_u32 offset_of(const twi_small_launch *launch, int tensor, twi_group_id id, int64_t line) {
    const twi_small_box *box = &launch->box;
    const twi_group *group = &box->folded->group[id];
    int64_t offset = 0;
    for (int mode = group->first; mode < group->first + group->count; mode++) {
        const int64_t count = id == TWI_K ? box->extent[mode] : box->tile_extent[mode];
        offset += line % count * twi_ceil_div(box->extent[mode], count) * launch->layout[tensor].stride[mode];
        line /= count;
    }
    return (twk_u32)offset;
}

void twi_small_write_offsets(const twi_small_launch *launch) {
    twk_small_product_args *args = launch->args;
    for (int input = TWK_A; input <= TWK_B; input++) {
        const int slot = twi_small_slot(launch, input);
        for (int line = 0; line < launch->box.tile[input]; line++) {
            args->line_offset[slot][line] = offset_of(launch, input, twi_free_group(input), line);
            args->e_offset[slot][line] = offset_of(launch, E, twi_free_group(input), line);
        }
        for (twk_u32 k = 0; k < args->k; k++) args->k_offset[k][slot] = (twk_u16)offset_of(launch, input, TWI_K, k);
    }
}
