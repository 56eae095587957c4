/* The host side of linear contractions on Hopper's wgmma. */
#include "base/arith.h"
#include "base/dtype.h"
#include "cuda/driver.h"
#include "families/wgmma_linear/schedule.h"
#include "fold/linear.h"

enum { MAX_RANK = 5, LINE_BYTES = 128, MOST_SPLIT = 8 };

/* All that a tensor map needs but its address. */
typedef struct map_layout {
    uint32_t rank, box[MAX_RANK];
    uint64_t size[MAX_RANK], stride_bytes[MAX_RANK - 1];
} map_layout;

typedef struct wgmma_linear_state {
    twk_wgmma_linear_args args;
    twi_linear_state common;
    map_layout map[2];
    twi_dispatch dispatch;
} wgmma_linear_state;

_Static_assert(sizeof(wgmma_linear_state) <= TWI_MAX_STATE_BYTES, "the state must fit");

static bool has_one_block_for_a_half(const twk_linear *linear, twk_u32 rows) {
    const twk_u32 block = linear->blocks[TWK_B].n.value;
    if (block >= linear->n) return true;
    return linear->gate && !linear->is_interleaved ? (block | linear->columns) % (rows / 2) == 0 : block % rows == 0;
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)target;
    const twk_wgmma_linear_needs *needs = instance->needs;
    const twk_linear *linear = &folded->linear;
    const twk_i64 *stride = linear->operand[TWK_B].stride;
    if (!twi_check_linear(&needs->traits, folded, why)) return false;
    if (stride[TWK_ALONG_N] <= 0 || (stride[TWK_ALONG_G] <= 0 && linear->groups > 1))
        return twi_decline(why, "B's strides must be positive");
    if (!twi_rows_fit_32_bits(linear, TWK_A))
        return twi_decline(why, "A's strides must not be negative, nor span 64 GiB");
    if (linear->gate && linear->columns % TWK_HALF_ROWS != 0)
        return twi_decline(why, "E's %u columns are not a multiple of %d", linear->columns, TWK_HALF_ROWS);
    if (!needs->promotes) return true;
    const bool is_late = twi_has_late_scales(&needs->traits, folded, TWK_B);
    if (linear->operand[TWK_A_SCALES].dtype != TW_F32 || (!is_late && linear->operand[TWK_B_SCALES].dtype != TW_F32))
        return twi_decline(why, "A and B must both have scales of f32");
    return needs->swaps || is_late || has_one_block_for_a_half(linear, (twk_u32)instance->tile[1]) ||
           twi_decline(why, "B's blocks along N must hold a whole tile's gates, ups or rows");
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice choices[TWI_MAX_CHOICES]) {
    static const int ways[][2] = {{1, 0}, {1, 1}, {2, 0}, {4, 0}, {MOST_SPLIT, 0}, {3, 0}, {5, 0}};
    int count = 0;
    for (size_t i = 0; i < 2 * TWI_COUNT(ways) && count < TWI_MAX_CHOICES; i++) {
        twi_choice choice = {.value = {(int)(i % 2), ways[i / 2][0], ways[i / 2][1]}};
        twi_wgmma_linear_schedule schedule;
        if (!twi_schedule_wgmma_linear(instance, folded, target, &choice, &schedule)) continue;
        choice.workspace_bytes = twi_linear_workspace(folded, &schedule.tiling);
        choice.seconds = twi_wgmma_linear_seconds(instance, folded, target, &schedule);
        if (choice.workspace_bytes <= workspace_limit) choices[count++] = choice;
    }
    return count;
}

/* A stride along a length of 1 means nothing, but must still be a positive multiple of 16. */
static uint64_t stride_bytes(const twi_folded *folded, int input, int mode) {
    return (uint64_t)twi_max(twi_bytes_of(folded->dtype[input], folded->linear.operand[input].stride[mode]), 16);
}

static map_layout map_of_a(const twi_folded *folded, const twk_wgmma_linear_needs *needs, bool has_groups) {
    const twk_linear *linear = &folded->linear;
    return (map_layout){
        3,
        {LINE_BYTES, (uint32_t)needs->granule, 1},
        {(uint64_t)twi_bytes_of(folded->dtype[TWK_A], linear->k), linear->rows, has_groups ? linear->groups : 1},
        {stride_bytes(folded, TWK_A, 0), stride_bytes(folded, TWK_A, TWK_ALONG_G)}};
}

