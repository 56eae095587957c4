#include "families/wgmma/view.h"

#include "families/common/support.h"

/* The kernel's coordinates have 31 bits, and a tile may reach past the end. */
static const int64_t MAX_LENGTH = (INT64_C(1) << 31) - 4096;
static const int64_t MAX_TMA_STRIDE_BYTES = INT64_C(1) << 40;
static const double MAX_REALIGNED_BYTES = 0x1p34; /* a coordinate of 31 bits counts them in sixteens */

enum { MAX_PIECE_BYTES = 8 };

static int64_t lowest_bit(int64_t bits) { return (int64_t)((uint64_t)bits & -(uint64_t)bits); }

static bool check_ops(const twi_folded *folded, twi_reason *why) {
    const tw_dtype e = folded->dtype[TWK_E];
    const bool is_plain = twi_has_plain_store(folded);
    if (!twi_check_plain_inputs(folded, why) || (!is_plain && !twi_check_real_epilogue(folded, TW_F32, why)))
        return false;
    if (e == TW_I32 && !(is_plain && folded->compute == TW_I8))
        return twi_decline(why, "an i32 E takes only the plain sums of i8 inputs");
    if (e != TW_F32 && e != TW_F16 && e != TW_BF16 && e != TW_I32 && e != TW_I8 && e != TW_E4M3 && e != TW_E5M2)
        return twi_decline(why, "this instance cannot store E as %s", tw_dtype_name(e));
    for (int i = 0; i < folded->d_count; i++) {
        const tw_dtype d = folded->dtype[TWK_D0 + i];
        if (d != TW_F32 && d != TW_F16 && d != TW_BF16)
            return twi_decline(why, "D%d is %s; this instance reads f32, f16 and bf16", i, tw_dtype_name(d));
    }
    return true;
}

static const twi_mode *contiguous_mode(const twi_folded *folded, twi_group_id group, int tensor) {
    const twi_mode *modes = twi_modes(folded, group);
    for (int i = 0; i < folded->group[group].count; i++)
        if (modes[i].stride[tensor] == 1) return &modes[i];
    return NULL;
}

static bool contains(const twi_mode_list *group, const twi_mode *mode) {
    for (int i = 0; i < group->count; i++)
        if (group->mode[i] == mode) return true;
    return false;
}

/* Rows have one stride in A, and columns one in B and one in each D. */
static bool continues(const twi_folded *folded, int side, const twi_mode *last, const twi_mode *next) {
    const int end = side == TWK_A ? TWK_B : TWK_D0 + folded->d_count;
    for (int tensor = side; tensor < end; tensor++) {
        int64_t span = 0;
        if (__builtin_mul_overflow(last->stride[tensor], last->length, &span) || next->stride[tensor] != span)
            return false;
    }
    return true;
}

/* The modes that follow on from `first`, which may be null, as if they were one. */
static void chain_from(const twi_folded *folded, int side, const twi_mode *first, twi_mode_list *chain) {
    const twi_mode *modes = twi_modes(folded, twi_free_group(side));
    twi_clear_modes(chain);
    if (!first) return;
    twi_append_mode(chain, first);
    for (int i = 0; i < folded->group[twi_free_group(side)].count && chain->count < TWK_WGMMA_MODES; i++) {
        const twi_mode *next = &modes[i];
        if (contains(chain, next) || !continues(folded, side, chain->mode[chain->count - 1], next)) continue;
        twi_append_mode(chain, next);
        i = -1;
    }
}

/* A chain should start with E's contiguous mode. Otherwise the longest chain wastes least of a tile. */
static void best_chain(const twi_folded *folded, int side, twi_mode_list *chain) {
    const twi_mode *modes = twi_modes(folded, twi_free_group(side)), *best = NULL;
    int64_t best_size = 1;
    for (int i = 0; i < folded->group[twi_free_group(side)].count; i++) {
        chain_from(folded, side, &modes[i], chain);
        if (modes[i].stride[TWK_E] == 1) return;
        if (chain->size <= best_size) continue;
        best = &modes[i];
        best_size = chain->size;
    }
    chain_from(folded, side, best, chain);
}

