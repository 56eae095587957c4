#include "families/cpu_contraction/blocking.h"

#include "base/arith.h"

enum {
    LINE = TWK_CPU_LINE_BYTES,
    FARTHEST_NEIGHBOUR = 128, /* a longer distance is not worth growing a block for */
    DEPTH_GRANULE = 16,
    WIDEST_BLOCK = 1024,
    NARROW_BLOCK = 128,
    REGION_ROWS = 2048,
    REGION_COLUMNS = 1024, /* when its sums take memory */
    REGIONS_FOR_A_THREAD = 6,
    SMALLEST_REGION = 256, /* rows or columns, over which packing the other operand is spread */
    FEW_ROWS = 192,        /* with no more, fetching right takes a good share of the time */
    FEW_COLUMNS = 64,
    SHORTEST_LOOKAHEAD_BYTES = 4096, /* for a smaller product, listing what to prefetch costs more than it saves */
    SHORTEST_DENSE_LOOKAHEAD_BYTES = 16384, /* the same in a dense batch, which the hardware prefetches by itself */
    TRANSPOSED_SLAB_ROWS = 48,
    TALLEST_SLAB = 192, /* so that the list of what to prefetch has room for its rows */
    STREAMS = 12        /* rows that the hardware's prefetchers follow at once */
};

static void find_what_fits(twi_cpu_setting *setting) {
    const twi_folded *folded = setting->folded;
    const twi_cpu_layout *layout = &setting->layout;
    const twk_cpu_contraction_needs *needs = setting->needs;
    const int64_t n = layout->size[TWI_COLUMNS];
    const int64_t k = layout->size[TWI_DEPTH];
    const bool left = k > 0 && twi_cpu_is_as_stored(folded, layout->left, needs->acc_dtype);
    const bool right = k > 0 && twi_cpu_is_as_stored(folded, layout->right, needs->acc_dtype);
    const int streamed = needs->kind == TWK_CPU_DOT ? layout->left : layout->right;
    const bool narrow = k > 0 && twi_cpu_is_as_stored(folded, streamed, needs->narrow_dtype);
    bool stores = twi_has_plain_store(folded);

    setting->left_fits = setting->right_fits = false;
    if (needs->kind == TWK_CPU_DOT) {
        setting->left_fits = (left || narrow) && twi_cpu_is_contiguous(&layout->left_depth, k, k);
        setting->right_fits = right && twi_cpu_is_contiguous(&layout->right_depth, k, k);
    } else {
        stores = stores && twi_cpu_is_contiguous(&layout->e_columns, n, needs->lanes);
    }
    if (needs->kind == TWK_CPU_OUTER) {
        const int nr = setting->instance->tile[1];
        setting->left_fits = left && layout->left_depth.even;
        setting->right_fits = (right || narrow) && layout->right_depth.even && n >= nr &&
                              twi_cpu_is_contiguous(&layout->right_columns, n, nr);
    }
    if (needs->kind == TWK_CPU_TILES)
        setting->left_fits = k > 0 && k % needs->k_multiple == 0 && layout->size[TWI_ROWS] >= needs->lanes &&
                             twi_cpu_is_as_stored(folded, layout->left, needs->packed_dtype) &&
                             layout->left_rows.even && twi_cpu_is_contiguous(&layout->left_depth, k, k);
    setting->e_fits = stores && (int)folded->dtype[TWK_E] == needs->acc_dtype;
    setting->e_takes_results = stores && !folded->batch_invariant && /* the kernel would flush denormals */
                               (int)folded->dtype[TWK_E] == needs->store_dtype;
}

/* Room for a vector of steps along a mode that is interleaved with the axis's first. */
static int64_t granule_of(const twi_cpu_walk *one, const twi_cpu_walk *other, int64_t lanes, int64_t tile,
                          bool needs_whole_tiles) {
    const int64_t distance = twi_max(one->distance, other->distance);
    if (distance <= 1 || distance > FARTHEST_NEIGHBOUR) return tile;
    int64_t granule = distance * lanes;
    while (needs_whole_tiles && granule % tile != 0) granule += distance * lanes;
    return granule;
}

