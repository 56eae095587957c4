/* The host side of the GPU matrix-vector family. Its one choice, `lanes`, is how many threads go along a row together.
 * The input with more rows is the matrix. */
#include "matvec/args.h"

#include <string.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "families/matvec/cost.h"

enum { MAX_BLOCKS = 1 << 23, MAX_LENGTH = 1 << 30 };
enum { EARLY_BYTES = 64 * 1024 }; /* for each multiprocessor: what memory can deliver between two kernels */

typedef struct matvec_view {
    int matrix; /* TWK_A or TWK_B */
    twi_mode vectors, rows, outer[TWK_MATVEC_OUTER_MODES];
    int outer_count;
    int64_t outer_size, k;
} matvec_view;

typedef struct matvec_state {
    twk_matvec_args args;
    uint32_t blocks;
    bool swapped, overlaps;
} matvec_state;

static bool check_ops(const twi_folded *folded, const twk_matvec_needs *needs, twi_reason *why) {
    if (!twi_has_plain_inputs(folded)) return twi_decline(why, "A and B must be of the compute type, with no input op");
    if (twi_is_complex(folded->math) || (folded->math == TW_F64 && needs->math_dtype != TWK_F64))
        return twi_decline(why, "the epilogue needs %s arithmetic; this instance has %s", tw_dtype_name(folded->math),
                           tw_dtype_name((tw_dtype)needs->math_dtype));
    return true;
}

static bool check_inputs(const twi_folded *folded, twi_reason *why) {
    const twi_mode *sum = twi_modes(folded, TWI_K);
    if (folded->group[TWI_K].count != 1 || sum->length == 0 || sum->stride[TWK_A] != 1 || sum->stride[TWK_B] != 1)
        return twi_decline(why, "K must be one mode, along which both A and B are contiguous");
    for (int input = TWK_A; input <= TWK_B; input++) {
        int64_t bits = folded->alignment[input];
        for (const twi_mode *mode = folded->modes; mode < sum; mode++)
            bits |= mode->stride[input] * (int64_t)tw_dtype_size(folded->dtype[input]);
        if (bits % TWK_MATVEC_PIECE_BYTES)
            return twi_decline(why, "%s's rows are not aligned to %d bytes", twi_input_name(folded, input),
                               TWK_MATVEC_PIECE_BYTES);
    }
    return true;
}

/* Null if the group has no modes. */
static const twi_mode *longest_mode(const twi_folded *folded, twi_group_id group) {
    const twi_mode *modes = twi_modes(folded, group), *longest = NULL;
    for (int i = 0; i < folded->group[group].count; i++)
        if (!longest || modes[i].length > longest->length) longest = &modes[i];
    return longest;
}

static int64_t block_count(const tw_instance *instance, const matvec_view *view, int lanes) {
    return view->outer_size * twi_ceil_div(view->vectors.length, instance->tile[0]) *
           twi_ceil_div(view->rows.length, (int64_t)TWK_MATVEC_THREADS / lanes * instance->tile[1]);
}

static bool make_view(const tw_instance *instance, const twi_folded *folded, matvec_view *view, twi_reason *why) {
    if (!check_ops(folded, instance->needs, why) || !check_inputs(folded, why)) return false;
    view->matrix = folded->group[TWI_M].size > folded->group[TWI_N].size ? TWK_A : TWK_B;
    const twi_mode *rows = longest_mode(folded, view->matrix == TWK_A ? TWI_M : TWI_N);
    const twi_mode *vectors = longest_mode(folded, view->matrix == TWK_A ? TWI_N : TWI_M);
    view->rows = rows ? *rows : (twi_mode){.length = 1};
    view->vectors = vectors ? *vectors : (twi_mode){.length = 1};
    view->k = folded->group[TWI_K].size;
    view->outer_count = 0;
    view->outer_size = 1;
    for (const twi_mode *mode = folded->modes; mode < twi_modes(folded, TWI_K); mode++) {
        if (mode == rows || mode == vectors) continue;
        if (view->outer_count == TWK_MATVEC_OUTER_MODES)
            return twi_decline(why, "more than %d modes of E lie outside the rows and vectors", TWK_MATVEC_OUTER_MODES);
        view->outer[view->outer_count++] = *mode;
        view->outer_size *= mode->length;
    }
    if (view->k > MAX_LENGTH) return twi_decline(why, "k=%" PRId64 " is more than %d", view->k, MAX_LENGTH);
    if (block_count(instance, view, TWK_MATVEC_THREADS) > MAX_BLOCKS)
        return twi_decline(why, "E would take more than %d blocks", MAX_BLOCKS);
    return true;
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)target;
    matvec_view view;
    return make_view(instance, folded, &view, why);
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice list[TWI_MAX_CHOICES]) {
    (void)workspace_limit;
    matvec_view view;
    if (!make_view(instance, folded, &view, NULL)) return 0;
    const int64_t pieces = twi_ceil_div(view.k * (int64_t)tw_dtype_size(folded->dtype[TWK_A]), TWK_MATVEC_PIECE_BYTES);
    int count = 0;
    for (int lanes = TWK_MATVEC_FEWEST_LANES; lanes <= TWK_MATVEC_THREADS && (count == 0 || lanes <= pieces);
         lanes *= 2)
        list[count++] = (twi_choice){.value = {lanes},
                                     .seconds = twi_matvec_seconds(instance, folded, target, view.vectors.length,
                                                                   block_count(instance, &view, lanes), lanes)};
    return count;
}

