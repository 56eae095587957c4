#include "families/mma_sync/tiling.h"

#include "base/arith.h"

enum {
    WIDEST_ACCESS = 16,
    BANK_ROW_BYTES = 128,
    SHORT_RUN_BYTES = 256, /* a run of E this long is stored well whatever follows it */
    LEAST_RUN_BYTES = 64,  /* a shorter run is mostly ends */
    LEAST_TEAM = 16,       /* threads, enough for the elements at both ends of a run */
    SHORT_K = 256          /* up to here, storing E weighs more than idle rows of a tile */
};

static uint64_t distance(const twi_mode *mode, int tensor) { return (uint64_t)twi_abs(mode->stride[tensor]) - 1; }

static uint64_t least_distance(const twi_folded *folded, twi_group_id group, int tensor) {
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < folded->group[group].count; i++)
        if (distance(twi_modes(folded, group) + i, tensor) < least)
            least = distance(twi_modes(folded, group) + i, tensor);
    return least;
}

static void order_group(const twi_folded *folded, twi_group_id group, int tensor, twi_mode_list *order) {
    order->count = folded->group[group].count;
    order->size = folded->group[group].size;
    for (int i = 0; i < order->count; i++) {
        const twi_mode *mode = twi_modes(folded, group) + i;
        int at = i;
        for (; at > 0 && distance(mode, tensor) < distance(order->mode[at - 1], tensor); at--)
            order->mode[at] = order->mode[at - 1];
        order->mode[at] = mode;
    }
}

/* The first modes of an order that step through consecutive elements of a tensor. */
typedef struct chain {
    int count;
    int64_t length;
} chain;

static chain find_chain(const twi_mode_list *order, int tensor, int64_t first_stride) {
    chain found = {0, 1};
    for (; found.count < order->count; found.count++) {
        if (order->mode[found.count]->stride[tensor] != first_stride * found.length) break;
        found.length *= order->mode[found.count]->length;
    }
    return found;
}

/* Of a side's y in E. It stops where rows are padding. */
static chain find_e_chain(const twi_tiled_side *side, int64_t first_stride) {
    const chain found = find_chain(&side->y, TWK_E, first_stride);
    return side->first_length && found.count ? (chain){1, side->first_length} : found;
}

/* The values of y from the start of one such chain to that of the next. */
static int64_t period_of(const twi_tiled_side *side, chain line) {
    return side->first_length && line.count ? side->padded.length : line.length;
}

/* The low bits of these strides, or-ed together, show what they are all multiples of. */
static int64_t stride_bits(const twi_mode_list *order, int first, int tensor) {
    int64_t bits = 0;
    for (int i = first; i < order->count; i++) bits |= order->mode[i]->stride[tensor];
    return bits;
}

static int64_t group_stride_bits(const twi_folded *folded, twi_group_id group, int tensor) {
    int64_t bits = 0;
    for (int i = 0; i < folded->group[group].count; i++) bits |= twi_modes(folded, group)[i].stride[tensor];
    return bits;
}

/* The largest power of two bytes, up to 16, that divides the pointer and any count of elements or-ed into `bits`. */
static int widest_access(int alignment, int64_t bits, int element_bytes) {
    const int all = WIDEST_ACCESS | alignment | (int)(bits & (WIDEST_ACCESS - 1)) * element_bytes;
    return (int)twi_max(all & -all, element_bytes);
}

bool twi_is_k_major(const twi_folded *folded, int input) {
    return least_distance(folded, TWI_K, input) <= least_distance(folded, twi_free_group(input), input);
}

bool twi_tiling_suits(const tw_instance *instance, const twi_folded *folded, bool swap) {
    const twk_mma_sync_needs *needs = instance->needs;
    return needs->element_bytes == 1 || (needs->k_major[0] == twi_is_k_major(folded, TWK_A ^ swap) &&
                                         needs->k_major[1] == twi_is_k_major(folded, TWK_B ^ swap));
}