void twi_cpu_set_up(const struct tw_instance *instance, const twi_folded *folded, const twi_target *target, bool swap,
                    twi_cpu_setting *setting, twi_cpu_order orders[TWI_CPU_AXES]) {
    const twk_cpu_contraction_needs *needs = instance->needs;
    const twi_cpu_layout *layout = &setting->layout;
    setting->instance = instance;
    setting->needs = needs;
    setting->folded = folded;
    setting->target = target;
    twi_cpu_lay_out(folded, swap, needs->lanes, &setting->layout, orders);
    find_what_fits(setting);
    setting->granule[TWI_ROWS] =
        granule_of(&layout->left_rows, &layout->e_rows, needs->lanes, instance->tile[0], false);
    setting->granule[TWI_COLUMNS] =
        granule_of(&layout->right_columns, &layout->e_columns, needs->lanes, instance->tile[1], setting->right_fits);
    setting->granule[TWI_DEPTH] = granule_of(&layout->left_depth, &layout->right_depth, needs->lanes,
                                             twi_max(DEPTH_GRANULE, needs->k_multiple), needs->k_multiple > 1);
}

int64_t twi_cpu_part(const twi_cpu_setting *setting, twi_cpu_axis_id axis, int64_t ways) {
    const int64_t size = twi_max(1, setting->layout.size[axis]);
    if (ways == 1) return size;
    const bool is_free = axis == TWI_ROWS && setting->granule[axis] == setting->instance->tile[0] &&
                         setting->needs->kind == TWK_CPU_OUTER;
    return twi_min(size, twi_round_up(twi_ceil_div(size, ways), is_free ? 1 : setting->granule[axis]));
}

/* Cuts `size` into equal blocks, of about `most` at most. */
static int64_t even_block(int64_t size, int64_t most, int64_t granule) {
    if (size <= most) return size;
    return twi_min(size, twi_round_up(twi_ceil_div(size, twi_ceil_div(size, twi_max(most, granule))), granule));
}

static void choose_right_block(const twi_cpu_setting *setting, const twi_cpu_method *method, twi_cpu_blocking *to) {
    const twi_cpu_layout *layout = &setting->layout;
    const int64_t *granule = setting->granule;
    const int64_t l2_bytes = setting->target->l2_bytes;
    const int64_t bytes = twk_dtype_bytes(setting->needs->packed_dtype);
    const int64_t rows = to->part[TWI_ROWS];
    const int64_t columns = to->part[TWI_COLUMNS];
    const bool is_large = (double)columns * (double)to->part[TWI_DEPTH] * (double)bytes > (double)l2_bytes / 2;
    const bool is_dot = setting->needs->kind == TWK_CPU_DOT;
    int64_t budget = l2_bytes / 2 / bytes;
    int64_t depth = setting->instance->tile[2];
    int64_t widest = WIDEST_BLOCK;

    to->streams_right = rows <= setting->instance->tile[0] && !is_dot && !method->pack_right && is_large &&
                        layout->right_depth.stride * bytes > 16 * (int64_t)LINE && !setting->folded->batch_invariant;
    to->prefetches_right = rows <= FEW_ROWS && !to->streams_right;
    if (to->streams_right) {
        if (depth > DEPTH_GRANULE) depth = rows <= TWK_CPU_STREAMED_ROWS ? DEPTH_GRANULE : STREAMS;
        widest = twi_max(WIDEST_BLOCK, budget / 2 / rows);
    } else if (rows <= FEW_ROWS && is_large && !is_dot) {
        budget = l2_bytes / 4 / bytes;
        if (layout->right_columns.distance == 1) depth = twi_min(depth, budget / twi_min(columns, WIDEST_BLOCK / 4));
    }
    if (!to->streams_right && columns <= FEW_COLUMNS && rows > columns && layout->left_depth.distance == 1)
        depth *= 4; /* left then takes most of the fetching, and likes long runs */
    const int64_t narrowest = columns <= FEW_COLUMNS ? columns : twi_min(columns, granule[TWI_COLUMNS]);
    depth = twi_min(depth, twi_max(budget / narrowest, 2 * (int64_t)DEPTH_GRANULE));
    depth = twi_round_up(depth, setting->needs->k_multiple);
    to->block_depth = depth <= DEPTH_GRANULE ? twi_min(depth, to->part[TWI_DEPTH])
                                             : even_block(to->part[TWI_DEPTH], depth, granule[TWI_DEPTH]);
    if (setting->folded->batch_invariant)
        to->block_depth = twi_min(to->part[TWI_DEPTH], setting->needs->kind == TWK_CPU_TILES ? TWI_INVARIANT_TILES_DEPTH
                                                                                             : TWI_INVARIANT_DEPTH);
    to->block_columns = even_block(columns, twi_min(widest, budget / to->block_depth), granule[TWI_COLUMNS]);
}

