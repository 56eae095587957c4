#include "families/wgmma/grouped.h"

#include <string.h>

#include "base/dtype.h"
#include "families/common/grouped.h"

enum { BAND_COLUMNS = 2048 };

/* The batch of the largest products. A group's columns may start anywhere, so a tensor is only as aligned as they. */
static void make_dense(const twi_folded *folded, twi_folded *dense) {
    memcpy(dense, folded, offsetof(twi_folded, modes) + TWI_GROUPS * sizeof(twi_mode));
    for (int t = TWK_D0; t <= TWK_E && folded->ragged == TWI_N; t++)
        if (twi_grouped_stride(folded, TWI_N, t) == 1) dense->alignment[t] = (int)tw_dtype_size(folded->dtype[t]);
}

static bool check_grouping(const twk_wgmma_needs *needs, const twi_folded *folded, twi_reason *why) {
    if (!needs->granule) return twi_decline(why, "it is not a grouped instance");
    if (folded->grouping != TWI_BY_OFFSETS) return twi_decline(why, "it is for contractions with offsets");
    if (folded->group[TWI_G].size == 0) return twi_decline(why, "there are no groups");
    if (folded->ragged == TWI_N || (folded->ragged == TWI_K && !needs->swaps)) return true;
    return twi_decline(why, "it needs the offsets to cut %s%s", twi_side_name(folded, TWK_B),
                       needs->swaps ? "" : " or k");
}

int twi_wgmma_grouped_choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                              twi_choice choices[TWI_MAX_CHOICES], twi_reason *why) {
    const twk_wgmma_needs *needs = instance->needs;
    if (!check_grouping(needs, folded, why)) return 0;
    twi_folded dense;
    twi_wgmma_view view;
    make_dense(folded, &dense);
    if (!twi_wgmma_make_view(&dense, needs, &view, why)) return 0;
    if (folded->ragged == TWI_N && !view.input[TWK_B].k_major)
        return twi_decline(why, "the offsets cut %s's contiguous mode; TMA needs k to be that",
                           twi_input_name(folded, TWK_B));
    static const int clusters[][2] = {{1, 1}, {2, 1}, {1, 2}};
    int count = 0;
    for (int resident = 1; resident <= needs->resident; resident++) {
        for (int i = 0; i < (folded->ragged == TWI_K ? 3 : 2); i++) {
            twi_choice choice = {.value = {clusters[i][0], clusters[i][1], 1, 1, resident}};
            twi_wgmma_schedule schedule;
            if (view.rows.size <= (int64_t)(clusters[i][0] - 1) * instance->tile[0] ||
                view.columns.size <= (int64_t)(clusters[i][1] - 1) * instance->tile[1] ||
                !twi_wgmma_make_schedule(instance, &view, target, choice.value, &schedule))
                continue;
            choice.seconds = twi_wgmma_grouped_seconds(instance, folded, target, &schedule);
            choices[count++] = choice;
        }
    }
    return count ? count : twi_decline(why, "its tiles are too many to count, or too large for shared memory");
}

void twi_wgmma_prepare_grouped(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                               const twi_choice *choice, twi_wgmma_grouped_state *state) {
    const twk_wgmma_needs *needs = instance->needs;
    twi_folded dense;
    make_dense(folded, &dense);
    twi_wgmma_prepare(instance, &dense, target, choice, &state->dense);
    state->dense.is_grouped = true;
    twk_wgmma_grouped_args *args = &state->args;
    *args = (twk_wgmma_grouped_args){.dense = state->dense.args,
                                     .offsets = twi_describe_offsets(folded, instance->tile[1]),
                                     .tail = twi_describe_tail(folded),
                                     .has_ragged_k = folded->ragged == TWI_K,
                                     .band_strips = (twk_u32)(BAND_COLUMNS / instance->tile[1])};
    twk_wgmma_scheduler *scheduler = &args->dense.scheduler;
    twk_wgmma_input *columns = &args->dense.input[TWK_B];
    if (args->has_ragged_k) {
        const bool is_contiguous = args->dense.input[TWK_A].k_major || columns->k_major;
        args->k_granule = is_contiguous ? (twk_u32)(TWI_TMA_ALIGNMENT / needs->element_bytes) : 1;
        args->strip_work = scheduler->tiles.tiles;
        return;
    }
    const int64_t rows = (int64_t)instance->tile[0] * choice->value[TWI_CLUSTER_M];
    args->strip_work = twi_divisor(twi_ceil_div(folded->group[TWI_M].size, rows));
    const int64_t most_work = twi_most_strips(folded, instance->tile[1]) * args->strip_work.value;
    scheduler->clusters = (twk_u32)twi_min(scheduler->clusters, most_work);
    state->dense.blocks = scheduler->clusters * state->dense.cluster;
    state->dense.input_map[TWK_B].box[1] = columns->part_lines = (twk_u32)twi_min(needs->granule, columns->box_lines);
    columns->edge_lines = (twk_u32)twi_min(2 * (int64_t)needs->granule, columns->box_lines);
    if (folded->group[TWI_N].size < folded->group[TWI_G].size) args->dense.input[TWK_A].prefetch_bytes = 0;
}

tw_status twi_wgmma_run_grouped(const twi_wgmma_grouped_state *state, const twi_call *call) {
    twk_wgmma_grouped_args args = state->args;
    args.offsets.first = call->tensor[TWK_OFFSETS];
    return twi_wgmma_launch(&state->dense, call, &args.dense, sizeof args);
}
