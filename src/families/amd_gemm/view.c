/* Which problems an AMD contraction instance takes, and how it walks their modes. */
#include "families/amd_gemm/view.h"
#include "base/arith.h"
#include "families/common/complex.h"
#include "families/common/grouped.h"
#include "families/common/modes.h"
#include "families/common/split_k.h"
#include "families/common/support.h"

/* The kernel's indices and buffer offsets are 32-bit. Only a tile must lie within a buffer, not a whole tensor. */
#define MAX_INDEX (INT64_C(1) << 30)
#define MAX_BUFFER_BYTES INT64_C(0x7fffffff)
#define MAX_GRID_THREADS INT64_C(0xffffffff)

static int element_bytes(const twk_amd_gemm_needs *needs) { return (int)tw_dtype_size((tw_dtype)needs->dtype); }

static const char *k_contiguous_inputs(const twk_amd_gemm_needs *needs, const twi_folded *folded) {
    if (needs->k_contiguous[TWK_A] && needs->k_contiguous[TWK_B]) return "both A and B";
    return twi_input_name(folded, needs->k_contiguous[TWK_A] ? TWK_A : TWK_B);
}

static bool view_k(const twk_amd_gemm_needs *needs, const twi_folded *folded, twi_amd_gemm_view *view,
                   twi_reason *why) {
    const twi_group *group = &folded->group[TWI_K];
    const unsigned contiguous = (unsigned)(needs->k_contiguous[TWK_A] << TWK_A | needs->k_contiguous[TWK_B] << TWK_B);
    if (group->size == 0) return twi_decline(why, "k=0; this instance needs something to sum");

    view->k_mode = twi_longest_mode(folded, TWI_K, contiguous);
    if (!view->k_mode && contiguous)
        return twi_decline(why, "this instance needs a k mode with stride 1 in %s", k_contiguous_inputs(needs, folded));
    view->k = view->k_mode ? view->k_mode->length : 1;
    view->runs = group->count > 1 ? group->size / view->k : 1;

    const int vector = TWK_AMD_GEMM_LOAD_BYTES / element_bytes(needs);
    if (contiguous && view->k < vector)
        return twi_decline(why, "k=%" PRId64 " is less than the %d elements of one load", view->k, vector);
    if (view->k > MAX_INDEX) return twi_decline(why, "k=%" PRId64 " is more than %" PRId64, view->k, MAX_INDEX);
    if (view->runs > 1 && !needs->loops_over_runs)
        return twi_decline(why, "k has %d modes that do not merge; this instance takes one", group->count);
    return true;
}

/* Padding keeps a vector of loads, and one of stores, within one run of the first mode. */
static bool order_modes(const twk_amd_gemm_needs *needs, const twi_folded *folded, int side, twi_amd_gemm_side *view,
                        twi_reason *why) {
    const twi_group_id id = twi_free_group(side);
    const twi_group *group = &folded->group[id];
    const char *name = twi_side_name(folded, side);
    view->vector = needs->k_contiguous[side] ? 1 : TWK_AMD_GEMM_LOAD_BYTES / element_bytes(needs);
    const twi_mode *first =
        needs->k_contiguous[side] ? twi_modes(folded, id) : twi_longest_mode(folded, id, 1U << side);
    if (!first)
        return twi_decline(why, "this instance needs an %s mode with stride 1 in %s", name,
                           twi_input_name(folded, side));
    if (group->size > MAX_INDEX)
        return twi_decline(why, "%s=%" PRId64 " is more than %" PRId64, name, group->size, MAX_INDEX);

    view->first_mode = (int)(first - twi_modes(folded, id));
    const int64_t length = group->count ? first->length : 1;
    if (length < view->vector)
        return twi_decline(why, "%s=%" PRId64 " is less than the %d elements of one load", name, length, view->vector);
    const bool pad_stores =
        side == TWK_B && group->count > 1 && first->stride[TWK_E] == 1 && length > needs->store_vector;
    view->padded_length = twi_round_up(length, twi_max(view->vector, pad_stores ? needs->store_vector : 1));
    view->size = group->count > 1 ? group->size / length * view->padded_length : view->padded_length;
    return true;
}

/* Bounds how far from its first row a tile's addresses lie. With several modes that may be anywhere in their span. */
static bool measure_reach(const tw_instance *instance, const twi_folded *folded, int side, twi_amd_gemm_view *whole,
                          twi_reason *why) {
    const twk_amd_gemm_needs *needs = instance->needs;
    twi_amd_gemm_side *view = &whole->side[side];
    const twi_mode *modes = twi_modes(folded, twi_free_group(side));
    const int count = folded->group[twi_free_group(side)].count;
    const char *name = twi_input_name(folded, side);

    const int64_t k_stride = whole->k_mode ? whole->k_mode->stride[side] : 0;
    if (k_stride < 0)
        return twi_decline(why, "%s has stride %" PRId64 " along k; this instance needs 0 or more", name, k_stride);

    double span = 0;
    for (int i = 0; i < count; i++) {
        const int64_t rows = count == 1 ? twi_min(modes[i].length, instance->tile[side]) : modes[i].length;
        span += (double)(rows - 1) * (double)twi_abs(modes[i].stride[side]);
    }
    const double back = count > 1 || (count == 1 && modes->stride[side] < 0) ? span : 0;
    const int64_t depth = needs->k_contiguous[side] ? whole->k : twi_min(whole->k, instance->tile[2]);
    const double bytes =
        (back + span + (double)depth * (double)k_stride) * element_bytes(needs) + TWK_AMD_GEMM_LOAD_BYTES;
    if (bytes > (double)MAX_BUFFER_BYTES)
        return twi_decline(why, "a tile of %s may span %.0f bytes; buffer offsets reach %" PRId64, name, bytes,
                           MAX_BUFFER_BYTES);
    view->k_stride = k_stride * element_bytes(needs);
    view->reach_back = (int64_t)back * element_bytes(needs);
    view->buffer_bytes = (int64_t)bytes;
    return true;
}