static int64_t choose_slab(const twi_cpu_setting *setting, const twi_cpu_method *method, const twi_cpu_blocking *to) {
    const twi_cpu_layout *layout = &setting->layout;
    const int64_t mr = setting->instance->tile[0];
    const int64_t granule = setting->granule[TWI_ROWS];
    if (granule != mr) return granule;
    if (!to->prefetches && !method->pack_left && setting->e_fits && setting->needs->kind != TWK_CPU_TILES)
        return to->region_rows;
    const bool transposes = (method->pack_left && layout->left_rows.run > 0) || layout->e_rows.run > 0;
    const int64_t row_bytes =
        (to->block_columns + (setting->needs->kind == TWK_CPU_DOT && !method->pack_left ? 0 : to->block_depth)) *
        twk_dtype_bytes(setting->needs->acc_dtype);
    /* A slab that is neither packed nor written back only paces the prefetching, so it need not fit the L1 cache. */
    const bool is_buffered = method->pack_left || !(setting->e_fits || setting->e_takes_results);
    const int64_t slab_bytes = is_buffered ? setting->target->l1_bytes / 2 : 2 * setting->target->l1_bytes;
    int64_t rows = twi_min(slab_bytes / row_bytes, is_buffered ? INT64_MAX : TALLEST_SLAB);
    if (transposes && setting->needs->kind != TWK_CPU_TILES) rows = twi_max(rows, TRANSPOSED_SLAB_ROWS);
    rows = twi_round_up(twi_max(1, rows), mr);

    /* An outer product of one or two rows takes nearly as long as a whole strip. */
    const int64_t last = to->region_rows % rows;
    const bool ends_badly = setting->needs->kind == TWK_CPU_OUTER && last > 0 && last <= mr / 3;
    return ends_badly && to->region_rows < 8 * rows ? twi_ceil_div(to->region_rows, to->region_rows / rows + 1) : rows;
}

/* Left is read again for each block of columns. Where a small L2 cache makes those narrow, a short and wide region
 * keeps the part of it that is in use within the L3 cache. */
static void choose_regions(const twi_cpu_setting *setting, const twi_cpu_method *method, twi_cpu_blocking *to) {
    const bool keeps_acc = !setting->e_fits && to->block_depth < to->part[TWI_DEPTH];
    const bool rereads_left = setting->needs->kind == TWK_CPU_OUTER && to->part[TWI_ROWS] > FEW_ROWS &&
                              to->block_columns <= NARROW_BLOCK && to->block_columns < to->part[TWI_COLUMNS];
    int64_t rows = keeps_acc ? REGION_ROWS / 2 : REGION_ROWS;
    int64_t columns = to->block_columns;
    if (method->pack_left) {
        columns = keeps_acc ? REGION_COLUMNS : 8 * REGION_COLUMNS;
    } else if (rereads_left && !keeps_acc) {
        rows = REGION_ROWS / 4;
        columns = 2 * (int64_t)REGION_COLUMNS;
    }
    const int64_t blocks = twi_max(1, columns / to->block_columns);
    to->region_columns = even_block(to->part[TWI_COLUMNS], blocks * to->block_columns, to->block_columns);
    to->region_rows = even_block(to->part[TWI_ROWS], rows, setting->granule[TWI_ROWS]);
}