/* Makes `pieces` the mode's first few values, as many as divide it up to `most`, and the rest. */
static void split_mode(const twi_mode *mode, int64_t most, twi_mode pieces[2]) {
    const int64_t low = mode->length <= most ? mode->length : twi_min(mode->length & -mode->length, most);
    pieces[0] = pieces[1] = *mode;
    pieces[0].length = low;
    pieces[1].length /= low;
    for (int t = TWK_A; t <= TWK_B; t++) pieces[1].stride[t] *= low;
}

/* If A and B are contiguous along different modes of K, a tile takes a little of each. */
static void order_k(twi_tiling *tiling) {
    const twi_folded *folded = tiling->folded;
    const int *k_major = tiling->needs->k_major;
    const int64_t m = folded->group[TWI_M].size, n = folded->group[TWI_N].size;
    const int larger = m == n ? tiling->swap : n > m;
    const int leader = k_major[0] == k_major[1] ? larger : k_major[1];
    order_group(folded, TWI_K, leader, &tiling->k);
    if (!k_major[0] || !k_major[1] || tiling->k.count < 2) return;

    twi_mode_list other;
    order_group(folded, TWI_K, !leader, &other);
    const twi_mode_list whole = tiling->k;
    if (other.mode[0] == whole.mode[0]) return;
    twi_mode *pieces = tiling->k_pieces;
    split_mode(whole.mode[0], twi_max(WIDEST_ACCESS / tiling->needs->element_bytes, 4), pieces);
    split_mode(other.mode[0], 16, pieces + 2);
    const twi_mode *interleaved[] = {&pieces[0], &pieces[2], &pieces[1], &pieces[3]};
    twi_clear_modes(&tiling->k);
    for (size_t i = 0; i < TWI_COUNT(interleaved); i++)
        if (interleaved[i]->length > 1) twi_append_mode(&tiling->k, interleaved[i]);
    for (int i = 1; i < whole.count; i++)
        if (whole.mode[i] != other.mode[0]) twi_append_mode(&tiling->k, whole.mode[i]);
}

void twi_start_tiling(const tw_instance *instance, const twi_folded *oriented, bool swap, twi_tiling *tiling) {
    tiling->instance = instance;
    tiling->needs = instance->needs;
    tiling->folded = oriented;
    tiling->swap = swap;
    const uint64_t m = least_distance(oriented, TWI_M, TWK_E), n = least_distance(oriented, TWI_N, TWK_E);
    tiling->store_side = m == n ? !swap : n < m;
    order_k(tiling);
}

/* Whether the side's input and E are contiguous along different modes, so that a `run` above 1 may pay. */
static bool has_two_orders(const twi_tiling *tiling, int input) {
    const twi_folded *folded = tiling->folded;
    return !tiling->needs->k_major[input] && folded->group[twi_free_group(input)].count > 1 &&
           least_distance(folded, twi_free_group(input), input) <
               distance(twi_modes(folded, twi_free_group(input)), input);
}

/* The side along which E is contiguous wants a box that is about square, or with a long K one that favours the input.
 * The other side follows either its input or E. */
int twi_list_runs(const twi_tiling *tiling, int side, int runs[TWI_MOST_RUNS]) {
    const int rows = tiling->instance->tile[side];
    const bool short_k = tiling->k.size <= SHORT_K, two_orders = has_two_orders(tiling, side);
    int count = 0;
    if (short_k || !two_orders) runs[count++] = 1;
    if (!two_orders) return count;
    if (side == tiling->store_side) {
        int square = 4;
        while (square * square < rows) square *= 2;
        for (int run = tiling->k.size <= 4 * SHORT_K ? square / 2 : 2 * square; run <= 2 * square; run *= 2)
            if (run < rows) runs[count++] = run;
    }
    if (side != tiling->store_side || !short_k) runs[count++] = rows;
    return count;
}

