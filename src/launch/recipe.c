#include "launch/recipe.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/scratch.h"
#include "launch/call.h"
#include "launch/grouped.h"

enum { STATE_ALIGNMENT = 64 };

typedef struct prepared_step {
    const tw_instance *instance;
    twi_choice choice;
    twi_call_outline outline;
    void *state;
    tw_status (*run)(const void *state, const twi_call *call);
} prepared_step;

/* The steps' states follow in the same allocation. */
struct twi_recipe {
    twi_candidate candidate;
    int step_count;
    prepared_step steps[];
};

static size_t padded(size_t bytes) { return (size_t)twi_round_up((int64_t)bytes, STATE_ALIGNMENT); }

static size_t state_bytes(const twi_step *step) {
    const bool has_groups = twi_runs_each_product(step->instance, &step->folded);
    return padded(has_groups ? sizeof(twi_grouped_state) : step->instance->family->state_bytes);
}

static void prepare_state(const twi_request *request, const twi_step *step, prepared_step *prepared) {
    const twi_family *family = step->instance->family;
    const bool has_groups = twi_runs_each_product(step->instance, &step->folded);
    prepared->run = has_groups ? twi_run_groups : family->run;
    if (has_groups) twi_prepare_groups(request, step, prepared->state);
    else family->prepare(step->instance, &step->folded, &request->target, &step->choice, prepared->state);
}

static tw_status prepare_step(const twi_request *request, const twi_step *step, size_t workspace_offset,
                              prepared_step *prepared) {
    prepared->instance = step->instance;
    prepared->choice = step->choice;
    twi_call_outline *outline = &prepared->outline;
    twi_outline_call(step, workspace_offset, outline);
    outline->call.backend = request->device->backend;
    TWI_TRY(twi_device_load(request->device, step->instance, &outline->call.code));
    for (int t = TWK_A; t <= TWK_B; t++)
        if (step->operand[t].source == TWI_THE_NUMBER_ONE)
            TWI_TRY(twi_device_one(request->device, step->folded.dtype[t], &outline->one));
    prepare_state(request, step, prepared);
    return TW_OK;
}

tw_status twi_recipe_create(const twi_request *request, const twi_folded *folded, const twi_candidate *candidate,
                            twi_recipe **recipe) {
    TWI_SCRATCH(twi_route, route);
    if (!twi_expand_candidate(request, folded, candidate, route))
        return twi_fail(TW_ERROR_UNSUPPORTED, "%s has no instances for its route's other steps",
                        candidate->instance->name);
    const size_t head = padded(sizeof(twi_recipe) + (size_t)route->step_count * sizeof(prepared_step));
    size_t bytes = head;
    for (int i = 0; i < route->step_count; i++) bytes += state_bytes(&route->steps[i]);
    twi_recipe *made = aligned_alloc(STATE_ALIGNMENT, bytes);
    if (!made) return twi_fail_memory();
    memset(made, 0, head);
    made->candidate = *candidate;
    made->step_count = route->step_count;
    char *state = (char *)made + head;
    for (int i = 0; i < route->step_count; i++) {
        made->steps[i].state = state;
        state += state_bytes(&route->steps[i]);
        const tw_status status = prepare_step(request, &route->steps[i], route->scratch_bytes, &made->steps[i]);
        if (status == TW_OK) continue;
        free(made);
        return status;
    }
    *recipe = made;
    return TW_OK;
}

const twi_candidate *twi_recipe_candidate(const twi_recipe *recipe) { return &recipe->candidate; }

static tw_status run_step(const prepared_step *step, const twi_arguments *arguments) {
    twi_call call;
    twi_fill_call(&step->outline, arguments, &call);
    return step->run(step->state, &call);
}

tw_status twi_recipe_run(const twi_recipe *recipe, const twi_arguments *arguments) {
    for (int i = 0; i < recipe->step_count; i++) TWI_TRY(run_step(&recipe->steps[i], arguments));
    return TW_OK;
}

bool twi_recipe_adapt(const twi_recipe *recipe, const twi_request *request, const twi_folded *folded, twi_route *route,
                      double *seconds) {
    if (!twi_build_route(folded, recipe->candidate.route, route) || route->step_count != recipe->step_count)
        return false;
    *seconds = 0;
    for (int i = 0; i < route->step_count; i++) {
        const prepared_step *prepared = &recipe->steps[i];
        twi_candidate own = {
            .instance = prepared->instance, .route = recipe->candidate.route, .choice = prepared->choice};
        if (!twi_adapt_choice(request, &route->steps[i].folded, route->scratch_bytes, &own)) return false;
        route->steps[i].instance = own.instance;
        route->steps[i].choice = own.choice;
        *seconds += route->steps[i].choice.seconds;
    }
    return true;
}

tw_status twi_recipe_run_adapted(const twi_recipe *recipe, const twi_request *request, const twi_route *route,
                                 const twi_arguments *arguments) {
    _Alignas(STATE_ALIGNMENT) char state[TWI_MAX_STATE_BYTES];
    for (int i = 0; i < route->step_count; i++) {
        const twi_step *step = &route->steps[i];
        prepared_step adapted = recipe->steps[i];
        adapted.state = state;
        twi_outline_call(step, route->scratch_bytes, &adapted.outline);
        prepare_state(request, step, &adapted);
        TWI_TRY(run_step(&adapted, arguments));
    }
    return TW_OK;
}

tw_status twi_run_step_once(const twi_request *request, const twi_step *step, const twi_arguments *arguments) {
    _Alignas(STATE_ALIGNMENT) char state[TWI_MAX_STATE_BYTES];
    prepared_step prepared = {.state = state};
    TWI_TRY(prepare_step(request, step, 0, &prepared));
    return run_step(&prepared, arguments);
}
