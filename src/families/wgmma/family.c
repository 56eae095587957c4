/* The wgmma family's table, and the choices that it offers. */
#include <string.h>

#include "base/arith.h"
#include "cuda/context.h"
#include "families/common/cost.h"
#include "families/common/split_k.h"
#include "families/common/swap.h"
#include "families/wgmma/grouped.h"

enum { MAX_SPLITS = 512 };

static const twi_choice PLAIN_CHOICE = {.value = {1, 1, 1, 1, 1}};

/* Past this file, an instance that swaps is one of the transposed tile, on the problem with A and B exchanged. */
typedef struct swapped {
    tw_instance instance;
    twi_folded folded;
} swapped;

static void orient(const tw_instance **instance, const twi_folded **folded, swapped *room) {
    if (!((const twk_wgmma_needs *)(*instance)->needs)->swaps) return;
    room->instance = **instance;
    room->instance.tile[0] = (*instance)->tile[1];
    room->instance.tile[1] = (*instance)->tile[0];
    *instance = &room->instance;
    *folded = twi_orient(*folded, true, &room->folded);
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    swapped room;
    orient(&instance, &folded, &room);
    const twk_wgmma_needs *needs = instance->needs;
    twi_wgmma_view view;
    twi_wgmma_schedule schedule;
    twi_choice unused[TWI_MAX_CHOICES];
    if (twi_wgmma_meets_groups(instance, folded))
        return twi_wgmma_grouped_choices(instance, folded, target, unused, why);
    if (!twi_wgmma_make_view(folded, needs, &view, why)) return false;
    if (twi_wgmma_make_schedule(instance, &view, target, PLAIN_CHOICE.value, &schedule)) return true;
    if (schedule.stage_bytes == 0) return twi_decline(why, "A's or B's rows can be neither gathered nor realigned");
    if (schedule.stages >= 2)
        return twi_decline(why, "%" PRId64 " tiles are too many to count in 31 bits", schedule.work_count);
    return twi_decline(why, "two stages of %d bytes do not fit in %d bytes of shared memory", schedule.stage_bytes,
                       target->shared_bytes);
}

typedef struct offers {
    const tw_instance *instance;
    const twi_folded *folded;
    const twi_target *target;
    size_t workspace_limit;
    const twi_wgmma_view *view;
    twi_wgmma_schedule plain;
    twi_choice *choices;
    int count;
} offers;

static void add_choice(offers *list, twi_choice choice, const twi_wgmma_schedule *schedule) {
    choice.workspace_bytes = schedule->workspace_bytes;
    choice.seconds = twi_wgmma_seconds(list->instance, list->folded, list->view, list->target, schedule);
    list->choices[list->count++] = choice;
}

static void offer(offers *list, int cluster_m, int cluster_n, int64_t cluster_k, int64_t splits, int resident) {
    twi_choice choice = {.value = {cluster_m, cluster_n, (int32_t)cluster_k, (int32_t)splits, resident}};
    twi_wgmma_schedule schedule;
    if (list->count == TWI_MAX_CHOICES || cluster_m > list->plain.work_rows || cluster_n > list->plain.work_columns)
        return;
    for (int i = 0; i < list->count; i++)
        if (memcmp(list->choices[i].value, choice.value, sizeof choice.value) == 0) return;
    if (!twi_wgmma_make_schedule(list->instance, list->view, list->target, choice.value, &schedule) ||
        schedule.workspace_bytes > list->workspace_limit)
        return;
    add_choice(list, choice, &schedule);
}

/* The most slices, up to `wanted`, of which none is empty. */
static int64_t whole_slices(const offers *list, int64_t wanted) {
    return twi_split_k(list->plain.steps, wanted, 1).count;
}

static void offer_splits(offers *list, int resident) {
    const int64_t tiles = list->plain.work_count, room = (int64_t)list->target->units * resident;
    int in_cluster = (int)twi_min(room / tiles, twi_wgmma_largest_cluster(list->target));
    while (in_cluster > 2 && twi_clusters_at_once(list->target, in_cluster) * resident < tiles) in_cluster--;
    offer(list, 1, 1, whole_slices(list, in_cluster), 1, resident);
    offer(list, 1, 1, whole_slices(list, in_cluster / 2), 1, resident);
    if (resident > 1) {
        offer(list, 1, 1, whole_slices(list, in_cluster / 4), 1, resident);
        return;
    }
    const int64_t splits = whole_slices(list, twi_min(room / tiles > 1 ? room / tiles : 2 * room / tiles, MAX_SPLITS));
    offer(list, 1, 1, 1, splits, 1);
    offer(list, 1, 2, 1, splits, 1);
}