/* x takes the input's closest modes until it has `run` values, but leaves E's closest unless the run fills the tile. */
static void divide_modes(const twi_tiling *tiling, int input, twi_tiled_side *side) {
    const twi_mode *modes = twi_modes(tiling->folded, twi_free_group(input));
    const bool takes_all = side->run == tiling->instance->tile[input];
    twi_mode_list closest;
    order_group(tiling->folded, twi_free_group(input), input, &closest);
    uint64_t taken = 0;
    twi_clear_modes(&side->x);
    for (int i = 0; i < closest.count && (takes_all || (side->x.size < side->run && closest.mode[i] != modes)); i++) {
        twi_append_mode(&side->x, closest.mode[i]);
        taken |= (uint64_t)1 << (closest.mode[i] - modes);
    }
    twi_clear_modes(&side->y);
    for (int i = 0; i < closest.count; i++)
        if (!(taken >> i & 1)) twi_append_mode(&side->y, modes + i);
}

/* A shifted piece must lie within one run of the input, so y's first mode is padded if another would break it. */
static void pad_first_mode(const twi_tiling *tiling, int input, twi_tiled_side *side) {
    const int64_t lanes = WIDEST_ACCESS / tiling->needs->element_bytes;
    const chain line = find_chain(&side->y, input, 1);
    side->first_length = 0;
    if (!tiling->needs->shifts || tiling->needs->k_major[input] || side->run > 1 || line.count == 0 ||
        line.count == side->y.count || line.length % lanes == 0)
        return;
    side->padded = *side->y.mode[0];
    const int64_t length = twi_round_up(side->padded.length, lanes), size = side->y.size / side->padded.length * length;
    if (size > TWI_MMA_SYNC_MAX_INDEX) return;
    side->first_length = side->padded.length;
    side->padded.length = length;
    side->y.mode[0] = &side->padded;
    side->y.size = size;
}

/* The last piece of a line may be partial, so a length matters only where another mode follows. */
static void choose_copy(const twi_tiling *tiling, int input, twi_tiled_side *side) {
    const twi_folded *folded = tiling->folded;
    const twk_mma_sync_needs *needs = tiling->needs;
    const twi_mode_list *orders[] = {&side->x, &side->y, &tiling->k};
    const int extents[] = {side->run, side->height, tiling->instance->tile[2]};
    const int along = needs->k_major[input] ? 2 : side->run == 1;
    const chain line = find_chain(orders[along], input, 1);

    int64_t bits = extents[along];
    if (line.count < orders[along]->count || line.count == 0) bits |= line.length;
    const bool has_wide_pieces = bits * needs->element_bytes % WIDEST_ACCESS == 0;
    bits |= group_stride_bits(folded, TWI_G, input);
    for (int i = 0; i < 3; i++) bits |= stride_bits(orders[i], i == along ? line.count : 0, input);
    side->copy_bytes = widest_access(folded->alignment[input], bits, needs->element_bytes);
    side->is_aligned = side->copy_bytes == WIDEST_ACCESS;
    while (!(side->copy_bytes & needs->copy_widths[input])) side->copy_bytes /= 2;
    side->is_shifted = needs->shifts && has_wide_pieces && (side->copy_bytes < WIDEST_ACCESS / 2 || side->first_length);
    if (side->first_length) side->copy_bytes = needs->element_bytes;
    side->load_piece = twi_min(line.length, extents[along]);
    if (along == 2 && line.count == 0 && tiling->k.count > 1 && tiling->k.mode[1]->stride[input] == 1)
        side->load_piece = twi_max(1, extents[along] / tiling->k.mode[0]->length);
}

static int64_t e_bytes(const twi_tiling *tiling) { return (int64_t)tw_dtype_size(tiling->folded->dtype[TWK_E]); }

