/* Copies of A, B and E as plain matrices with aligned rows, for instances that cannot take them as they are. */

#include "base/arith.h"
#include "base/dtype.h"
#include "route/builder.h"

enum { LINE_BYTES = 128, MANY_REUSES = 2048, SHORT_K = 64, SHORT_ROW = 128 };

static twi_group_id fastest_group(const twi_folded *folded, int tensor) {
    twi_group_id fastest = TWI_K;
    int64_t least = INT64_MAX;
    for (twi_group_id id = TWI_G; id < TWI_GROUPS; id++) {
        for (int i = 0; i < folded->group[id].count; i++) {
            const int64_t stride = twi_abs(twi_modes(folded, id)[i].stride[tensor]);
            if (stride == 0 || stride >= least) continue;
            least = stride;
            fastest = id;
        }
    }
    return fastest;
}

/* Whether the tensor is a batch of matrices whose rows run along `inner` and are aligned to 16 bytes. */
static bool is_matrix(const twi_folded *folded, int tensor, twi_group_id inner, twi_group_id outer) {
    int64_t inner_stride, outer_stride;
    return twi_group_stride(folded, inner, tensor, &inner_stride) &&
           (inner_stride == 1 || folded->group[inner].size == 1) &&
           twi_group_stride(folded, outer, tensor, &outer_stride) &&
           (outer_stride > 1 || folded->group[outer].size == 1) && twi_row_alignment(folded, tensor) == 16;
}

/* Matrix instructions read these types fastest, or only, with K contiguous. */
static bool wants_contiguous_k(const twi_folded *folded) {
    return tw_dtype_size(folded->compute) == 1 || folded->compute == TW_TF32;
}

/* A group may start at any offset, so loads of whole vectors must not run along the mode that the offsets cut. */
static bool is_cut(const twi_folded *folded, twi_group_id group) { return folded->grouping && folded->ragged == group; }

static bool is_ready(const twi_folded *folded, int input) {
    const twi_group_id free = twi_free_group(input);
    if (is_cut(folded, fastest_group(folded, input))) return false;
    return twi_is_plain_input(folded, input) && folded->group[TWI_K].count <= 1 &&
           (is_matrix(folded, input, TWI_K, free) ||
            (!wants_contiguous_k(folded) && is_matrix(folded, input, free, TWI_K)));
}

/* TMA is slow to load rows that are not whole cache lines, so a copy can pay when each is loaded many times. */
static bool is_ragged_and_reused(const twi_folded *folded, int input) {
    const int64_t size = (int64_t)tw_dtype_size(folded->dtype[input]);
    int64_t bits = 0;
    for (int i = 0; i < twi_mode_count(folded); i++)
        if (folded->modes[i].stride[input] != 1) bits |= folded->modes[i].stride[input] * size;
    return size <= 2 && bits % LINE_BYTES != 0 && folded->group[twi_free_group(input ^ 1)].size >= MANY_REUSES;
}

static bool may_gain_by_packing(const twi_folded *folded, int input, twi_backend_kind backend) {
    return !is_ready(folded, input) || (backend == TWI_CUDA && is_ragged_and_reused(folded, input));
}

unsigned twi_useful_repacks(const twi_folded *folded, twi_backend_kind backend) {
    if (backend == TWI_CPU) /* its loop nest packs for itself, but one batch at a time */
        return (fastest_group(folded, TWK_A) == TWI_G ? TWI_PACK_A : 0) |
               (fastest_group(folded, TWK_B) == TWI_G ? TWI_PACK_B : 0) |
               (fastest_group(folded, TWK_E) == TWI_G ? TWI_STAGE_E : 0);
    return (may_gain_by_packing(folded, TWK_A, backend) ? TWI_PACK_A : 0) |
           (may_gain_by_packing(folded, TWK_B, backend) ? TWI_PACK_B : 0) |
           (is_matrix(folded, TWK_E, TWI_N, TWI_M) ? 0 : TWI_STAGE_E);
}

/* Gives the tensor packed strides over the groups in `order`, with padded rows, and lists its modes as those of a
 * copy from an input, or to E. Returns the elements that it spans, or INT64_MAX. */
static int64_t lay_out(twi_folded *folded, int tensor, const twi_group_id order[3], int64_t size, twi_mode *copies,
                       int *count) {
    const int old = tensor == TWK_E ? TWK_E : TWK_A, fresh = tensor == TWK_E ? TWK_A : TWK_E;
    int64_t stride = 1;
    for (int level = 0; level < 3; level++) {
        const twi_group *group = &folded->group[order[level]];
        for (twi_mode *mode = folded->modes + group->first; mode < folded->modes + group->first + group->count;
             mode++) {
            if (folded->grouping && order[level] == TWI_G && mode->stride[tensor] == 0) continue;
            twi_mode *copy = &copies[(*count)++];
            *copy = (twi_mode){.length = mode->length};
            copy->stride[old] = mode->stride[tensor];
            copy->stride[fresh] = mode->stride[tensor] = stride;
            if (__builtin_mul_overflow(stride, mode->length, &stride)) return INT64_MAX;
        }
        const bool stays_dense = tensor == TWK_E && stride < LINE_BYTES / size; /* so that stores fill sectors */
        if (level == 0 && !stays_dense) stride = twi_round_up(stride, (stride >= 1024 / size ? LINE_BYTES : 16) / size);
    }
    return stride;
}

