/* The family of every CPU instance of a linear contraction: the ways to run one, and their cost. */
#include "cpu/detect.h"
#include "families/common/cpu.h"
#include "families/common/grouped.h"
#include "families/cpu_linear/nest.h"
#include "fold/linear.h"

enum { THREADS, WORKSPACE }; /* a choice's values */
enum { LONGEST_TILE = 1 << 16 };

/* Counted from the kernels, in cycles: for a vector of B that is widened, an element that is read alone, and one that
 * is packed or finished. */
static const double VECTOR_CYCLES = 1, ELEMENT_CYCLES = 3, PACK_CYCLES = 0.4, FINISH_CYCLES = 0.6, DOT_CYCLES = 8;
static const double DOT_SHARE = 0.8, OUTER_SHARE = 0.98, TILE_SHARE = 0.5; /* of the peak */

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)target;
    const twk_cpu_linear_needs *needs = instance->needs;
    if (needs->b_dtype && (int)folded->dtype[TWK_B] != needs->b_dtype)
        return twi_decline(why, "B must be stored as %s", tw_dtype_name((tw_dtype)needs->b_dtype));
    if (needs->is_dot && !twi_has_vectors_of_b(instance, folded))
        return twi_decline(
            why, "B must need no rounding and have K contiguous, and K and its blocks must be multiples of %d",
            needs->unit);
    if (needs->packed_bytes < needs->real_bytes && folded->compute != TW_BF16 && !twi_may_widen_to_bf16(folded))
        return twi_decline(why, "it would round the inputs' values to bf16, and E is wider");
    const char *missing = twi_cpu_missing(needs->extension);
    return !missing || twi_decline(why, "this processor lacks %s", missing);
}

static double estimate(const twi_linear_nest *nest, const twi_folded *folded, const twi_target *target) {
    const twk_cpu_linear_needs *needs = nest->instance->needs;
    const twk_linear *linear = &nest->linear;
    const int *tile = nest->instance->tile;
    const double groups = fmax(linear->groups, 1), rows = (double)linear->rows * (folded->grouping ? 1 : groups);
    double strips = folded->grouping ? twi_likely_strips(folded, nest->strip)
                                     : groups * (double)twi_ceil_div(linear->rows, nest->strip);
    if (linear->grouping == TWK_GROUP_BY_IDS && !nest->has_workspace) strips = rows;
    strips = fmax(strips, 1);
    const double height = rows / strips, weights = (double)linear->n * linear->k;
    const double padded = needs->is_dot ? height
                                        : needs->lanes * (folded->grouping ? fmax(1, height / needs->lanes + 0.5)
                                                                           : ceil(height / needs->lanes));
    const double share = needs->is_dot                                     ? DOT_SHARE
                         : needs->cycles_per_multiply * needs->lanes < 0.1 ? TILE_SHARE
                                                                           : OUTER_SHARE;
    const bool is_in_place = !needs->is_dot && (int)tw_dtype_size(folded->dtype[TWK_B]) == needs->packed_bytes;
    const double widening =
        !nest->has_vectors ? ELEMENT_CYCLES
        : is_in_place      ? 0
                           : 2 * VECTOR_CYCLES / needs->unit * (needs->is_dot ? 0.5 * ceil(height / tile[0]) : 1.5);
    const double tasks = (double)twi_ceil_div(linear->columns, nest->task_columns);
    const double packs =
        nest->has_workspace ? fmin(tasks, nest->threads) : (double)twi_ceil_div(linear->columns, nest->block_columns);
    const double finishing = FINISH_CYCLES + (needs->is_dot ? DOT_CYCLES * ceil(linear->k / (double)tile[2]) : 0);
    const double cycles = strips * (weights * (padded * needs->cycles_per_multiply / share + widening) +
                                    padded * linear->k * packs * PACK_CYCLES + height * linear->n * finishing);
    const double bytes = (twi_operand_bytes(linear, TWK_B) + twi_operand_bytes(linear, TWK_B_SCALES)) / groups;
    const double threads = fmin(nest->threads, strips * tasks);
    const double moving = strips * bytes / twi_cpu_fetch_rate(target, nest->threads, bytes * fmin(strips, groups));
    const double computing = cycles * twi_math_slowdown(target, TW_F32) / target->clock_hz *
                             (twi_cpu_has_wider_vectors(nest->instance, target) ? 1.1 : 1);
    return twi_team_seconds(target, nest->threads) +
           twi_overlap(computing, moving, needs->is_dot ? 0.2 : 0.3) / threads;
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice choices[TWI_MAX_CHOICES]) {
    const int teams[] = {(int)twi_max(target->units, 1), target->units / 4, 1};
    int count = 0;
    for (size_t i = 0; i < TWI_COUNT(teams); i++) {
        if (teams[i] < 1 || (i > 0 && teams[i] == choices[count - 1].value[THREADS])) continue;
        twi_linear_nest nest;
        twi_block_linear(instance, folded, target, teams[i], true, &nest);
        if (nest.workspace_bytes > workspace_limit) twi_block_linear(instance, folded, target, teams[i], false, &nest);
        choices[count++] = (twi_choice){
            {teams[i], nest.has_workspace}, nest.workspace_bytes, .seconds = estimate(&nest, folded, target)};
    }
    return count;
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    twi_block_linear(instance, folded, target, choice->value[THREADS], choice->value[WORKSPACE], state);
}

/* Dots keep their speed from one row up. Every order follows the tile's depth. */
static uint32_t sum_order(const tw_instance *instance, const twi_folded *folded) {
    const twk_cpu_linear_needs *needs = instance->needs;
    if (folded->was_plain) { /* as vnni adds */
        const bool has_pairs = !needs->is_dot && needs->extension == TWK_CPU_AVX512_BF16;
        return has_pairs && instance->tile[2] == TWI_INVARIANT_TILES_DEPTH ? TWI_TILE_ORDER : 0;
    }
    if (needs->is_dot)
        return TWI_TILE_ORDER + (needs->packed_bytes < needs->real_bytes ? 0 : LONGEST_TILE) +
               (uint32_t)instance->tile[2];
    return (needs->packed_bytes < needs->real_bytes ? TWI_FRAGMENT_ORDER : TWI_FMA_ORDER) + (uint32_t)instance->tile[2];
}

const twi_family twi_cpu_linear_family = {
    .supports = supports,
    .choices = choices,
    .sum_order = sum_order,
    .special_operands = TWI_LINEAR_OPERANDS,
    .is_only_linear = true,
    .choice_names = {"threads", "workspace"},
    .state_bytes = sizeof(twi_linear_nest),
    .prepare = prepare,
    .run = twi_run_linear_nest,
};
