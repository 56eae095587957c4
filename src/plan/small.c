/* Small problems on the CPU, which take less time to run than to plan. Each runs in the way that is best for its
 * typical problem, so the way depends on nothing that ran before. */
#include <string.h>
#include <unistd.h>

#include "base/dtype.h"
#include "base/parallel.h"
#include "base/scratch.h"
#include "cache/cache.h"
#include "cache/silence.h"
#include "fold/typical.h"
#include "plan/plan.h"
#include "plan/tuning.h"
#include "plan/usual.h"
#include "problem/layout.h"

/* The shortest take their typical problem's choice as it is, on one thread. The others' instances choose anew. */
typedef enum size_class { SHORTEST, SHORT } size_class;

/* Of the typical problem. Past the last, or where a workspace would save more than this, a plan pays for itself. */
static const double longest_seconds[] = {[SHORTEST] = 25e-6, [SHORT] = 200e-6};
static const double plan_seconds = 5e-6, workspace_gain = 1.15;

typedef struct small_run {
    tw_problem problem;
    int64_t strides[TWK_TENSORS][TW_MAX_RANK];
    tw_run_args args;
    twi_arguments arguments;
    twi_request request;
    twi_folded folded, typical;
} small_run;

static tw_status needs_plan(void) { return twi_fail(TW_ERROR_UNSUPPORTED, "this problem needs a plan"); }

/* In one pass, since two of getenv's would take a tenth of the time. */
static bool is_tuning_or_logging(void) {
    for (char **entry = environ; entry && *entry; entry++)
        if (**entry == 'T' && (strncmp(*entry, "TW_TUNE=", 8) == 0 || strncmp(*entry, "TW_LOG=", 7) == 0) &&
            strchr(*entry, '=')[1])
            return true;
    return false;
}

static tw_status read_array(const tw_problem *like, int tensor, const tw_array *array, small_run *run) {
    const twi_tensor *t = &like->tensor[tensor];
    if (!array || (t->rank > 0 && !(array->lengths && array->byte_strides)))
        return twi_fail_null("an array or its layout");
    if (array->rank != t->rank)
        return twi_fail(TW_ERROR_ARGUMENT, "%s has %d modes, not %d", twi_tensor_name(tensor), array->rank, t->rank);
    const int64_t size = twi_bytes_of(t->dtype, 1);
    for (int i = 0; i < t->rank; i++) {
        if (array->byte_strides[i] & (size - 1))
            return twi_fail(TW_ERROR_ARGUMENT, "a stride of %s is not whole elements", twi_tensor_name(tensor));
        run->strides[tensor][i] = array->byte_strides[i] >> __builtin_ctzll((uint64_t)size);
    }
    *twi_run_pointer(&run->args, tensor) = array->data;
    return TW_OK;
}

static tw_status read_arrays(const tw_problem *like, const tw_array *const *arrays, small_run *run) {
    twi_layout layouts[TWK_TENSORS];
    run->args = (tw_run_args){.struct_size = sizeof run->args};
    for (int t = 0; t < TWK_TENSORS; t++) {
        if (!like->tensor[t].dtype || like->tensor[t].is_e) continue;
        TWI_TRY(read_array(like, t, *arrays, run));
        layouts[t] = (twi_layout){(*arrays++)->lengths, run->strides[t]};
    }
    TWI_TRY(twi_lay_out(like, layouts, &run->problem));
    return twi_read_arguments(&run->problem, &run->args, NULL, &run->arguments);
}

/* The cache is asked as a plan would ask it, with its threads and workspace. No instance means that there is no way. */
static tw_status choose(const small_run *run, size_class size, twi_candidate *candidate) {
    tw_plan_options options = {sizeof options, .alignment = run->request.alignment}, read;
    twi_request planned;
    TWI_TRY(twi_read_options(run->request.device, &options, &read, &planned));
    twi_request bare = planned;
    bare.target.units = run->request.target.units;
    bare.workspace_limit = 0;
    bool is_good = twi_cache_is_silent(&planned, &run->typical) &&
                   twi_rank_best(&bare, &run->typical, candidate) == TW_OK &&
                   candidate->seconds <= longest_seconds[size];
    twi_candidate best;
    if (is_good && candidate->seconds > plan_seconds && twi_rank_best(&planned, &run->typical, &best) == TW_OK)
        is_good = candidate->seconds <= workspace_gain * best.seconds + plan_seconds;
    if (!is_good) candidate->instance = NULL;
    return TW_OK;
}

static tw_status find_candidate(small_run *run, size_class *size, twi_candidate *candidate) {
    const tw_device *device = run->request.device;
    const int threads = twi_default_threads();
    const uint64_t words[] = {twi_cache_version(), (uint64_t)threads, (uint64_t)device->table_count,
                              (uintptr_t)device->tables[0]};
    const uint64_t signature =
        twi_typify(&run->folded, TWI_BY_SIZE, &run->typical) + twi_hash_words(words, sizeof words);
    for (*size = SHORTEST;; *size = SHORT) {
        run->request.target.units = *size == SHORTEST ? 1 : threads;
        if (!twi_recall_usual(signature + *size, candidate)) {
            TWI_TRY(choose(run, *size, candidate));
            twi_remember_usual(signature + *size, candidate);
        }
        if (candidate->instance || *size == SHORT) return TW_OK;
    }
}

/* Gives the step its instance and a choice, unless the instance cannot take it. */
static bool fit_step(const twi_request *request, size_class size, const twi_candidate *candidate, twi_step *step) {
    step->instance = candidate->instance;
    step->choice = candidate->choice;
    if (size == SHORTEST && step->instance->family->choices_carry_over)
        return twi_supports(step->instance, &step->folded, &request->target, NULL);
    twi_choice choices[TWI_MAX_CHOICES];
    const int count = twi_step_choices(request, &step->folded, step->instance, 0, choices);
    for (int i = 0; i < count; i++)
        if (i == 0 || choices[i].seconds < step->choice.seconds) step->choice = choices[i];
    return count > 0;
}

tw_status tw_run_small(tw_device *device, const tw_problem *like, const tw_array *const *arrays) {
    if (!device || !like || !arrays) return twi_fail_null(!device ? "device" : !like ? "like" : "arrays");
    if (device->backend != &twi_cpu_backend)
        return twi_fail(TW_ERROR_UNSUPPORTED, "only the CPU runs a problem with no plan");
    TWI_SCRATCH(small_run, run);
    TWI_TRY(read_arrays(like, arrays, run));
    if (run->arguments.empty) return TW_OK;
    if (is_tuning_or_logging()) return needs_plan();
    twi_add_new_tables(device);
    run->request =
        (twi_request){.device = device, .target = twi_target_of(device, 1), .alignment = run->arguments.alignment};
    twi_fold(&run->problem, run->arguments.alignment, &run->folded);
    if (!twi_has_typical(&run->request, &run->folded)) return needs_plan();
    twi_candidate candidate;
    size_class size;
    TWI_TRY(find_candidate(run, &size, &candidate));
    TWI_SCRATCH(twi_route, route);
    if (!candidate.instance || !twi_build_route(&run->folded, candidate.route, route) || route->step_count > 1 ||
        !fit_step(&run->request, size, &candidate, route->steps))
        return needs_plan();
    return twi_run_step_once(&run->request, route->steps, &run->arguments);
}