void twi_tile_side(twi_tiling *tiling, int s, int run) {
    twi_tiled_side *side = &tiling->side[s];
    side->run = run;
    side->height = tiling->instance->tile[s] / run;
    divide_modes(tiling, s, side);
    pad_first_mode(tiling, s, side);

    const int64_t e_run = period_of(side, find_e_chain(side, 1));
    if (e_run < side->height && e_run < side->y.size && e_run * e_bytes(tiling) < SHORT_RUN_BYTES &&
        tiling->k.size <= SHORT_K)
        side->height -= side->height % (int)e_run;
    side->x_tiles = twi_ceil_div(side->x.size, run);
    side->tiles = side->x_tiles * twi_ceil_div(side->y.size, side->height);
    choose_copy(tiling, s, side);
}

static int store_kind(const twi_tiling *tiling, bool reduces) {
    const twi_folded *folded = tiling->folded;
    if (!twi_has_plain_store(folded) || folded->alignment[TWK_E] < e_bytes(tiling)) return TWK_MMA_SYNC_EPILOGUE;
    if ((int)folded->dtype[TWK_E] == tiling->needs->staged_dtype) return TWK_MMA_SYNC_COPY;
    const bool narrows = !reduces && tiling->needs->element_bytes == 2 && folded->dtype[TWK_E] == folded->compute;
    return narrows ? TWK_MMA_SYNC_NARROW : TWK_MMA_SYNC_EPILOGUE;
}

/* Lanes that stage a box of A's rows hit the same few banks, unless its lines are only 8 bytes out of step. */
static int widest_staged_vector(const twi_tiling *tiling, int bytes) {
    const twi_tiled_side *rows = &tiling->side[0];
    return tiling->store_side == 0 && rows->run > 1 && rows->height > 1 && bytes < 8 ? 8 : WIDEST_ACCESS;
}

/* Padding keeps the lanes that stage accumulators, and if possible those that read short runs back, in different banks.
 */
static int staging_pitch(const twi_tiling *tiling, int bytes, int widest_vector, int short_run) {
    const int length = tiling->instance->tile[tiling->store_side];
    const int bank_row = BANK_ROW_BYTES / bytes;
    if (tiling->store_side == 0 || bytes == WIDEST_ACCESS) return length + widest_vector / bytes;
    return short_run % 16 == 8 ? length + ((short_run - length) & (bank_row - 1)) : length + 8;
}

/* The fewest that need no more batches than `most` would. */
static int lines_in_pass(int lines, int most) {
    const int64_t passes = twi_round_up(twi_ceil_div(lines, most), TWK_MMA_SYNC_BATCH);
    return (int)twi_ceil_div(lines, passes);
}

/* How a tile's runs of E are staged. Each pair is for the side that runs start along, and then for the other. */
typedef struct run_layout {
    int64_t segment[2], period[2], stride[2], gap[2];
    int64_t length;   /* of the longest run */
    int64_t elements; /* that staging spans */
} run_layout;

static int64_t most_segments(const twi_tiled_side *side, int64_t segment) {
    const bool are_whole = side->height % segment == 0 || segment == side->y.size;
    return side->run * (twi_ceil_div(twi_min(side->height, side->y.size), segment) + !are_whole);
}

/* Where the first side's segments are whole, the other side may continue them. Each segment moves up by less than a
 * vector to match E's alignment, which the gaps leave room for. */