/* Threads even out their work by whole regions, so each gets several where that adds little packing and fetching. */
static void cut_regions_for_threads(const twi_cpu_setting *setting, const twi_cpu_method *method,
                                    twi_cpu_blocking *to) {
    const int64_t *parts = to->parts;
    const int64_t scale = setting->needs->kind == TWK_CPU_TILES ? 2 : 1;
    const bool wants_long_rows = to->prefetches_right && setting->layout.right_columns.distance == 1;
    const int64_t narrowest =
        to->streams_right ? WIDEST_BLOCK
                          : (method->pack_left ? 2 * scale * SMALLEST_REGION
                                               : (wants_long_rows ? SMALLEST_REGION : 6 * setting->instance->tile[1]));
    const int64_t shortest = method->pack_right ? scale * SMALLEST_REGION : SMALLEST_REGION / 4;
    double regions = (double)(setting->layout.batch * parts[TWI_ROWS] * parts[TWI_COLUMNS] * parts[TWI_DEPTH]) *
                     (double)twi_ceil_div(to->part[TWI_ROWS], to->region_rows) *
                     (double)twi_ceil_div(to->part[TWI_COLUMNS], to->region_columns);
    while (regions < (double)(REGIONS_FOR_A_THREAD * method->threads)) {
        const bool cuts_rows = to->region_rows * narrowest >= to->region_columns * shortest;
        int64_t *length = cuts_rows ? &to->region_rows : &to->region_columns;
        const int64_t granule = setting->granule[cuts_rows ? TWI_ROWS : TWI_COLUMNS];
        if (*length < 2 * twi_max(granule, cuts_rows ? shortest : narrowest)) break;
        *length = twi_round_up((*length + 1) / 2, granule);
        regions *= 2;
    }
    if (to->region_columns % to->block_columns != 0 && to->region_columns < to->part[TWI_COLUMNS])
        to->block_columns = even_block(to->region_columns, to->block_columns, setting->granule[TWI_COLUMNS]);
}

/* Whether each product's inputs start where the last one's ended. */
static bool is_dense_batch(const twi_folded *folded) {
    if (folded->group[TWI_G].count != 1) return false;
    const int64_t *stride = twi_modes(folded, TWI_G)->stride;
    const double k = (double)folded->group[TWI_K].size; /* strides of 0 let m times k pass 64 bits */
    return (double)stride[TWK_A] == (double)folded->group[TWI_M].size * k &&
           (double)stride[TWK_B] == (double)folded->group[TWI_N].size * k;
}

static void choose_blocks(const twi_cpu_setting *setting, const twi_cpu_method *method, twi_cpu_blocking *to) {
    const twi_folded *folded = setting->folded;
    const double m = (double)to->part[TWI_ROWS];
    const double n = (double)to->part[TWI_COLUMNS];
    const double product_bytes =
        twk_dtype_bytes(folded->dtype[TWK_A]) * ((double)to->part[TWI_DEPTH] * (m + n) + m * n);
    const double bytes = (double)setting->layout.batch * product_bytes;
    const double shortest = is_dense_batch(folded) ? SHORTEST_DENSE_LOOKAHEAD_BYTES : SHORTEST_LOOKAHEAD_BYTES;
    to->prefetches = setting->needs->prefetch && bytes > (double)setting->target->l2_bytes &&
                     setting->layout.size[TWI_DEPTH] > 0 && product_bytes >= shortest;
    choose_right_block(setting, method, to);
    if (to->streams_right) to->prefetches = false;
    choose_regions(setting, method, to);
    if (method->threads > 1) cut_regions_for_threads(setting, method, to);
    to->slab_rows = twi_min(to->region_rows, choose_slab(setting, method, to));
}

