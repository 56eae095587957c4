/* The host side of the general max and min on CPUs. Its threads share out the elements of E. */
#include "general_extremum/args.h"

#include <string.h>

#include "base/parallel.h"
#include "families/common/cost.h"
#include "registry/family.h"

typedef struct extremum_state {
    const twk_general_extremum_functions *functions;
    int threads;
    twi_folded folded;
} extremum_state;

typedef struct job {
    const extremum_state *state;
    const twi_call *call;
} job;

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)instance, (void)target;
    return twi_compares(folded) || twi_decline(why, "it finds a max or a min, and does not sum");
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice choices[TWI_MAX_CHOICES]) {
    (void)workspace_limit;
    const twk_general_extremum_needs *needs = instance->needs;
    const int64_t outputs = folded->group[TWI_M].size;
    const double each = (double)(folded->group[TWI_K].size + 1) * needs->cycles / target->clock_hz;
    const int teams[] = {1, (int)twi_min(target->units, outputs)}, count = teams[1] > 1 ? 2 : 1;
    for (int i = 0; i < count; i++)
        choices[i] = (twi_choice){.value = {teams[i]},
                                  .seconds = twi_team_seconds(target, teams[i]) +
                                             (double)twi_ceil_div(outputs, teams[i]) * each};
    return count;
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    (void)target;
    extremum_state *extremum = state;
    extremum->functions = instance->functions;
    extremum->threads = choice->value[0];
    memcpy(&extremum->folded, folded, offsetof(twi_folded, modes) + (size_t)twi_mode_count(folded) * sizeof(twi_mode));
}

static int64_t offset_of(const twi_mode *modes, int count, int tensor, int64_t index) {
    int64_t offset = 0;
    for (int i = 0; i < count; index /= modes[i++].length) offset += index % modes[i].length * modes[i].stride[tensor];
    return offset;
}

static void work(void *context, int index, int count) {
    const job *j = context;
    const twi_folded *folded = &j->state->folded;
    const twi_group *m = &folded->group[TWI_M], *k = &folded->group[TWI_K];
    const twi_mode *kept = twi_modes(folded, TWI_M), *compared = twi_modes(folded, TWI_K);
    const twi_mode run = *twi_first_mode(folded, TWI_K);
    const int64_t share = twi_ceil_div(m->size, count);
    for (int64_t element = index * share; element < twi_min((index + 1) * share, m->size); element++) {
        const int64_t start = offset_of(kept, m->count, TWK_A, element);
        twk_leader leader = {0};
        for (int64_t term = 0; term < k->size; term += run.length)
            j->state->functions->compare(&j->call->ops, &leader, j->call->tensor[TWK_A],
                                         start + offset_of(compared, k->count, TWK_A, term), run.stride[TWK_A],
                                         run.length);
        j->state->functions->store(&j->call->ops, &leader, j->call->tensor[TWK_E],
                                   offset_of(kept, m->count, TWK_E, element));
    }
}

static tw_status run(const void *state, const twi_call *call) {
    job j = {state, call};
    twi_parallel(j.state->threads, work, &j);
    return TW_OK;
}

const twi_family twi_general_extremum_family = {
    .supports = supports,
    .choices = choices,
    .compares = true,
    .choice_names = {"threads"},
    .state_bytes = sizeof(extremum_state),
    .prepare = prepare,
    .run = run,
};