static map_layout map_of_b(const twi_folded *folded, const twk_wgmma_linear_needs *needs, uint32_t rows) {
    const twk_linear *linear = &folded->linear;
    const uint64_t bytes = (uint64_t)twi_bytes_of(folded->dtype[TWK_B], linear->k),
                   row = stride_bytes(folded, TWK_B, TWK_ALONG_N);
    const uint64_t group = stride_bytes(folded, TWK_B, TWK_ALONG_G), column = linear->is_interleaved ? 2 * row : row;
    const uint32_t line = (uint32_t)needs->line_bytes;
    if (!linear->gate)
        return (map_layout){
            MAX_RANK, {line, rows, 1, 1, 1}, {bytes, linear->n, 1, 1, linear->groups}, {row, row, row, group}};
    return (map_layout){MAX_RANK,
                        {line, TWK_HALF_ROWS, 2, rows / TWK_FRAGMENT_ROWS, 1},
                        {bytes, TWK_HALF_ROWS, 2, linear->columns / TWK_HALF_ROWS, linear->groups},
                        {column, linear->is_interleaved ? row : linear->columns * row, TWK_HALF_ROWS * column, group}};
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    const twk_wgmma_linear_needs *needs = instance->needs;
    wgmma_linear_state *prepared = state;
    twi_wgmma_linear_schedule schedule;
    twi_schedule_wgmma_linear(instance, folded, target, choice, &schedule);
    twi_prepare_linear(folded, &schedule.tiling, &needs->traits, &prepared->common);
    const uint32_t cluster = (uint32_t)schedule.split << schedule.multicasts;
    prepared->args = (twk_wgmma_linear_args){.stages = (twk_u32)schedule.stages,
                                             .clusters = (twk_u32)schedule.clusters,
                                             .split = (twk_u32)schedule.split,
                                             .multicasts = schedule.multicasts,
                                             .slice_steps = (twk_u32)schedule.slice_steps,
                                             .steps = (twk_u32)schedule.steps,
                                             .gathers = schedule.gathers,
                                             .is_plain = twi_wgmma_linear_is_plain(folded, &prepared->common.args),
                                             .a_groups = folded->linear.operand[TWK_A].stride[TWK_ALONG_G] != 0};
    prepared->map[TWK_A] = map_of_a(folded, needs, prepared->args.a_groups);
    prepared->map[TWK_B] = map_of_b(folded, needs, (uint32_t)instance->tile[1]);
    prepared->dispatch =
        (twi_dispatch){.grid = {(uint32_t)schedule.clusters * cluster, 1, 1},
                       .threads = (uint32_t)needs->threads,
                       .shared_bytes = (uint32_t)(needs->header_bytes + schedule.stages * needs->stage_bytes),
                       .cluster = cluster,
                       .overlap = true,
                       .argument_bytes = sizeof prepared->args};
}

static tw_status encode_map(const map_layout *map, void *pointer, twk_tensor_map *encoded) {
    static const uint32_t every_element[MAX_RANK] = {1, 1, 1, 1, 1};
    const int swizzle = map->box[0] == LINE_BYTES       ? TWI_CU_TENSOR_MAP_SWIZZLE_128B
                        : map->box[0] == LINE_BYTES / 2 ? TWI_CU_TENSOR_MAP_SWIZZLE_64B
                                                        : TWI_CU_TENSOR_MAP_SWIZZLE_32B;
    const int result = twi_cuda.encode_tensor_map(
        encoded, TWI_CU_TENSOR_MAP_DATA_TYPE_UINT8, map->rank, pointer, map->size, map->stride_bytes, map->box,
        every_element, TWI_CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, TWI_CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
        TWI_CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return twi_cuda_check(result, "encode a tensor map");
}

static tw_status run(const void *state, const twi_call *call) {
    const wgmma_linear_state *prepared = state;
    twk_wgmma_linear_args args = prepared->args;
    for (int input = args.gathers ? TWK_B : TWK_A; input <= TWK_B; input++)
        TWI_TRY(encode_map(&prepared->map[input], call->tensor[input], &args.map[input]));
    TWI_TRY(twi_start_linear(&prepared->common, call, &args.common));
    twi_dispatch dispatch = prepared->dispatch;
    dispatch.kernel = call->code->kernel[TWK_MULTIPLY_KERNEL];
    dispatch.arguments = &args;
    TWI_TRY(call->backend->launch(&dispatch, call->stream));
    return twi_end_linear(&prepared->common, call, &args.common);
}

static uint32_t sum_order(const tw_instance *instance, const twi_folded *folded) {
    (void)instance, (void)folded;
    return TWI_TILE_ORDER;
}

const twi_family twi_wgmma_linear_family = {
    .supports = supports,
    .choices = choices,
    .sum_order = sum_order,
    .special_operands = TWI_LINEAR_OPERANDS,
    .is_only_linear = true,
    .choice_names = {"sort", "split_k", "multicast"},
    .state_bytes = sizeof(wgmma_linear_state),
    .prepare = prepare,
    .run = run,
};
