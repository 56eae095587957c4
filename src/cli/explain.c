#include <stdlib.h>
#include <string.h>

#include "cli/json.h"
#include "cli/show.h"

static void print_candidates(const ranked_problem *ranked) {
    if (ranked->count > 0)
        printf("   #   ESTIMATE      TUNED  WORKSPACE  %-*s  CHOICE\n", ranked->name_width, "INSTANCE");
    for (size_t i = 0; i < ranked->count; i++) {
        const tw_candidate *c = &ranked->candidates[i];
        printf("%4zu  %9s  %9s  %9s  %-*s  %s\n", i + 1, show_seconds(c->estimated_seconds).text,
               c->fault                  ? "failed"
               : c->measured_seconds > 0 ? show_seconds(c->measured_seconds).text
                                         : "-",
               show_bytes((double)c->workspace_size).text, ranked->name_width, tw_instance_name(c->instance),
               c->choice);
    }
}

/* Those of the problem's op and type, and of the device's arch, that do not take it as it is. */
static void print_declined(const cli_args *args, tw_device *device, const tw_device_info *info,
                           const tw_problem *problem, const ranked_problem *ranked) {
    const tw_instance_filter filter = {sizeof filter, ranked->info.op, ranked->info.compute, info->arch, NULL};
    const tw_instance **instances = allocate(tw_instance_count(), sizeof(tw_instance *));
    size_t count, declined = 0;
    tw_instance_list(&filter, instances, tw_instance_count(), &count);
    for (size_t i = 0; i < count; i++) {
        const char *name = tw_instance_name(instances[i]);
        if (args->options.instance && strcmp(name, args->options.instance) != 0) continue;
        if (tw_instance_supports(instances[i], device, problem, NULL) == TW_OK) continue;
        if (args->json) {
            json_open(NULL, '{');
            json_string("name", name);
            json_string("reason", tw_last_error());
            json_close('}');
        } else {
            if (declined++ == 0) puts("\nThese do not take the problem as it is:");
            printf("  %s: %s\n", name, tw_last_error());
        }
    }
    free(instances);
}

static void print_json(const cli_args *args, tw_device *device, const tw_device_info *info, const tw_problem *problem,
                       const ranked_problem *ranked) {
    json_open(NULL, '{');
    json_string("problem", ranked->text);
    json_number("flops", ranked->info.flops);
    json_number("bytes", ranked->info.bytes);
    json_open("device", '{');
    json_device(info);
    json_close('}');
    json_open("candidates", '[');
    for (size_t i = 0; i < ranked->count; i++) {
        json_open(NULL, '{');
        json_candidate(&ranked->candidates[i]);
        json_close('}');
    }
    json_close(']');
    json_open("declined", '[');
    print_declined(args, device, info, problem, ranked);
    json_close(']');
    json_close('}');
}

static int explain(const cli_args *args, const tw_problem *problem) {
    tw_device *device;
    tw_device_info info;
    if (open_device(args, &device, &info) != TW_OK) return library_error();
    tw_plan_options options = args->options;
    options.tuning = TW_TUNING_AUTO;
    ranked_problem ranked;
    const int status = rank_problem(device, problem, &options, args->all, &ranked) == TW_OK ? 0 : library_error();
    if (status == 0 && args->json) {
        print_json(args, device, &info, problem, &ranked);
    } else if (status == 0) {
        print_heading(&ranked, &info);
        print_candidates(&ranked);
        print_declined(args, device, &info, problem, &ranked);
    }
    free_ranked(&ranked);
    tw_device_close(device);
    return status;
}

int run_explain(const cli_args *args) {
    problem_list list;
    int status = read_problems(args, &list);
    if (status == 0 && list.count != 1)
        status = usage_error("explain takes one problem, and was given %zu", list.count);
    cli_args own = *args;
    if (status == 0 && list.workload) tw_workload_get_options(list.workload, 0, &own.options);
    if (status == 0) status = explain(&own, list.problems[0]);
    free_problems(&list);
    return status;
}