/* An odd number of cache lines, so that rows do not compete for the same sets. */
static int64_t pitch_of(int64_t elements, int dtype) {
    const int shift = twk_dtype_log2_bytes(dtype);
    return (twi_ceil_div(elements << shift, LINE) | 1) * LINE >> shift;
}

static size_t take(twi_cpu_scratch *scratch, int64_t elements, int64_t element_bytes) {
    const size_t start = scratch->bytes;
    scratch->bytes += (size_t)twi_round_up(elements * element_bytes, LINE);
    return start;
}

/* Each tensor that is not even along an axis has two tables: this block's and the next one's. */
static int64_t table_entries(const twi_cpu_setting *setting, const twi_cpu_blocking *blocking) {
    const twi_cpu_layout *layout = &setting->layout;
    const twi_folded *folded = setting->folded;
    const int ds = folded->group[TWI_M].count > 1 || folded->group[TWI_N].count > 1 ? folded->d_count : 0;
    return 2 * ((!layout->left_rows.even + !layout->e_rows.even + ds) * blocking->region_rows +
                (!layout->right_columns.even + !layout->e_columns.even + ds) * blocking->block_columns +
                (!layout->left_depth.even + !layout->right_depth.even) * blocking->block_depth);
}

static void place_buffers(const twi_cpu_setting *setting, const twi_cpu_method *method, twi_cpu_blocking *to) {
    const twk_cpu_contraction_needs *needs = setting->needs;
    const int64_t nr = setting->instance->tile[1];
    const int64_t depth = twi_round_up(to->block_depth, needs->k_multiple);
    to->keeps_left = method->pack_left && to->region_columns > to->block_columns;
    to->left_pitch = pitch_of(depth, needs->packed_dtype);
    to->right_pitch = needs->kind == TWK_CPU_DOT ? to->left_pitch : depth + twi_max(needs->k_multiple > 1 ? 4 : 1, 1);
    if (to->parts[TWI_DEPTH] > 1) to->acc_location = TWI_ACC_SHARED;
    else if (setting->e_fits) to->acc_location = TWI_ACC_IN_E;
    else to->acc_location = to->block_depth < to->part[TWI_DEPTH] ? TWI_ACC_IN_REGION : TWI_ACC_IN_SLAB;

    const bool packs_a_slab = method->pack_left || needs->kind == TWK_CPU_TILES; /* if only a ragged one */
    const int64_t slabs = to->keeps_left ? twi_ceil_div(to->region_rows, to->slab_rows) : packs_a_slab;
    const int64_t last_panel = needs->kind == TWK_CPU_OUTER ? nr : 0;
    const int64_t columns = method->pack_right ? twi_round_up(to->block_columns, nr) : last_panel;
    const bool in_region = to->acc_location == TWI_ACC_IN_REGION;
    const int64_t acc_rows = in_region ? to->region_rows : to->acc_location == TWI_ACC_IN_SLAB ? to->slab_rows : 0;
    const int64_t packed_bytes = twk_dtype_bytes(needs->packed_dtype);
    to->acc_pitch = pitch_of(in_region ? to->region_columns : to->block_columns, needs->acc_dtype);

    twi_cpu_scratch *scratch = &to->scratch;
    scratch->bytes = 0;
    scratch->right = take(scratch, columns * to->right_pitch, packed_bytes);
    scratch->left =
        take(scratch, slabs * twi_round_up(to->slab_rows, setting->instance->tile[0]) * to->left_pitch, packed_bytes);
    scratch->acc = take(scratch, acc_rows * to->acc_pitch, twk_dtype_bytes(needs->acc_dtype));
    scratch->tables = take(scratch, table_entries(setting, to), sizeof(twk_i64));
    const bool is_small = scratch->bytes <= TWI_CPU_OWN_BYTES;
    to->workspace_bytes = to->shared_bytes + (is_small ? 0 : scratch->bytes * (size_t)method->threads);
}

static int64_t halved(int64_t size, int64_t granule) {
    return twi_min(size, twi_round_up(size / 2 + 1, granule) < size ? twi_round_up((size + 1) / 2, granule) : granule);
}