/* Clusters of four leave some multiprocessors idle. They pay where TMA sets the pace, as it does on ragged lines. */
static void offer_clusters(offers *list, int resident) {
    const twk_wgmma_needs *needs = list->instance->needs;
    const bool a_is_ragged = list->view->input[TWK_A].alignment < TWK_WGMMA_LINE_BYTES;
    const bool b_is_ragged = list->view->input[TWK_B].alignment < TWK_WGMMA_LINE_BYTES;
    offer(list, 1, 1, 1, 1, resident);
    offer(list, 2, 1, 1, 1, resident);
    offer(list, 1, 2, 1, 1, resident);
    if (needs->resident > 1) return;
    if (a_is_ragged || b_is_ragged) offer(list, 2, 2, 1, 1, 1);
    if (a_is_ragged) offer(list, 1, 4, 1, 1, 1);
    if (b_is_ragged) offer(list, 4, 1, 1, 1, 1);
}

/* They also pay where one wave of small tiles keeps L2 busy. Offered last, these never take another choice's place. */
static void offer_wide_clusters(offers *list) {
    if (list->plain.work_count > list->target->units || 2 * list->plain.work_count <= list->target->units) return;
    offer(list, 1, 4, 1, 1, 1);
    offer(list, 4, 1, 1, 1, 1);
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice result[TWI_MAX_CHOICES]) {
    swapped room;
    orient(&instance, &folded, &room);
    const twk_wgmma_needs *needs = instance->needs;
    if (twi_wgmma_meets_groups(instance, folded))
        return twi_wgmma_grouped_choices(instance, folded, target, result, NULL);
    twi_wgmma_view view;
    offers list = {.instance = instance,
                   .folded = folded,
                   .target = target,
                   .workspace_limit = workspace_limit,
                   .view = &view,
                   .choices = result};
    if (!twi_wgmma_make_view(folded, needs, &view, NULL) ||
        !twi_wgmma_make_schedule(instance, &view, target, PLAIN_CHOICE.value, &list.plain))
        return 0;
    add_choice(&list, PLAIN_CHOICE, &list.plain);
    for (int resident = 1; resident <= needs->resident; resident++) offer_clusters(&list, resident);
    for (int resident = 1; resident <= needs->resident; resident++)
        if (!needs->pingpong && !folded->batch_invariant && list.plain.work_count <= target->units)
            offer_splits(&list, resident);
    offer_wide_clusters(&list);
    return list.count;
}

/* Every tile goes through K in the same instructions. */
static uint32_t sum_order(const tw_instance *instance, const twi_folded *folded) {
    (void)instance, (void)folded;
    return TWI_TILE_ORDER;
}

/* A run's stream may belong to a smaller context than the one that the plan was made for. */
typedef union states {
    struct {
        twi_wgmma_state chosen;
        twi_wgmma_state plain; /* set if the chosen cluster is larger than some contexts take */
    };
    twi_wgmma_grouped_state grouped; /* starts with `chosen` */
} states;

_Static_assert(sizeof(states) <= TWI_MAX_STATE_BYTES, "the states are too large");

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    swapped room;
    orient(&instance, &folded, &room);
    states *prepared = state;
    if (folded->grouping) {
        twi_wgmma_prepare_grouped(instance, folded, target, choice, &prepared->grouped);
        return;
    }
    twi_wgmma_prepare(instance, folded, target, choice, &prepared->chosen);
    if (prepared->chosen.cluster > TWI_CUDA_SMALLEST_GROUP)
        twi_wgmma_prepare(instance, folded, target, &PLAIN_CHOICE, &prepared->plain);
}

static tw_status run(const void *state, const twi_call *call) {
    const states *prepared = state;
    if (prepared->chosen.is_grouped) return twi_wgmma_run_grouped(&prepared->grouped, call);
    const tw_status status = twi_wgmma_run(&prepared->chosen, call);
    const bool was_refused = status == TW_ERROR_UNSUPPORTED && prepared->chosen.cluster > TWI_CUDA_SMALLEST_GROUP;
    return was_refused ? twi_wgmma_run(&prepared->plain, call) : status;
}

const twi_family twi_wgmma_family = {
    .supports = supports,
    .choices = choices,
    .sum_order = sum_order,
    .special_operands = 1U << TWK_OFFSETS,
    .choices_check_support = true,
    .choice_names = {"cluster_m", "cluster_n", "cluster_k", "split_k", "resident"},
    .state_bytes = sizeof(states),
    .prepare = prepare,
    .run = run,
};