static twk_matvec_mode describe_mode(const matvec_view *view, const twi_mode *mode) {
    twk_matvec_mode result = {.length = twk_make_divisor((twk_u32)mode->length)};
    for (int tensor = TWK_D0; tensor < TWK_TENSORS; tensor++) result.stride[tensor] = mode->stride[tensor];
    result.stride[TWK_A] = mode->stride[view->matrix ^ 1];
    result.stride[TWK_B] = mode->stride[view->matrix];
    return result;
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    const twk_matvec_needs *needs = instance->needs;
    const int lanes = choice->value[0];
    matvec_state *prepared = memset(state, 0, sizeof *prepared);
    matvec_view view;
    if (!make_view(instance, folded, &view, NULL)) return;
    prepared->blocks = (uint32_t)block_count(instance, &view, lanes);
    prepared->swapped = view.matrix == TWK_A;
    prepared->overlaps = needs->overlaps;

    twk_matvec_args *args = &prepared->args;
    const int64_t block_rows = (int64_t)TWK_MATVEC_THREADS / lanes * instance->tile[1];
    args->k = (twk_u32)view.k;
    args->log2_lanes = twk_ceil_log2((twk_u64)lanes);
    args->vector_tiles = twk_make_divisor((twk_u32)twi_ceil_div(view.vectors.length, instance->tile[0]));
    args->row_blocks = twk_make_divisor((twk_u32)twi_ceil_div(view.rows.length, block_rows));
    args->vectors = describe_mode(&view, &view.vectors);
    args->rows = describe_mode(&view, &view.rows);
    args->outer_count = (twk_u32)view.outer_count;
    for (int i = 0; i < view.outer_count; i++) args->outer[i] = describe_mode(&view, &view.outer[i]);
    if (!needs->overlaps) return;
    args->early_blocks = (twk_u32)twi_min(prepared->blocks, (int64_t)target->units * TWI_MATVEC_RESIDENT_BLOCKS);
    args->early_bytes = (twk_u32)twi_min(view.k * needs->element_bytes,
                                         (int64_t)EARLY_BYTES * target->units / (args->early_blocks * block_rows));
}

static tw_status run(const void *state, const twi_call *call) {
    const matvec_state *prepared = state;
    twk_matvec_args args = prepared->args;
    memcpy(args.tensor, call->tensor, sizeof args.tensor);
    args.tensor[TWK_A] = call->tensor[prepared->swapped ? TWK_B : TWK_A];
    args.tensor[TWK_B] = call->tensor[prepared->swapped ? TWK_A : TWK_B];
    args.ops = call->ops;
    const twi_dispatch dispatch = {.kernel = call->code->kernel[0],
                                   .grid = {prepared->blocks, 1, 1},
                                   .threads = TWK_MATVEC_THREADS,
                                   .overlap = prepared->overlaps,
                                   .arguments = &args,
                                   .argument_bytes = sizeof args};
    return call->backend->launch(&dispatch, call->stream);
}

const twi_family twi_matvec_family = {
    .supports = supports,
    .choices = choices,
    .choices_check_support = true,
    .choice_names = {"lanes"},
    .state_bytes = sizeof(matvec_state),
    .prepare = prepare,
    .run = run,
};
