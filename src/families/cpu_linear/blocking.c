#include "base/arith.h"
#include "base/dtype.h"
#include "families/common/grouped.h"
#include "families/cpu_linear/nest.h"

enum {
    ALIGNMENT = 64,
    LONGEST_STRIP = 512,
    SMALL_BLOCK = 32,
    DOT_BLOCK = 256,
    USUAL_L2_BYTES = 512 << 10,
    TASKS_FOR_A_THREAD = 4
};

static int64_t bits_of(const twi_folded *folded) { return twi_dtypes[folded->dtype[TWK_B]].bits; }

bool twi_has_vectors_of_b(const tw_instance *instance, const twi_folded *folded) {
    const twk_linear *linear = &folded->linear;
    const twk_i64 *stride = linear->operand[TWK_B].stride;
    const twk_u32 unit = (twk_u32)((const twk_cpu_linear_needs *)instance->needs)->unit;
    const tw_dtype dtype = folded->dtype[TWK_B];
    const bool is_exact = dtype == twi_storage(folded->compute) ||
                          (folded->math == TW_F32 && bits_of(folded) <= 16 && twi_storage(folded->compute) == TW_F32);
    const bool is_known =
        dtype == TW_U4 || dtype == TW_E2M1 || dtype == TW_I8 || dtype == TW_E4M3 || (is_exact && bits_of(folded) > 8);
    return is_known && folded->math == TW_F32 && stride[TWK_ALONG_K] == 1 &&
           (stride[TWK_ALONG_N] | stride[TWK_ALONG_G]) * bits_of(folded) % 8 == 0 &&
           (linear->k | linear->blocks[TWK_B].k.value) % unit == 0;
}

static size_t take(size_t *offset, int64_t bytes) {
    const size_t start = *offset;
    *offset += (size_t)twi_round_up(bytes, ALIGNMENT);
    return start;
}

/* The buffer holds B's rows or their scales, and later a vector of rows' sums. */
static twi_linear_scratch lay_out_scratch(const twi_linear_nest *nest) {
    const twk_cpu_linear_needs *needs = nest->instance->needs;
    const int *tile = nest->instance->tile;
    const int64_t width = twi_round_up(nest->block_columns * (nest->linear.gate ? 2 : 1), needs->lanes);
    const int64_t depth = nest->has_workspace ? twi_round_up(nest->linear.k, tile[2]) : tile[2];
    const int64_t row_bytes =
        needs->is_dot ? (int64_t)sizeof(float) * tile[2] / needs->lanes : (int64_t)needs->packed_bytes * tile[2];
    twi_linear_scratch scratch = {.bytes = (size_t)twi_round_up(nest->strip * (int64_t)sizeof(twk_u32), ALIGNMENT)};
    scratch.packed = take(&scratch.bytes, nest->strip * depth * needs->packed_bytes);
    scratch.sums = take(&scratch.bytes, nest->strip * width * needs->real_bytes);
    scratch.buffer =
        take(&scratch.bytes, twi_max(tile[1] * (row_bytes + ALIGNMENT), needs->lanes * width * needs->real_bytes));
    scratch.terms = take(&scratch.bytes, 2 * nest->block_columns * needs->real_bytes);
    return scratch;
}

/* A strip's block of K, and its sums, stay in a core's second cache. */
static void choose_blocks(const twi_folded *folded, const twi_target *target, twi_linear_nest *nest) {
    const twk_cpu_linear_needs *needs = nest->instance->needs;
    const twk_linear *linear = &nest->linear;
    const int *tile = nest->instance->tile;
    const int64_t granule = needs->is_dot ? 1 : needs->lanes, halves = linear->gate ? 2 : 1;
    const int64_t width = !nest->has_workspace ? SMALL_BLOCK : needs->is_dot ? DOT_BLOCK : TWK_CPU_LINEAR_WIDEST / 2;
    const int64_t row_bytes = twi_min(twi_max(linear->k, 1), tile[2]) * needs->packed_bytes + width * needs->real_bytes;
    const int64_t fitting =
        twi_min((target->l2_bytes ? target->l2_bytes : USUAL_L2_BYTES) * 5 / 8 / row_bytes, LONGEST_STRIP);
    const int64_t longest = nest->has_workspace ? twi_max(fitting / tile[0], 1) * tile[0]
                            : needs->is_dot     ? tile[0]
                                                : granule;
    nest->strip = twi_min(longest, twi_round_up(twi_max(linear->rows, 1), granule));
    nest->block_columns = twi_max(width / halves / tile[1], 1) * tile[1];

    const double strips = folded->grouping ? twi_likely_strips(folded, nest->strip)
                                           : (double)linear->groups * (double)twi_ceil_div(linear->rows, nest->strip);
    const int64_t wanted =
        nest->threads == 1 ? 1 : twi_ceil_div((int64_t)nest->threads * TASKS_FOR_A_THREAD, twi_max((int64_t)strips, 1));
    nest->task_columns = twi_round_up(twi_ceil_div(linear->columns, wanted), tile[1]);
    nest->block_columns =
        twi_round_up(twi_ceil_div(nest->task_columns, twi_ceil_div(nest->task_columns, nest->block_columns)), tile[1]);
}

void twi_block_linear(const tw_instance *instance, const twi_folded *folded, const twi_target *target, int threads,
                      bool has_workspace, twi_linear_nest *nest) {
    const twk_linear *linear = &folded->linear;
    const bool sorts = has_workspace && linear->grouping == TWK_GROUP_BY_IDS;
    *nest = (twi_linear_nest){.instance = instance,
                              .linear = *linear,
                              .threads = threads,
                              .has_workspace = has_workspace,
                              .has_vectors = twi_has_vectors_of_b(instance, folded)};
    choose_blocks(folded, target, nest);
    nest->scratch = lay_out_scratch(nest);
    if (!has_workspace) return;
    const int64_t real_bytes = ((const twk_cpu_linear_needs *)instance->needs)->real_bytes;
    take(&nest->workspace_bytes, sorts ? (linear->groups + 1) * (int64_t)sizeof(int32_t) : 0);
    nest->order_offset = take(&nest->workspace_bytes, sorts ? linear->rows * (int64_t)sizeof(twk_u32) : 0);
    nest->term_offset =
        take(&nest->workspace_bytes, linear->sums_slots ? (int64_t)linear->rows * linear->columns * real_bytes : 0);
    nest->thread_offset = take(&nest->workspace_bytes, threads * (int64_t)nest->scratch.bytes);
}
