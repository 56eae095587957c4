/* The public options, and the public support check. */
#include "base/sized.h"
#include "problem/problem.h"
#include "rank/rank.h"

enum { MAX_THREADS = 4096 };

static tw_status check_options(const tw_plan_options *options) {
    if (options->alignment & (options->alignment - 1))
        return twi_fail(TW_ERROR_ARGUMENT, "an alignment of %zu is not a power of two", options->alignment);
    if (options->threads < 0 || options->threads > MAX_THREADS)
        return twi_fail(TW_ERROR_ARGUMENT, "threads is %d; use 1 to %d, or 0 for the default", options->threads,
                        MAX_THREADS);
    if ((unsigned)options->tuning > TW_TUNING_MODEL)
        return twi_fail(TW_ERROR_ARGUMENT, "%d is not a tw_tuning", (int)options->tuning);
    if (!(options->budget_seconds >= 0))
        return twi_fail(TW_ERROR_ARGUMENT, "a budget of %g seconds is not 0 or more", options->budget_seconds);
    if (options->flags &
        ~(uint64_t)(TW_PLAN_NONDETERMINISTIC | TW_PLAN_EXHAUSTIVE | TW_PLAN_VERIFY | TW_PLAN_AGAIN | TW_PLAN_QUICK))
        return twi_fail(TW_ERROR_ARGUMENT, "the options have unknown flags 0x%" PRIx64, options->flags);
    if (options->choice && !options->instance)
        return twi_fail(TW_ERROR_ARGUMENT, "a choice is given without the instance that it belongs to");
    return TW_OK;
}

static tw_status require_instance(twi_request *request, const tw_instance *instance) {
    const tw_device *device = request->device;
    request->instance = instance;
    for (int i = 0; i < device->table_count; i++)
        if (device->tables[i]->arch == instance->arch) return TW_OK;
    return twi_fail(TW_ERROR_UNSUPPORTED, "it is built for %s, and %s is %s", instance->arch->name, device->id,
                    device->tables[0]->arch->name);
}

tw_status twi_read_request(tw_device *device, const tw_plan_options *given, tw_plan_options *options,
                           twi_request *request) {
    if (!device) return twi_fail_null("device");
    TWI_TRY(twi_read_sized(options, sizeof *options, given, "tw_plan_options"));
    TWI_TRY(check_options(options));
    twi_add_new_tables(device);
    *request = (twi_request){
        .device = device,
        .target = twi_target_of(device, options->threads),
        .workspace_limit = options->workspace_limit ? *options->workspace_limit : SIZE_MAX,
        .alignment = options->alignment == 0 || options->alignment > 16 ? 16 : options->alignment,
        .nondeterministic = options->flags & TW_PLAN_NONDETERMINISTIC,
        .is_quick = (options->flags & TW_PLAN_QUICK) && device->kind != TWI_CPU,
    };
    twi_device_narrow(device, options->stream, &request->target);
    if (!options->instance) return TW_OK;
    const tw_instance *instance;
    TWI_TRY(tw_instance_find(options->instance, &instance));
    if (require_instance(request, instance) == TW_OK) return TW_OK;
    return twi_fail(TW_ERROR_UNSUPPORTED, "%s cannot be used: %s", instance->name, tw_last_error());
}

tw_status tw_instance_supports(const tw_instance *instance, const tw_device *device, const tw_problem *problem,
                               size_t *workspace_size) {
    if (workspace_size) *workspace_size = 0;
    if (!instance || !problem) return twi_fail_null(instance ? "problem" : "instance");
    tw_plan_options options;
    twi_request request;
    TWI_TRY(twi_read_request((tw_device *)device, NULL, &options, &request));
    TWI_TRY(require_instance(&request, instance));
    if (twi_is_empty(problem, TWK_E))
        return instance->op == (int)(twi_reduces(problem->op) ? TW_CONTRACTION : problem->op)
                   ? TW_OK
                   : twi_fail(TW_ERROR_UNSUPPORTED, "its op is not %s", tw_op_name(problem->op));
    twi_folded folded;
    twi_fold(problem, request.alignment, &folded);
    twi_candidate candidate;
    TWI_TRY(twi_find_candidate(&request, &folded, instance, NULL, &candidate));
    if (workspace_size) *workspace_size = candidate.workspace_bytes;
    return TW_OK;
}
