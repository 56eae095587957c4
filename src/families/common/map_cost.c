#include "families/common/map_cost.h"

#include <string.h>

#include "families/common/cost.h"

twi_map_work twi_box_work(const twi_box *box) {
    return (twi_map_work){.blocks = (double)twi_box_count(box),
                          .lead_runs = twi_box_runs(box, box->lead),
                          .e_runs = twi_box_runs(box, TWK_MAP_E),
                          .lead = box->lead};
}

/* What a run costs beyond its own bytes, as bytes that could have been moved: for starting it, and for starting or
 * ending it inside a burst. */
typedef struct run_costs {
    double start, misalignment;
} run_costs;

/* Fitted. */
static const run_costs READ_COSTS = {11, 5}, WRITE_COSTS = {2, 14};
static const double ISSUE_SHARE = 0.656, ONE_SIDED_PATH_PENALTY = 1.004;

static double wasted_share(twi_runs runs, run_costs costs) {
    const double misalignment = 1 - (double)twi_min(runs.alignment, TWI_BURST_BYTES) / TWI_BURST_BYTES;
    return ((double)twi_max(TWI_SECTOR_BYTES - runs.bytes, 0) + costs.start + costs.misalignment * misalignment) /
           (double)runs.bytes;
}

double twi_map_seconds(const twi_map_work *work, const twi_folded *folded, const twi_target *target) {
    double traffic =
        twi_folded_bytes(folded) + twi_tensor_bytes(folded, TWK_E) * wasted_share(work->e_runs, WRITE_COSTS);
    if (work->lead != TWK_MAP_E)
        traffic += twi_tensor_bytes(folded, work->lead) * wasted_share(work->lead_runs, READ_COSTS);
    const double memory = twi_memory_seconds(target, traffic * (1 + work->scatter));
    const double issue = twi_issue_seconds(target, work->instructions / fmin(work->blocks, target->units), ISSUE_SHARE);
    return twi_launch_seconds(target, TWI_PROLOGUE_TRIPS + work->trips) + twi_soft_max(memory, issue, 0, 0);
}

static int add_paths(const twi_box *box, twi_choice choice, twi_choice *found) {
    static const twi_box_path paths[] = {TWI_ALONG_BOTH, TWI_ALONG_E, TWI_ALONG_LEAD};
    twi_mode_order orders[TWI_COUNT(paths)] = {0};
    int count = 0;
    for (size_t i = 0; i < TWI_COUNT(paths); i++) {
        twi_box_grid_order(box, paths[i], &orders[i]);
        bool is_new = true;
        for (size_t j = 0; j < i; j++) is_new &= memcmp(&orders[i], &orders[j], sizeof orders[i]) != 0;
        choice.value[TWI_CHOICE_PATH] = (int32_t)paths[i];
        if (is_new) found[count++] = choice;
        choice.seconds *= ONE_SIDED_PATH_PENALTY;
    }
    return count;
}

int twi_box_choices(twi_measure_box *measure, const tw_instance *instance, const twi_folded *folded,
                    const twi_target *target, twi_choice found[TWI_MAX_CHOICES]) {
    int count = 0;
    twi_map_work previous = {0};
    const int32_t usual = instance->tile[1];
    for (int32_t e_run = (usual + 1) / 2; e_run <= 4 * usual && count <= TWI_MAX_CHOICES - 3; e_run *= 2) {
        twi_box box;
        const twi_map_work work = measure(&box, instance, folded, e_run);
        if (work.e_runs.bytes == previous.e_runs.bytes && work.lead_runs.bytes == previous.lead_runs.bytes) continue;
        const twi_choice choice = {.value = {e_run}, .seconds = twi_map_seconds(&work, folded, target)};
        count += add_paths(&box, choice, found + count);
        if (box.lead == TWK_MAP_E) break;
        previous = work;
    }
    return count;
}