/* Tiles that hold whole short runs of E start at any row, so a copy with contiguous rows would not be aligned. */
static bool has_odd_runs_of_e(const twi_folded *folded, twi_group_id free) {
    if (tw_dtype_size(folded->compute) != 2 || folded->group[free].count < 2) return false;
    const twi_mode *first = twi_modes(folded, free);
    return first->stride[TWK_E] == 1 && first->length % 8 != 0 && folded->group[TWI_K].size <= SHORT_K;
}

static bool pack_input(twi_route *route, int input) {
    twi_step *copy = twi_add_before(route, TW_TRANSPOSE), *main = twi_main_step(route);
    twi_folded *folded = &main->folded;
    const twi_group_id free = twi_free_group(input);
    const bool prefers_k = folded->batch_invariant || wants_contiguous_k(folded) ||
                           fastest_group(folded, input) != free || has_odd_runs_of_e(folded, free);
    const bool k_inside = is_cut(folded, free) || (prefers_k && !is_cut(folded, TWI_K));
    const twi_group_id order[] = {k_inside ? TWI_K : free, k_inside ? free : TWI_K, TWI_G};
    const tw_dtype dtype = twi_storage(folded->compute);
    twi_mode modes[TWI_MAX_FOLDED_MODES];
    int count = 0;
    const int64_t elements = lay_out(folded, input, order, (int64_t)tw_dtype_size(dtype), modes, &count);

    int *op = input == TWK_A ? &folded->a_op : &folded->b_op;
    copy->folded.a_op = *op;
    *op = TWK_IDENTITY;
    twi_pass_tensor(copy, TWK_A, main, input);
    if (!twi_make_scratch(route, main, input, dtype, elements)) return false;
    twi_pass_tensor(copy, TWK_E, main, input);
    twi_finish_step(copy, modes, count);
    return true;
}

/* Whether B has short odd rows along N, and M is short too. A tile then writes longer runs if M is innermost. */
static bool wants_contiguous_m(const twi_folded *folded) {
    const twi_mode *modes = twi_modes(folded, TWI_N);
    int64_t row = 1;
    int count = 0;
    for (; count < folded->group[TWI_N].count && modes[count].stride[TWK_B] == row; count++) row *= modes[count].length;
    return tw_dtype_size(folded->compute) == 2 && count > 0 && count < folded->group[TWI_N].count && row % 8 != 0 &&
           row < SHORT_ROW && folded->group[TWI_M].size < SHORT_ROW / 2;
}

static bool stage_output(twi_route *route) {
    twi_step *copy = twi_add_after(route, TW_TRANSPOSE), *main = twi_main_step(route);
    const bool m_inside = wants_contiguous_m(&main->folded);
    const twi_group_id order[] = {m_inside ? TWI_M : TWI_N, m_inside ? TWI_N : TWI_M, TWI_G};
    const tw_dtype dtype = main->folded.dtype[TWK_E];
    twi_mode modes[TWI_MAX_FOLDED_MODES];
    int count = 0;
    const int64_t elements = lay_out(&main->folded, TWK_E, order, (int64_t)tw_dtype_size(dtype), modes, &count);
    twi_pass_tensor(copy, TWK_E, main, TWK_E);
    if (!twi_make_scratch(route, main, TWK_E, dtype, elements)) return false;
    twi_pass_tensor(copy, TWK_A, main, TWK_E);
    twi_finish_step(copy, modes, count);
    return true;
}

static void order_by(twi_folded *folded, twi_group_id group, int tensor) {
    twi_sort_modes(folded->modes + folded->group[group].first, folded->group[group].count, tensor);
}

/* A copy takes its order of modes from the tensors that stay as they are, so that those merge with it. */
bool twi_repack(twi_route *route, unsigned parts) {
    twi_folded *folded = &twi_main_step(route)->folded;
    const bool pack_a = parts & TWI_PACK_A, pack_b = parts & TWI_PACK_B;
    if (pack_a != pack_b && !folded->batch_invariant) order_by(folded, TWI_K, pack_a ? TWK_B : TWK_A);
    if (parts & TWI_STAGE_E) {
        order_by(folded, TWI_M, TWK_A);
        order_by(folded, TWI_N, TWK_B);
        if (!stage_output(route)) return false;
    }
    if ((pack_a && !pack_input(route, TWK_A)) || (pack_b && !pack_input(route, TWK_B))) return false;
    twi_step *main = twi_main_step(route);
    if (!main->folded.grouping) twi_finish_step(main, main->folded.modes, twi_mode_count(&main->folded));
    return true;
}