static run_layout lay_out_runs(const twi_tiling *tiling) {
    const twi_tiled_side *along = &tiling->side[tiling->store_side], *across = &tiling->side[!tiling->store_side];
    const int64_t lanes = WIDEST_ACCESS / tiling->needs->element_bytes;
    const chain line = find_e_chain(along, 1);
    const int64_t first = line.length, period = period_of(along, line);
    const bool are_whole = period <= along->height && (along->height % period == 0 || period == along->y.size);
    const chain stack = are_whole ? find_e_chain(across, first) : (chain){0, 1};
    const int64_t second = stack.length;
    const int64_t lines = across->run * across->height, columns = along->run * along->height;
    const int64_t segments = most_segments(along, period);
    run_layout layout = {.segment = {first, second},
                         .period = {period, period_of(across, stack)},
                         .length = twi_min(first, along->height) * twi_min(second, across->height)};
    if (second == 1) {
        const int64_t pitch = twi_round_up(columns + (segments + 1) * lanes, lanes) | lanes;
        layout.stride[1] = pitch;
        layout.gap[0] = lanes;
        layout.elements = lines * pitch;
    } else {
        const int64_t pitch = lines * first + (most_segments(across, layout.period[1]) + 1) * lanes;
        layout.stride[1] = first;
        layout.gap[0] = pitch - period;
        layout.gap[1] = lanes;
        layout.elements = columns + segments * layout.gap[0];
    }
    layout.stride[0] = 1;
    return layout;
}

void twi_describe_segments(const twi_tiling *tiling, twk_mma_sync_side side[2]) {
    const run_layout layout = lay_out_runs(tiling);
    for (int i = 0; i < 2; i++) {
        twk_mma_sync_side *own = &side[tiling->store_side ^ i];
        own->segment = twi_divisor(layout.period[i]);
        own->segment_length = (twk_i32)layout.segment[i];
        own->staging_stride = (twk_i32)layout.stride[i];
        own->staging_gap = (twk_i32)layout.gap[i];
    }
}

static int64_t most_staging_bytes(const tw_instance *instance) {
    const twk_mma_sync_needs *needs = instance->needs;
    const int *tile = instance->tile;
    return (int64_t)tile[0] * tile[1] * (int64_t)tw_dtype_size((tw_dtype)needs->staged_dtype) +
           twi_max(tile[0], tile[1]) * BANK_ROW_BYTES;
}

/* Replaces a plain store of narrow vectors, if E's runs are long enough and can be staged. */
static bool plan_runs(const twi_tiling *tiling, twk_mma_sync_store *store, int64_t *piece) {
    const int bytes = tiling->needs->element_bytes, lanes = WIDEST_ACCESS / bytes;
    if (!tiling->needs->stores_runs || e_bytes(tiling) != bytes || store->vector > twi_max(lanes / 4, 1)) return false;
    const run_layout layout = lay_out_runs(tiling);
    const int64_t staging_bytes = twi_round_up(layout.elements * bytes, WIDEST_ACCESS);
    if (layout.length * bytes < LEAST_RUN_BYTES || layout.elements > UINT16_MAX ||
        staging_bytes > most_staging_bytes(tiling->instance))
        return false;
    const twi_tiled_side *across = &tiling->side[!tiling->store_side];
    const int threads = tiling->needs->threads;
    int team = LEAST_TEAM;
    while (team < threads && threads / team > most_segments(across, layout.period[1])) team *= 2;
    if (team == LEAST_TEAM && layout.length > LEAST_TEAM * lanes) team *= 2;
    *store = (twk_mma_sync_store){.kind = TWK_MMA_SYNC_RUNS,
                                  .side = tiling->store_side,
                                  .vector = lanes,
                                  .run = {.value = (twk_u32)team},
                                  .lines = threads / team,
                                  .staging_bytes = (twk_i32)staging_bytes};
    *piece = layout.length;
    return true;
}