/* A bit for each of the Ds and E whose elements lie `stride` apart within every vector of columns. */
static unsigned outputs_with_stride(const twk_amd_gemm_needs *needs, const twi_folded *folded,
                                    const twi_amd_gemm_side *columns, int64_t stride) {
    const int count = folded->group[TWI_N].count;
    if (count == 0 || (count > 1 && columns->padded_length % needs->store_vector != 0)) return 0;
    unsigned found = 0;
    for (int tensor = TWK_D0; tensor <= TWK_E; tensor++)
        if (twi_modes(folded, TWI_N)[columns->first_mode].stride[tensor] == stride) found |= 1U << tensor;
    return found;
}

static bool takes_mode_counts(const twi_folded *folded, twi_reason *why) {
    const int outer = folded->group[TWI_G].count + folded->group[TWI_K].count - 1;
    const int most = (int)twi_max(outer, twi_max(folded->group[TWI_M].count, folded->group[TWI_N].count));
    if (most <= TWK_AMD_GEMM_MODES) return true;
    return twi_decline(why, "%d modes do not merge; this instance takes %d in each of m, n, and the batch with k", most,
                       TWK_AMD_GEMM_MODES);
}

static bool takes_types(const twk_amd_gemm_needs *needs, const twi_folded *folded, twi_reason *why) {
    if (twi_is_complex(folded->compute)) return twi_check_complex_operands(folded, why);
    const tw_dtype math = twi_has_plain_store(folded) ? folded->math : (tw_dtype)needs->math;
    return twi_check_plain_inputs(folded, why) && twi_check_real_epilogue(folded, math, why);
}

bool twi_amd_gemm_grid_fits(const tw_instance *instance, const twi_amd_gemm_view *view, int64_t slices) {
    const twk_amd_gemm_needs *needs = instance->needs;
    return (double)view->tiles * (double)slices * needs->threads <= (double)MAX_GRID_THREADS;
}

bool twi_amd_gemm_view_of(const tw_instance *instance, const twi_folded *folded, twi_amd_gemm_view *view,
                          twi_reason *why) {
    const twk_amd_gemm_needs *needs = instance->needs;
    if (!takes_types(needs, folded, why) || !takes_mode_counts(folded, why) || !view_k(needs, folded, view, why))
        return false;
    for (int side = TWK_A; side <= TWK_B; side++) {
        if (!order_modes(needs, folded, side, &view->side[side], why)) return false;
        if (!measure_reach(instance, folded, side, view, why)) return false;
        view->side[side].tiles = twi_ceil_div(view->side[side].size, instance->tile[side]);
    }
    view->contiguous = outputs_with_stride(needs, folded, &view->side[TWK_B], 1);
    view->constant = outputs_with_stride(needs, folded, &view->side[TWK_B], 0);

    const double batch = (double)folded->group[TWI_G].size;
    double tiles = batch * (double)view->side[TWK_A].tiles * (double)view->side[TWK_B].tiles;
    for (int side = TWK_A; side <= TWK_B; side++)
        if (folded->grouping && folded->ragged == twi_free_group(side))
            tiles = (double)twi_most_strips(folded, instance->tile[side]) * (double)view->side[!side].tiles;
    if (tiles * needs->threads > (double)MAX_GRID_THREADS)
        return twi_decline(why, "%.0f tiles of %d threads are more than a grid holds", tiles, needs->threads);
    if (batch * (double)view->runs > (double)MAX_INDEX)
        return twi_decline(why, "%.0f batches of %" PRId64 " runs of k are more than %" PRId64, batch, view->runs,
                           MAX_INDEX);
    view->tiles = (int64_t)tiles;
    return true;
}

twi_amd_gemm_split twi_amd_gemm_split_of(const tw_instance *instance, const twi_amd_gemm_view *view, int64_t parts) {
    if (view->runs > 1) {
        const twi_slices runs = twi_split_k(view->runs, parts, 1);
        return (twi_amd_gemm_split){.count = runs.count, .runs = runs.length, .k = view->k};
    }
    const twi_slices slices = twi_split_k(view->k, parts, instance->tile[2]);
    return (twi_amd_gemm_split){.count = slices.count, .runs = 1, .k = slices.length};
}

twi_amd_gemm_stream twi_amd_gemm_stream_of(const tw_instance *instance, const twi_amd_gemm_view *view, int64_t slots) {
    twi_amd_gemm_stream stream = {.tiles = view->tiles % slots, .tile_steps = twi_ceil_div(view->k, instance->tile[2])};
    const int64_t steps = stream.tiles * stream.tile_steps;
    stream.whole_tiles = view->tiles - stream.tiles;
    stream.share = twi_max(twi_ceil_div(steps, slots), TWI_AMD_GEMM_MIN_SLICE_TILES);
    if (stream.share < stream.tile_steps && steps <= MAX_INDEX) stream.blocks = twi_ceil_div(steps, stream.share);
    return stream;
}