static const twi_mode *choose_inner_mode(const twi_folded *folded) {
    const twi_mode *inner = contiguous_mode(folded, TWI_K, TWK_A);
    if (!inner) inner = contiguous_mode(folded, TWI_K, TWK_B);
    return inner ? inner : twi_longest_mode(folded, TWI_K, 0);
}

static bool choose_free_modes(const twi_folded *folded, int side, int element_bytes, twi_wgmma_view *view,
                              twi_reason *why) {
    twi_mode_list *chain = side == TWK_A ? &view->rows : &view->columns;
    twi_wgmma_input *input = &view->input[side];
    const int64_t k_stride = view->inner->stride[side];
    if (k_stride == 1) {
        best_chain(folded, side, chain);
        *input = (twi_wgmma_input){.k_major = true,
                                   .line_length = view->inner->length,
                                   .lines = chain->size,
                                   .line_stride = chain->count ? chain->mode[0]->stride[side] : TWI_TMA_ALIGNMENT};
        return true;
    }
    if (element_bytes != 2)
        return twi_decline(why, "%s has stride %" PRId64 " along k; wgmma needs 1 for this type",
                           twi_input_name(folded, side), k_stride);
    const twi_mode *first = contiguous_mode(folded, twi_free_group(side), side);
    if (!first && folded->group[twi_free_group(side)].count > 0)
        return twi_decline(why, "%s has stride %" PRId64 " along k and is not contiguous along %s either",
                           twi_input_name(folded, side), k_stride, twi_side_name(folded, side));
    chain_from(folded, side, first, chain);
    *input = (twi_wgmma_input){.line_length = chain->size, .lines = view->inner->length, .line_stride = k_stride};
    return true;
}

/* Spare modes of M and N come first in the batch, so that the input which lacks them is reused while it is in L2. */
static bool choose_outer_modes(const twi_folded *folded, twi_wgmma_view *view, twi_reason *why) {
    twi_clear_modes(&view->outer_k);
    twi_append_group(&view->outer_k, folded, TWI_K, view->inner);
    if (view->outer_k.count > TWK_WGMMA_MODES)
        return twi_decline(why, "K has %d modes; this instance takes %d", folded->group[TWI_K].count,
                           TWK_WGMMA_MODES + 1);
    twi_clear_modes(&view->batch);
    for (int side = TWK_A; side <= TWK_B; side++) {
        const twi_mode *modes = twi_modes(folded, twi_free_group(side));
        for (int i = 0; i < folded->group[twi_free_group(side)].count; i++)
            if (!contains(side == TWK_A ? &view->rows : &view->columns, &modes[i]))
                twi_append_mode(&view->batch, &modes[i]);
    }
    twi_append_group(&view->batch, folded, TWI_G, NULL);
    if (view->batch.count > TWK_WGMMA_MODES)
        return twi_decline(why, "more than %d modes of E lie outside a tile's rows and columns", TWK_WGMMA_MODES);
    const int64_t longest =
        twi_max(twi_max(view->rows.size, view->columns.size), twi_max(view->batch.size, folded->group[TWI_K].size));
    if (longest > MAX_LENGTH)
        return twi_decline(why, "a length of %" PRId64 " is more than %" PRId64, longest, MAX_LENGTH);
    return true;
}

/* How far some modes reach in a tensor. */
typedef struct reach {
    int64_t stride_bits; /* the strides, or-ed together */
    int64_t backwards, forwards;
} reach;

static void extend(reach *total, const twi_mode_list *group, int first, int tensor) {
    for (int i = first; i < group->count; i++) {
        const int64_t stride = group->mode[i]->stride[tensor];
        total->stride_bits |= stride;
        *(stride < 0 ? &total->backwards : &total->forwards) += twi_abs(stride) * (group->mode[i]->length - 1);
    }
}