twk_mma_sync_store twi_plan_store(const twi_tiling *tiling, bool reduces, int64_t *piece) {
    const int kind = store_kind(tiling, reduces);
    const twi_folded *folded = tiling->folded;
    const twi_tiled_side *along = &tiling->side[tiling->store_side];
    const twi_tiled_side *across = &tiling->side[!tiling->store_side];
    const int bytes = kind == TWK_MMA_SYNC_NARROW ? 2 : (int)tw_dtype_size((tw_dtype)tiling->needs->staged_dtype);
    const int widest_vector = reduces ? WIDEST_ACCESS : widest_staged_vector(tiling, bytes);
    const chain line = find_e_chain(along, 1);

    /* Where the other side continues a short run, threads go on to the next line, and so stay in E's order. */
    const int64_t stacked = twi_min(find_e_chain(across, line.length).length, across->height);
    const bool stacks = stacked > 1 && (along->height % line.length == 0 || line.length == along->y.size) &&
                        line.length <= along->height && line.length * e_bytes(tiling) < SHORT_RUN_BYTES;
    *piece = stacks ? line.length * stacked : twi_min(line.length, along->height);

    twk_mma_sync_store store = {.kind = kind, .side = tiling->store_side, .vector = 1};
    if (kind == TWK_MMA_SYNC_COPY || kind == TWK_MMA_SYNC_NARROW) {
        const int64_t bits = line.length | along->height | stride_bits(&along->y, line.count, TWK_E) |
                             stride_bits(&along->x, 0, TWK_E) | stride_bits(&across->x, 0, TWK_E) |
                             stride_bits(&across->y, 0, TWK_E) | group_stride_bits(folded, TWI_G, TWK_E);
        store.vector = widest_access(folded->alignment[TWK_E] | widest_vector, bits, bytes) / bytes;
        if (!reduces && plan_runs(tiling, &store, piece)) return store;
    }
    const int run = stacks ? (int)line.length : along->run * along->height;
    store.run.value = (twk_u32)twi_min(run / store.vector, tiling->needs->threads);
    store.lines = lines_in_pass(across->run * across->height, tiling->needs->threads / (int)store.run.value);
    store.pitch = staging_pitch(tiling, bytes, widest_vector, stacks ? run : 0);
    store.staging_bytes = tiling->instance->tile[!tiling->store_side] * store.pitch * bytes;
    return store;
}

static int d_table_bytes(const tw_instance *instance, int d_count) {
    return d_count * (instance->tile[0] + instance->tile[1]) * (int)sizeof(int64_t);
}

int twi_stages_bytes(const twi_tiling *tiling, int64_t k) {
    const int depth = tiling->instance->tile[2], stages = tiling->needs->stages;
    return (k >= (int64_t)stages * depth ? stages : ((int)k + depth - 1) / depth) * tiling->needs->stage_bytes;
}

int twi_tiling_shared_bytes(const twi_tiling *tiling, const twk_mma_sync_store *store, int64_t k, bool persistent) {
    const int tables = tiling->needs->table_bytes, stages = twi_stages_bytes(tiling, k);
    const int staging = store->staging_bytes + d_table_bytes(tiling->instance, tiling->folded->d_count);
    return persistent ? 2 * tables + stages + staging : tables + (int)twi_max(stages, staging);
}

bool twi_can_persist(const twi_tiling *tiling, const twi_target *target) {
    if (tiling->k.size > 4 * SHORT_K || twi_tile_count(tiling) < 2 * target->units * tiling->needs->resident)
        return false;
    int64_t piece = 0;
    const twk_mma_sync_store store = twi_plan_store(tiling, false, &piece);
    return 2 * twi_tiling_shared_bytes(tiling, &store, tiling->k.size, true) <= target->shared_bytes;
}

int twi_most_shared_bytes(const tw_instance *instance, int d_count) {
    const twk_mma_sync_needs *needs = instance->needs;
    const int64_t staging = most_staging_bytes(instance) + d_table_bytes(instance, d_count);
    return needs->table_bytes + (int)twi_max(needs->stages * needs->stage_bytes, staging);
}

int twi_resident_blocks(const twi_tiling *tiling, const twi_target *target, int shared_bytes) {
    const int reserved = 1024; /* by the driver, for each block */
    return (int)twi_max(
        1, twi_min(tiling->needs->resident, (target->shared_bytes + reserved) / (shared_bytes + reserved)));
}
