#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/json.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/show.h"

typedef struct position {
    size_t index, count;
} position;

static bool show_progress(const tw_progress *progress, void *user_data) {
    const position *at = user_data;
    if (progress->disturbed) {
        clear_progress();
        fprintf(stderr, "tilewright: problem %zu: %s\n", at->index + 1, progress->fault);
    }
    if (progress->instance)
        draw_progress(((double)at->index + progress->fraction) / (double)at->count,
                      tw_instance_name(progress->instance));
    return !was_interrupted();
}

static void print_json(const ranked_problem *ranked) {
    for (const tw_candidate *c = ranked->candidates; c < ranked->candidates + ranked->count; c++) {
        const double seconds = c->measured_seconds > 0 ? c->measured_seconds : NAN;
        json_open(NULL, '{');
        json_string("problem", ranked->text);
        json_candidate(c);
        json_number("tflops", ranked->info.flops / seconds / 1e12);
        json_number("gb_per_second", ranked->info.bytes / seconds / 1e9);
        json_bool("verified", c->measured_seconds > 0);
        json_close('}');
    }
}

static void print_table(const ranked_problem *ranked, const tw_device_info *device) {
    print_heading(ranked, device);
    if (ranked->count > 0)
        printf("   #       TIME   TFLOP/s      GB/s  CHECK  %-*s  CHOICE\n", ranked->name_width, "INSTANCE");
    size_t untimed = 0;
    for (size_t i = 0; i < ranked->count; i++) {
        const tw_candidate *c = &ranked->candidates[i];
        const char *name = tw_instance_name(c->instance);
        if (c->fault) printf("%36s  FAILED %s  %s: %s\n", "", name, c->choice, c->fault);
        else if (c->measured_seconds == 0) untimed++;
        else
            printf("%4zu  %9s  %8.3f  %8.1f  ok     %-*s  %s\n", i + 1, show_seconds(c->measured_seconds).text,
                   ranked->info.flops / c->measured_seconds / 1e12, ranked->info.bytes / c->measured_seconds / 1e9,
                   ranked->name_width, name, c->choice);
    }
    if (untimed > 0) printf("%zu more were neither checked nor timed.\n", untimed);
}

static bool has_fault(const ranked_problem *ranked) {
    return ranked->count > 0 && ranked->candidates[ranked->count - 1].fault;
}

static bool is_file(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

static int profile(const cli_args *args, const problem_list *list, tw_device *device, const tw_device_info *info,
                   ranked_problem *ranked) {
    position at = {0, list->count};
    tw_plan_options options = args->options;
    options.tuning = TW_TUNING_ON;
    options.flags |= TW_PLAN_VERIFY | (args->quick ? 0 : TW_PLAN_EXHAUSTIVE);
    if (list->count > 0) options.budget_seconds /= (double)list->count;
    options.progress = show_progress;
    options.user_data = &at;
    if (tw_tune(device, NULL, 0, &(tw_plan_options){.struct_size = sizeof options}) != TW_OK)
        return library_error(); /* frozen */
    catch_interrupts();
    int status = 0;
    bool has_rows = false;
    if (args->json) json_open(NULL, '[');
    for (; at.index < list->count && !was_interrupted(); at.index++) {
        tw_plan_options own = options;
        if (list->workload) tw_workload_get_options(list->workload, at.index, &own);
        tw_device_info used = *info;
        if (own.threads > 0 && strcmp(info->id, "cpu") == 0) used.units = own.threads;
        const tw_status ranking = rank_problem(device, list->problems[at.index], &own, args->all, &ranked[at.index]);
        if (!was_interrupted()) draw_progress((double)(at.index + 1) / (double)list->count, "");
        clear_progress();
        if (ranking != TW_OK) library_error();
        else if (args->json) print_json(&ranked[at.index]);
        else print_table(&ranked[at.index], &used);
        if (ranking != TW_OK || has_fault(&ranked[at.index])) status = EXIT_FAILED;
        has_rows |= ranking == TW_OK;
        if (!args->json && at.index + 1 < list->count) putchar('\n');
        fflush(stdout);
    }
    if (args->json) json_close(']');
    if (args->html && (was_interrupted() || !has_rows) && is_file(args->html))
        fprintf(stderr, "tilewright: the profile is not complete, so %s is left as it was\n", args->html);
    else if (args->html && write_page(args->html, info, ranked, at.index) != 0) status = EXIT_FAILED;
    return was_interrupted() ? interrupted_status() : status;
}

int run_profile(const cli_args *args) {
    problem_list list;
    tw_device *device = NULL;
    tw_device_info info;
    int status = read_problems(args, &list);
    if (list.workload && args->html && is_file(args->html) && is_same_file(args->html, args->words[0]))
        status = usage_error("--html %s would overwrite the workload; give another file", args->html);
    if (status == 0 && open_device(args, &device, &info) != TW_OK) status = library_error();
    ranked_problem *ranked = allocate(list.count, sizeof *ranked);
    if (status == 0) status = profile(args, &list, device, &info, ranked);
    for (size_t i = 0; i < list.count; i++) free_ranked(&ranked[i]);
    free(ranked);
    tw_device_close(device);
    free_problems(&list);
    return status;
}