static bool choose_loader(const twi_folded *folded, int side, const twk_wgmma_needs *needs, twi_wgmma_view *view,
                          twi_reason *why) {
    const int element_bytes = needs->element_bytes;
    twi_wgmma_input *input = &view->input[side];
    reach planes = {0};
    extend(&planes, &view->batch, 0, side);
    extend(&planes, &view->outer_k, 0, side);
    input->plane_stride = planes.stride_bits ? lowest_bit(planes.stride_bits) : TWI_TMA_ALIGNMENT;
    const int shift = __builtin_ctzll((uint64_t)input->plane_stride);
    input->first_plane = planes.backwards >> shift;
    input->planes = ((planes.backwards + planes.forwards) >> shift) + 1;
    input->alignment =
        (int)lowest_bit((planes.stride_bits | input->line_stride) * element_bytes | TWK_WGMMA_LINE_BYTES);
    const int alignment = (int)twi_min(input->alignment, folded->alignment[side]);
    if (alignment < needs->row_alignment)
        return twi_decline(why, "%s's rows are aligned to %d bytes; this instance needs %d",
                           twi_input_name(folded, side), alignment, needs->row_alignment);
    const bool suits_tma = alignment >= TWI_TMA_ALIGNMENT && input->line_stride > 0 && input->planes <= MAX_LENGTH &&
                           twi_max(input->line_stride, input->plane_stride) * element_bytes < MAX_TMA_STRIDE_BYTES;
    const double span = (double)input->planes * (double)input->plane_stride + (double)input->line_length +
                        (double)input->lines * (double)input->line_stride;
    input->can_realign = input->line_stride > 0 && span * element_bytes < MAX_REALIGNED_BYTES;
    const bool has_other_way =
        needs->row_alignment < TWI_TMA_ALIGNMENT && (alignment >= TWI_LEAST_GATHERED_BYTES || input->can_realign);
    if (!suits_tma && !has_other_way)
        return twi_decline(why, "%s's rows are %" PRId64 " elements apart, in %" PRId64 " planes; TMA cannot take that",
                           twi_input_name(folded, side), input->line_stride, input->planes);
    if (!suits_tma && folded->batch_invariant && folded->compute == TW_TF32)
        return twi_decline(why, "only TMA rounds to tf32, and it cannot take %s", twi_input_name(folded, side));
    input->piece_bytes = suits_tma ? 0 : (int)twi_min(alignment, MAX_PIECE_BYTES);
    return true;
}

/* TMA clips a store only to whole pieces of 16 bytes, so a row must also end on one. */
static void classify_e(const twi_folded *folded, twi_wgmma_view *view) {
    const int bytes = (int)tw_dtype_size(folded->dtype[TWK_E]);
    const int64_t row_stride = twi_wgmma_first_stride(&view->rows, TWK_E);
    view->e_dtype = folded->dtype[TWK_E];
    view->e_bytes = view->store_bytes = bytes;
    view->stores_by_tma = view->shifts_stores = false;
    if (twi_wgmma_first_stride(&view->columns, TWK_E) != 1) return;
    reach planes = {0};
    extend(&planes, &view->rows, 1, TWK_E);
    extend(&planes, &view->columns, 1, TWK_E);
    extend(&planes, &view->batch, 0, TWK_E);
    const int64_t alignment = lowest_bit((planes.stride_bits | row_stride) * bytes | folded->alignment[TWK_E]);
    view->store_bytes = (int)twi_max(bytes, lowest_bit(alignment | view->columns.mode[0]->length * bytes));
    view->shifts_stores = bytes == 2 && view->store_bytes == 2 && view->columns.count == 1;
    view->stores_by_tma = bytes > 1 && view->store_bytes == TWI_TMA_ALIGNMENT && row_stride >= 0 &&
                          row_stride * bytes < MAX_TMA_STRIDE_BYTES && planes.backwards == 0 &&
                          (planes.forwards + row_stride * twi_wgmma_first_length(&view->rows) + view->columns.size) *
                                  bytes / TWI_TMA_ALIGNMENT <
                              MAX_LENGTH;
}