static int64_t halved_columns(const twi_cpu_setting *setting, const twi_cpu_blocking *blocking) {
    return halved(blocking->block_columns, setting->instance->tile[1]);
}

static int64_t halved_depth(const twi_cpu_setting *setting, const twi_cpu_blocking *blocking) {
    if (setting->folded->batch_invariant) return blocking->block_depth;
    return halved(blocking->block_depth, twi_max(DEPTH_GRANULE, setting->needs->k_multiple));
}

/* Halves the longest side of the blocks that can still shrink, if there is one. */
static bool shrink(const twi_cpu_setting *setting, twi_cpu_blocking *to) {
    const int64_t rows = halved(to->region_rows, setting->instance->tile[0]);
    const int64_t columns = halved_columns(setting, to), depth = halved_depth(setting, to);
    const bool rows_take_memory = to->acc_location == TWI_ACC_IN_REGION || to->scratch.tables < to->scratch.bytes;
    const int64_t rows_claim = rows == to->region_rows ? 0 : rows_take_memory ? to->region_rows : to->slab_rows;
    const int64_t columns_claim = columns == to->block_columns ? 0 : to->block_columns;
    const int64_t depth_claim = depth == to->block_depth ? 0 : to->block_depth / 2 + 1;
    if (to->region_columns > to->block_columns) {
        to->region_columns = halved(to->region_columns, to->block_columns);
    } else if (rows_claim > twi_max(columns_claim, depth_claim)) {
        to->region_rows = rows;
        to->slab_rows = twi_min(to->slab_rows, rows);
    } else if (columns_claim > depth_claim) {
        to->region_columns = to->block_columns = columns;
    } else {
        to->block_depth = depth;
        return depth_claim > 0;
    }
    return true;
}

/* Takes at once the steps that right's block alone calls for. */
static void shrink_right(const twi_cpu_setting *setting, twi_cpu_blocking *to) {
    const int shift = twk_dtype_log2_bytes(setting->needs->packed_dtype);
    while (to->block_columns * to->block_depth << shift >= TWI_CPU_OWN_BYTES) {
        const int64_t columns = halved_columns(setting, to), depth = halved_depth(setting, to);
        if (columns < to->block_columns && 2 * to->block_columns > to->block_depth) to->block_columns = columns;
        else if (depth < to->block_depth) to->block_depth = depth;
        else break;
        to->region_columns = to->block_columns;
    }
}

bool twi_cpu_block(const twi_cpu_setting *setting, const twi_cpu_method *method, size_t workspace_limit,
                   twi_cpu_blocking *blocking) {
    const twi_cpu_layout *layout = &setting->layout;
    for (int axis = 0; axis < TWI_CPU_AXES; axis++) {
        blocking->part[axis] = twi_cpu_part(setting, axis, method->split[axis]);
        blocking->parts[axis] =
            method->split[axis] == 1 ? 1 : twi_max(1, twi_ceil_div(layout->size[axis], blocking->part[axis]));
    }
    blocking->shared_bytes = 0;
    if (blocking->parts[TWI_DEPTH] > 1) {
        const int64_t acc =
            blocking->parts[TWI_DEPTH] * layout->batch * layout->size[TWI_ROWS] * layout->size[TWI_COLUMNS];
        blocking->shared_bytes = (size_t)twi_round_up(acc * twk_dtype_bytes(setting->needs->acc_dtype), LINE);
        if (blocking->shared_bytes > workspace_limit) return false;
    }
    choose_blocks(setting, method, blocking);
    if (method->pack_right && workspace_limit == 0) shrink_right(setting, blocking);
    for (place_buffers(setting, method, blocking); blocking->workspace_bytes > workspace_limit;) {
        if (!shrink(setting, blocking)) return false;
        place_buffers(setting, method, blocking);
    }
    blocking->regions[TWI_ROWS] = twi_ceil_div(blocking->part[TWI_ROWS], blocking->region_rows);
    blocking->regions[TWI_COLUMNS] = twi_ceil_div(blocking->part[TWI_COLUMNS], blocking->region_columns);
    return true;
}