static bool can_transpose_e(const twi_folded *folded, const twi_wgmma_view *view) {
    if (twi_wgmma_first_stride(&view->rows, TWK_E) != 1 || view->columns.count > 1) return false;
    reach others = {0};
    extend(&others, &view->rows, 1, TWK_E);
    extend(&others, &view->columns, 0, TWK_E);
    extend(&others, &view->batch, 0, TWK_E);
    const int64_t element_bits = others.stride_bits | view->rows.mode[0]->length;
    return (element_bits * view->e_bytes | folded->alignment[TWK_E]) % TWI_TMA_ALIGNMENT == 0;
}

static int classify_d(const twi_folded *folded, const twi_wgmma_view *view, int tensor, int half_dtype) {
    const int64_t row_stride = twi_wgmma_first_stride(&view->rows, tensor);
    const int64_t column_stride = twi_wgmma_first_stride(&view->columns, tensor);
    reach rows = {0}, batch = {0};
    extend(&rows, &view->rows, 0, tensor);
    extend(&batch, &view->batch, 0, tensor);
    /* These two round beta * D before they add it, and a matrix of one row looks like either. */
    const bool may_round = !folded->batch_invariant || folded->step[tensor - TWK_D0] != TWK_STEP_ADD_BETA;
    if (rows.stride_bits == 0) return may_round ? TWK_D_PER_COLUMN : TWK_D_STRIDED;
    if (column_stride == 0) return may_round ? TWK_D_PER_ROW : TWK_D_STRIDED;
    int64_t span = row_stride;
    for (int i = 0; i < view->rows.count; span *= view->rows.mode[i++]->length)
        if (view->rows.mode[i]->stride[tensor] != span) return TWK_D_STRIDED;
    const int64_t byte_bits = (row_stride | batch.stride_bits | view->columns.size) * 2 | folded->alignment[tensor];
    const bool is_matrix =
        (int)folded->dtype[tensor] == half_dtype && column_stride == 1 && byte_bits % TWI_TMA_ALIGNMENT == 0;
    return is_matrix ? TWK_D_MATRIX : TWK_D_STRIDED;
}

static void classify_ds(const twi_folded *folded, int half_dtype, twi_wgmma_view *view) {
    view->has_subtile_ds = folded->e_op >= TWK_YAML_OP || folded->late_steps;
    for (int i = 0; i < folded->d_count; i++) {
        view->d_kind[i] = classify_d(folded, view, TWK_D0 + i, half_dtype);
        view->has_subtile_ds |= view->d_kind[i] == TWK_D_STRIDED;
    }
}

bool twi_wgmma_make_view(const twi_folded *folded, const twk_wgmma_needs *needs, twi_wgmma_view *view,
                         twi_reason *why) {
    const int element_bytes = needs->element_bytes;
    if (!check_ops(folded, why)) return false;
    if (folded->group[TWI_K].size < 2)
        return twi_decline(why, "k=%" PRId64 " leaves nothing to sum; this instance needs 2",
                           folded->group[TWI_K].size);
    for (int side = TWK_A; side <= TWK_B; side++)
        if (folded->alignment[side] < needs->row_alignment)
            return twi_decline(why, "%s is aligned to %d bytes; this instance needs %d", twi_input_name(folded, side),
                               folded->alignment[side], needs->row_alignment);
    view->inner = choose_inner_mode(folded);
    if (!choose_free_modes(folded, TWK_A, element_bytes, view, why) ||
        !choose_free_modes(folded, TWK_B, element_bytes, view, why) || !choose_outer_modes(folded, view, why) ||
        !choose_loader(folded, TWK_A, needs, view, why) || !choose_loader(folded, TWK_B, needs, view, why))
        return false;
    classify_e(folded, view);
    view->can_transpose_e = can_transpose_e(folded, view);
    view->bytes = twi_folded_bytes(folded);
    view->input_bytes = ((double)twi_elements(folded, TWK_A) + (double)twi_elements(folded, TWK_B)) * element_bytes;
    classify_ds(folded, needs->half_dtype, view);
    return true;
}
